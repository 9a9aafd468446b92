// Exact sums, by group, of values on a power-of-two grid.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "privet/base/units.h"
#include "privet/mechanisms/contributions.h"

namespace privet::mechanisms {

// Maps values to whole numbers of steps. Every operation is monotone, so whatever the value, the
// result lies from steps(lower) to steps(upper).
struct Grid {
  double lower = 0;
  double upper = 0;
  double offset = 0;
  double steps_per_unit = 1;  // A power of two.

  std::int64_t steps(double value) const {
    return static_cast<std::int64_t>((std::min(std::max(value, lower), upper) - offset) *
                                     steps_per_unit);
  }
};

struct Moments {
  std::int64_t count = 0;
  Int128 sum = 0;  // Of t, the value in steps.
  // Of q: within 4 of t^2 / W, and from max(0, 2 t - W) to t, where t runs from 0 to W.
  Int128 squares = 0;

  bool operator==(const Moments&) const = default;
};

// Integer sums do not depend on the order of rows, nor on how they were shared out and merged.
class GroupMoments {
 public:
  enum Order : std::uint8_t { kCount, kSum, kSquares };  // The highest that is needed.

  explicit GroupMoments(Order order = kCount, Grid grid = {}) : order_(order), grid_(grid) {}

  void add(const Contributions& contributions);
  void add(std::size_t group, const Moments& moments);
  void merge(const GroupMoments& other);

  Order order() const { return order_; }
  const Grid& grid() const { return grid_; }
  std::size_t size() const { return groups_.size(); }  // Later groups are empty.
  Moments operator[](std::size_t group) const {
    return group < size() ? groups_[group] : Moments{};
  }

 private:
  template <Order order>
  void add_rows(const Contributions& contributions);

  Order order_;
  Grid grid_;
  std::vector<Moments> groups_;
};

}  // namespace privet::mechanisms
