// Passes over the source: filter, group, cap and add up.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "privet/data/scan.h"
#include "privet/stats/view_rows.h"

namespace privet::stats {

// What a scan must give for the views of a layout.
struct LayoutScan {
  data::ScanRequest request;
  std::vector<std::optional<std::size_t>> masks;  // By filter: its place in a batch, if it has one.

  LayoutScan(const data::Dataset& dataset, const Layout& layout);
};

GroupIndexes indexes_of(const Layout& layout, int workers);

class Reader {
 public:
  // `bits` choose the rows that are kept. Both references must outlast the reader.
  Reader(const data::Dataset& dataset, const Layout& layout, int threads, random::BitSource bits);

  // Fills the tally of each question, in one pass. These are exact figures of the data. Throws
  // InputError for bad input, and under replace-one where public_size is not the number of units.
  std::vector<Tally> read(std::span<const Question> questions);

  // The same for the batches of a scan that ran elsewhere. They must hold all rows of their people.
  using Visit = absl::FunctionRef<void(int worker, const data::Batch&)>;
  struct Tallied {
    std::vector<Tally> tallies;
    std::int64_t people = 0;
  };
  Tallied tally(std::span<const Question> questions,
                absl::FunctionRef<void(ThreadPool&, Visit)> for_each_batch);

  const GroupIndex& index(std::size_t grouping) const { return indexes_[grouping]; }
  const GroupIndexes& indexes() const { return indexes_; }

 private:
  const data::Dataset& dataset_;
  const Layout& layout_;
  int threads_;
  random::BitSource bits_;
  LayoutScan scan_;
  GroupIndexes indexes_;
};

}  // namespace privet::stats
