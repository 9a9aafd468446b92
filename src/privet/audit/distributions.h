// The binomial distribution. Boost.Math is slow to compile, so it stays out of this header.
#pragma once

#include <cstdint>

namespace privet::audit {

struct Binomial {
  std::int64_t trials;
  double chance;

  double exactly(std::int64_t count) const;
  double at_most(std::int64_t count) const;
  std::int64_t quantile(double level) const;  // The least count with at_most(count) >= level.
};

// The Clopper-Pearson limits of a chance, each of which fails with probability `miss` at most.
double chance_at_least(std::int64_t successes, std::int64_t trials, double miss);
double chance_at_most(std::int64_t successes, std::int64_t trials, double miss);

}  // namespace privet::audit
