#include "privet/accounting/gaussian.h"

#include <algorithm>
#include <numbers>

#include "privet/accounting/normal.h"
#include "privet/accounting/search.h"

namespace privet::accounting {
namespace {

// Covers each factor below: an argument x of up to 38 costs a few x^2 roundoffs.
constexpr double kRelativeError = 4e-12;
constexpr double kUnderflow = 1e-299;  // Above the tail beyond 37.

double density(double x) {
  return std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

double mills_ratio(double x) {
  if (x < 26) return normal_tail(x) / density(x);
  double sum = 1;  // An alternating series, whose next term is below 1e-17.
  for (int odd = 15; odd > 0; odd -= 2) sum = 1 - odd / (x * x) * sum;
  return sum / x;
}

double unsampled_delta(double shift, double epsilon, Side side) {
  if (std::isinf(shift)) return 1;
  const double ratio = epsilon / shift;
  const double a = moved(ratio - shift / 2, 4 * kRoundoff * (ratio + shift), opposite(side));
  if (!(a < 37)) return 0;
  // Delta is density(a) times the fall of the Mills ratio R from a to a + shift. Over a short way
  // that difference cancels, but R is convex, so its slope x R(x) - 1 at either end bounds it.
  if (shift < 1e-5) {
    const double x = side == Side::kUpper ? a : a + shift;
    return shift * density(a) * moved(1 - x * mills_ratio(x), kRelativeError, side) *
           moved(1, kRelativeError, side);
  }
  const double tail = normal_tail(a);
  return moved(tail - density(a) * mills_ratio(a + shift), kRelativeError * tail, side);
}

}  // namespace

double gaussian_delta(const SampledPair& pair, double epsilon, Side side) {
  if (pair.shift == 0) return 0;
  const double grown = std::expm1(epsilon) / pair.rate;
  // Where that overflows, the terms that the second form leaves out are below the padding.
  const double unsampled = std::isfinite(grown) ? std::log1p(grown) : epsilon - std::log(pair.rate);
  const double delta = unsampled_delta(pair.distance(), padded(unsampled, opposite(side)), side);
  return std::clamp(moved(padded(pair.rate * delta, side), kUnderflow, side), 0.0, 1.0);
}

double gaussian_epsilon(const SampledPair& pair, double delta, Side side) {
  if (pair.shift == 0) return 0;
  if (delta == 0 || std::isinf(pair.shift)) return kInfinity;
  const auto excess = [&](double epsilon) {
    return std::log(gaussian_delta(pair, epsilon, side) / delta);
  };
  const double shift = pair.distance();
  const double scale = shift < 1 ? pair.rate * shift : shift;
  const Crossing crossing = find_crossing(excess, {.start = scale * (shift / 2 + 3),
                                                   .scale = scale,
                                                   .low = 0,
                                                   .high = kInfinity,
                                                   .width = 1e-10 * scale,
                                                   .slack = -1});
  return side == Side::kUpper ? crossing.within : std::max(crossing.over, 0.0);
}

}  // namespace privet::accounting
