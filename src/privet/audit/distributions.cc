#include "privet/audit/distributions.h"

#include <boost/math/special_functions/beta.hpp>

#include "privet/audit/search.h"

namespace privet::audit {
namespace {

namespace policies = boost::math::policies;
using Policy = policies::policy<policies::promote_double<false>,
                                policies::overflow_error<policies::ignore_error>>;

}  // namespace

double Binomial::exactly(std::int64_t count) const {
  if (count < 0 || count > trials) return 0;
  const auto n = static_cast<double>(trials);
  const auto k = static_cast<double>(count);
  return boost::math::ibeta_derivative(k + 1, n - k + 1, chance, Policy()) / (n + 1);
}

double Binomial::at_most(std::int64_t count) const {
  if (count < 0) return 0;
  if (count >= trials) return 1;
  const auto k = static_cast<double>(count);
  return boost::math::ibetac(k + 1, static_cast<double>(trials) - k, chance, Policy());
}

std::int64_t Binomial::quantile(double level) const {
  return first_true(0, trials, [&](std::int64_t count) { return at_most(count) >= level; });
}

double chance_at_least(std::int64_t successes, std::int64_t trials, double miss) {
  return 1 - chance_at_most(trials - successes, trials, miss);
}

double chance_at_most(std::int64_t successes, std::int64_t trials, double miss) {
  if (successes >= trials) return 1;
  return last_true(
      0, 1, [&](double chance) { return Binomial{trials, chance}.at_most(successes) >= miss; });
}

}  // namespace privet::audit
