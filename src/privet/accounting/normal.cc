#include "privet/accounting/normal.h"

#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>

namespace privet::accounting {

double normal_tail(double x) { return std::erfc(x / std::numbers::sqrt2) / 2; }

double normal_tail_inverse(double tail) {
  namespace policies = boost::math::policies;
  using Policy = policies::policy<policies::promote_double<false>,
                                  policies::overflow_error<policies::ignore_error>>;
  return std::numbers::sqrt2 * boost::math::erfc_inv(2 * tail, Policy());
}

}  // namespace privet::accounting
