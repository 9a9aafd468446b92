// The public points among which quantiles are chosen, and how many rows lie at each.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <vector>

#include "privet/base/rational.h"
#include "privet/mechanisms/contributions.h"
#include "privet/random/bit_source.h"

namespace privet::mechanisms {

// Multiples of a power of ten, since that is where recorded values tie. Its prior gives the same
// weight in all to the whole numbers, to the tenths, to the hundredths and so on: a round value
// that many rows share then outweighs the empty points around it, however fine the grid.
class QuantileGrid {
 public:
  // The finest such grid with at most about `most_points`, which is from 100 to 2^24.
  QuantileGrid(double lower, double upper, std::int64_t most_points);

  double lower() const { return lower_; }
  double upper() const { return upper_; }
  std::int64_t most_points() const { return most_points_; }

  std::int64_t first() const { return first_; }
  std::int64_t last() const { return last_; }
  double step() const { return to_double(step_); }

  std::int64_t point(double value) const;  // The nearest, within the bounds.
  double value(const Rational& point) const;

  // The prior weight of the points from `from` to `to`, and a draw from them by it.
  std::uint64_t weight(std::int64_t from, std::int64_t to) const;
  std::int64_t draw(std::int64_t from, std::int64_t to, random::BitSource& bits) const;

 private:
  double lower_;
  double upper_;
  std::int64_t most_points_;
  Rational step_;
  Rational origin_;  // Point 0: a multiple of the coarsest spacing.
  double rounded_origin_;
  double points_per_unit_;
  std::int64_t coarsest_ = 1;  // In points; a power of ten.
  std::int64_t first_;
  std::int64_t last_;
};

// The rows of one group, by point.
class Ranks {
 public:
  void append(std::int64_t point, std::int64_t rows);  // In rising order of points.

  std::span<const std::int64_t> points() const { return points_; }  // Those that have rows.
  std::span<const std::int64_t> before() const { return before_; }  // Each of them, and the end.
  std::int64_t rows() const { return before_.back(); }
  std::int64_t rows_below(std::int64_t point) const;

 private:
  std::vector<std::int64_t> points_;
  std::vector<std::int64_t> before_ = {0};
};

// Memory grows with the occupied points of each group, and never with the rows.
class GridCounts {
 public:
  explicit GridCounts(QuantileGrid grid) : grid_(std::move(grid)) {}

  void add(const Contributions& contributions);
  void add(std::uint32_t group, std::uint32_t point, std::int64_t rows) {
    rows_[std::uint64_t{group} << 32 | point] += rows;
  }
  void merge(const GridCounts& other);

  // Calls visit(group, point, rows) for each occupied point, in no fixed order.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [cell, rows] : rows_)
      visit(static_cast<std::uint32_t>(cell >> 32), static_cast<std::uint32_t>(cell), rows);
  }

  const QuantileGrid& grid() const { return grid_; }
  std::vector<Ranks> ranks(std::span<const std::uint32_t> groups) const;

 private:
  QuantileGrid grid_;
  absl::flat_hash_map<std::uint64_t, std::int64_t> rows_;  // By group and point, 32 bits each.
};

}  // namespace privet::mechanisms
