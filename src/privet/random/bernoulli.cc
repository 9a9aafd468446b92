#include "privet/random/bernoulli.h"

#include <cmath>
#include <stdexcept>

#include "privet/random/lazy_uniform.h"

namespace privet::random {

// Compares a uniform number with p, 64 binary digits at a time. Scaling by a power of two and
// taking a fractional part are exact in doubles.
bool bernoulli(BitSource& bits, double p) {
  if (p >= 1) return true;
  while (p > 0) {
    double whole = 0;
    p = std::modf(p * 0x1p64, &whole);
    const auto digits = static_cast<std::uint64_t>(whole);
    if (const std::uint64_t word = bits.word(); word != digits) return word < digits;
  }
  return false;
}

bool bernoulli_exp(BitSource& bits, const Rational& x) {
  if (x < 0) throw std::invalid_argument("exp(-x) is a probability only for x >= 0");
  return is_below_exp(bits, bits.word(), 1, x);
}

// U < factor * exp(-x) just when -ln(U / factor) > x.
bool is_below_exp(BitSource& bits, std::uint64_t word, const Rational& factor, const Rational& x) {
  // Cutting U to u moves its logarithm by at most 2^-53 / u, and |ln u| < 1 / u. So the slack is
  // hundreds of times the error of the gap. If it is infinite, nothing is decided here.
  const double u = static_cast<double>(word >> 11) * 0x1p-53;
  const double near_factor = to_double(factor);
  const double near_x = to_double(x);
  const double log_factor = std::log(near_factor);
  const double gap = log_factor - std::log(u) - near_x;
  const double slack = 0x1p-40 * (1 / u + std::abs(log_factor) + near_x);
  if (std::isnormal(near_factor) && std::abs(gap) > slack) return gap > 0;

  for (LazyUniform uniform(bits, word);; uniform.refine()) {
    const auto [low, high] = uniform.bounds();
    const Enclosure depth = minus_log({low / factor, high / factor}, uniform.precision());
    if (depth.low >= x) return true;
    if (depth.high <= x) return false;
  }
}

}  // namespace privet::random
