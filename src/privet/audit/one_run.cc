#include "privet/audit/one_run.h"

#include <algorithm>
#include <cmath>

#include "privet/accounting/accountant.h"
#include "privet/accounting/normal.h"
#include "privet/audit/distributions.h"
#include "privet/audit/search.h"

namespace privet::audit {
namespace {

// Beyond what any tally that fits in 64 bits can reject.
constexpr double kMaxEpsilon = 64;
constexpr double kMaxShift = 32;

// The largest mean of the probabilities of `seen` + 1, ..., `seen` + i errors, over i up to `most`.
// The probabilities rise and then fall, so their running mean rises until one is below it.
double steepest_rise(const Binomial& errors, std::int64_t seen, std::int64_t most) {
  const double before = errors.at_most(seen);
  const auto mean_over = [&](std::int64_t i) {
    return (errors.at_most(seen + i) - before) / static_cast<double>(i);
  };
  const auto mode = std::llround(static_cast<double>(errors.trials) * errors.chance);
  const std::int64_t start = std::clamp<std::int64_t>(mode - seen - 1, 1, most);
  return mean_over(first_true(
      start, most, [&](std::int64_t i) { return errors.exactly(seen + i + 1) <= mean_over(i); }));
}

// Whether the tally rejects the curve of two unit Gaussians that are `shift` apart. Suppose that
// it were reached with probability kSignificance. That fixes least expected shares of right and of
// wrong guesses, and the curve then forces more mass on each lower count of right guesses in turn.
// It is rejected if the shares come to more than all the guesses.
bool rejects_gaussian(const Tally& tally, double shift) {
  const auto canaries = static_cast<double>(tally.canaries);
  const auto guesses = static_cast<double>(tally.guesses);
  double right = kSignificance * static_cast<double>(tally.correct) / canaries;
  double wrong = kSignificance * guesses / canaries - right;
  for (std::int64_t count = tally.correct - 1; count >= 0; --count) {
    const double forced = accounting::normal_tail(accounting::normal_tail_inverse(right) + shift);
    if (forced <= wrong) return false;
    const auto lower = static_cast<double>(count);
    right += lower / (guesses - lower) * (forced - wrong);
    wrong = forced;
    if (right + wrong > guesses / canaries) return true;
  }
  return false;
}

}  // namespace

double p_value(const Tally& tally, Epsilon epsilon, Delta delta) {
  if (tally.correct == 0) return 1;
  // Counted in errors, whose chance keeps its precision at a large epsilon.
  const Binomial errors{tally.guesses, 1 / (1 + std::exp(epsilon.value()))};
  const std::int64_t seen = tally.guesses - tally.correct;
  const double pure = errors.at_most(seen);
  if (delta.value() == 0) return pure;
  const double slack = 2 * static_cast<double>(tally.canaries) * delta.value();
  return std::min(1.0, pure + slack * steepest_rise(errors, seen, tally.correct));
}

double binomial_bound(const Tally& tally, Delta delta) {
  const auto rejects = [&](double epsilon) {
    return p_value(tally, Epsilon(epsilon), delta) < kSignificance;
  };
  return rejects(0) ? last_true(0, kMaxEpsilon, rejects) : 0;
}

double gaussian_bound(const Tally& tally, Delta delta) {
  const double shift =
      last_true(0, kMaxShift, [&](double trial) { return rejects_gaussian(tally, trial); });
  if (shift == 0) return 0;
  return accounting::epsilon_lower_bound({{accounting::Gaussian{NoiseMultiplier(1 / shift)}}},
                                         Decimal::rounded_up(Rational(delta.value()), 17));
}

}  // namespace privet::audit
