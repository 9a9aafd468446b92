// A data frame as the source of one request.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "privet/data/frame.h"

namespace privet::data {

class Source;

// Neither is called by a request that reads no rows.
struct FrameProducer {
  std::function<std::vector<std::string>()> names;
  std::function<Frame(const std::vector<int>& columns)> fetch;  // By their places in `names`.
};

// Fetches only the columns that are read, and keeps them. So a query runs once, both passes of a
// release see the same rows, and nothing that the producer does can fail after the charge.
std::shared_ptr<const Source> frame_source(FrameProducer producer);

}  // namespace privet::data
