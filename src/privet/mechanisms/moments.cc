#include "privet/mechanisms/moments.h"

namespace privet::mechanisms {

template <GroupMoments::Order order>
void GroupMoments::add_rows(const Contributions& contributions) {
  const Grid grid = grid_;
  const std::int64_t width = grid.steps(grid.upper);
  std::size_t known = groups_.size();
  for (std::size_t row = 0; row < contributions.groups.size(); ++row) {
    const std::size_t group = contributions.groups[row];
    if (group >= known) [[unlikely]]
      groups_.resize(known = group + 1);
    Moments& moments = groups_[group];
    ++moments.count;
    if constexpr (order >= kSum) {
      const std::int64_t t = grid.steps(contributions.values[row]);
      moments.sum += t;
      if constexpr (order == kSquares) {
        const auto real = static_cast<double>(t);
        const auto square = static_cast<std::int64_t>(real * real / static_cast<double>(width));
        moments.squares += std::clamp(square, std::max<std::int64_t>(0, 2 * t - width), t);
      }
    }
  }
}

void GroupMoments::add(const Contributions& contributions) {
  if (order_ == kCount) add_rows<kCount>(contributions);
  if (order_ == kSum) add_rows<kSum>(contributions);
  if (order_ == kSquares) add_rows<kSquares>(contributions);
}

void GroupMoments::add(std::size_t group, const Moments& moments) {
  if (group >= size()) groups_.resize(group + 1);
  groups_[group].count += moments.count;
  groups_[group].sum += moments.sum;
  groups_[group].squares += moments.squares;
}

void GroupMoments::merge(const GroupMoments& other) {
  groups_.resize(std::max(size(), other.size()));
  for (std::size_t group = 0; group < other.size(); ++group) add(group, other.groups_[group]);
}

}  // namespace privet::mechanisms
