#include "privet/mechanisms/distinct_values.h"

namespace privet::mechanisms {

void DistinctValues::add(const Contributions& contributions) {
  for (std::size_t row = 0; row < contributions.groups.size(); ++row) {
    add(contributions.groups[row], contributions.values[row]);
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
