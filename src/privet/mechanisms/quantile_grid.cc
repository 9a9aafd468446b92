#include "privet/mechanisms/quantile_grid.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace privet::mechanisms {
namespace {

constexpr std::int64_t kFewestPoints = 10;  // At the coarsest spacing.

// How many multiples of `spacing` lie below `point`, which is not negative.
std::int64_t multiples_below(std::int64_t point, std::int64_t spacing) {
  return (point + spacing - 1) / spacing;
}

}  // namespace

QuantileGrid::QuantileGrid(double lower, double upper, std::int64_t most_points)
    : lower_(lower), upper_(upper), most_points_(most_points) {
  const Rational width = Rational(upper) - lower;
  step_ = power_of_ten(static_cast<int>(std::log10(to_double(width / most_points))) - 2);
  while (width > step_ * most_points) step_ *= 10;
  while (width >= step_ * coarsest_ * 10 * kFewestPoints) coarsest_ *= 10;
  origin_ = round_down(lower / (step_ * coarsest_)) * step_ * coarsest_;
  rounded_origin_ = to_double_down(origin_);
  points_per_unit_ = to_double(1 / step_);
  first_ = point(lower);
  last_ = point(upper);
}

std::int64_t QuantileGrid::point(double value) const {
  return std::llrint((std::clamp(value, lower_, upper_) - rounded_origin_) * points_per_unit_);
}

double QuantileGrid::value(const Rational& point) const {
  return std::clamp(to_double(origin_ + point * step_), lower_, upper_);
}

std::uint64_t QuantileGrid::weight(std::int64_t from, std::int64_t to) const {
  std::int64_t total = 0;
  for (std::int64_t spacing = 1; spacing <= coarsest_; spacing *= 10) {
    total += spacing * (multiples_below(to + 1, spacing) - multiples_below(from, spacing));
  }
  return static_cast<std::uint64_t>(total);
}

std::int64_t QuantileGrid::draw(std::int64_t from, std::int64_t to, random::BitSource& bits) const {
  auto left = static_cast<std::int64_t>(bits.below(weight(from, to)));
  for (std::int64_t spacing = 1;; spacing *= 10) {
    const std::int64_t start = multiples_below(from, spacing);
    const std::int64_t share = spacing * (multiples_below(to + 1, spacing) - start);
    if (left < share) return (start + left / spacing) * spacing;
    left -= share;
  }
}

void Ranks::append(std::int64_t point, std::int64_t rows) {
  points_.push_back(point);
  before_.push_back(before_.back() + rows);
}

std::int64_t Ranks::rows_below(std::int64_t point) const {
  return before_[std::ranges::lower_bound(points_, point) - points_.begin()];
}

void GridCounts::add(const Contributions& contributions) {
  // A few rows at a time, so that their waits for a large table overlap.
  std::array<std::uint32_t, 16> points{};
  for (std::size_t first = 0; first < contributions.groups.size(); first += points.size()) {
    const std::size_t count = std::min(points.size(), contributions.groups.size() - first);
    const auto groups = contributions.groups.subspan(first, count);
    for (std::size_t at = 0; at < count; ++at) {
      points[at] = static_cast<std::uint32_t>(grid_.point(contributions.values[first + at]));
      rows_.prefetch(std::uint64_t{groups[at]} << 32 | points[at]);
    }
    for (std::size_t at = 0; at < count; ++at) add(groups[at], points[at], 1);
  }
}

void GridCounts::merge(const GridCounts& other) {
  for (const auto& [cell, rows] : other.rows_) rows_[cell] += rows;
}

std::vector<Ranks> GridCounts::ranks(std::span<const std::uint32_t> groups) const {
  std::vector<std::pair<std::uint64_t, std::int64_t>> cells(rows_.begin(), rows_.end());
  std::ranges::sort(cells);
  std::vector<Ranks> all(groups.size());
  for (std::size_t at = 0; at < groups.size(); ++at) {
    const std::uint64_t start = std::uint64_t{groups[at]} << 32;
    auto cell = std::ranges::lower_bound(cells, std::pair{start, std::int64_t{0}});
    for (; cell != cells.end() && cell->first >> 32 == groups[at]; ++cell) {
      all[at].append(static_cast<std::int64_t>(cell->first - start), cell->second);
    }
  }
  return all;
}

}  // namespace privet::mechanisms
