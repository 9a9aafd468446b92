#include "privet/mechanisms/distinct_values.h"

namespace privet::mechanisms {

void DistinctValues::add(const Contributions& contributions) {
  constexpr std::size_t kAhead = 8;
  const auto groups = contributions.groups;
  const auto values = contributions.values;
  for (std::size_t row = 0; row < groups.size(); ++row) {
    if (row + kAhead < groups.size()) seen_.prefetch({groups[row + kAhead], values[row + kAhead]});
    add(groups[row], values[row]);
  }
}

void DistinctValues::merge(const DistinctValues& other) {
  seen_.insert(other.seen_.begin(), other.seen_.end());
}

std::vector<std::int64_t> DistinctValues::counts(std::size_t groups) const {
  std::vector<std::int64_t> counts(groups);
  for (const auto& [group, value] : seen_) ++counts[group];
  return counts;
}

}  // namespace privet::mechanisms
