// What executors are told. All of it is public: declarations, the request, and what was bought. It
// holds no key, no seed and no receipt, so it may show in a cluster's logs.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "privet/stats/view.h"

namespace privet::stats::cluster {

// The same for all passes of a request.
struct Brief {
  data::Dataset dataset;  // With no source.
  Layout layout;

  explicit Brief(std::string_view bytes);
  static std::string bytes(const data::Dataset& dataset, const Layout& layout);
};

struct Pass {
  std::vector<Question> questions;  // None for a check.
  std::size_t most_bytes = 0;       // Of its totals. Tasks refuse to hand on more.

  static Pass from(std::string_view bytes);
  std::string bytes() const;
};

}  // namespace privet::stats::cluster
