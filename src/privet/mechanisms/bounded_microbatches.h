// A batch in microbatches of bounded size, of which one more unit changes only one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "privet/random/batches.h"
#include "privet/random/bit_source.h"

namespace privet::mechanisms {

// Public, and fixed for a run.
struct MicrobatchShape {
  std::size_t count = 1;     // How many a batch is first dealt into.
  std::size_t max_rows = 1;  // No microbatch has more. No unit may have more either.
};

// The rows of a unit: at least one, but for an audit's canaries. Empty where each unit is one row.
using RowsOf = std::function<std::size_t(std::uint32_t unit)>;

// Deals units at random into `count` microbatches. One that comes out too large is dealt at random
// into two, and so on. So no unit is ever dropped, and memory is bounded for every draw.
//
// Claim: for a batch and the same batch with one more unit of r rows, the draws can be paired so
// that all microbatches are the same but for one, which becomes at most r + 1 microbatches.
// Why: give each unit an endless random path in advance. The microbatches are the first nodes on
// those paths that hold at most max_rows rows, so the new unit alters only the one that it reaches.
// That node then has at most max_rows + r rows. Each split that parts its units sheds a row or more
// into a half that fits, so after r such splits the rest fits too.
class BoundedMicrobatches {
 public:
  BoundedMicrobatches(MicrobatchShape shape, RowsOf rows_of);

  // Replaces the last batch. No microbatch is empty, and in each the units keep their order.
  void deal(random::BitSource& bits, std::span<const std::uint32_t> units);

  std::size_t size() const { return starts_.size() - 1; }
  std::span<const std::uint32_t> operator[](std::size_t index) const {
    return {units_.data() + starts_[index], units_.data() + starts_[index + 1]};
  }

 private:
  void place(random::BitSource& bits, std::span<const std::uint32_t> units);
  std::size_t rows_in(std::span<const std::uint32_t> units) const;

  std::size_t max_rows_;
  RowsOf rows_of_;
  random::Microbatches first_deal_;
  std::vector<std::size_t> starts_{0};
  std::vector<std::uint32_t> units_;
};

}  // namespace privet::mechanisms
