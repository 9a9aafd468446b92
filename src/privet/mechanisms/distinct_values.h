// The different values in each group.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "privet/mechanisms/contributions.h"

namespace privet::mechanisms {

class DistinctValues {
 public:
  void add(const Contributions& contributions);
  void add(std::uint32_t group, double value) { seen_.emplace(group, value); }
  void merge(const DistinctValues& other);

  const auto& seen() const { return seen_; }  // Pairs of a group and a value, in no fixed order.
  std::vector<std::int64_t> counts(std::size_t groups) const;  // No group may lie beyond.

 private:
  absl::flat_hash_set<std::pair<std::uint32_t, double>> seen_;
};

}  // namespace privet::mechanisms
