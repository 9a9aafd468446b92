#include "privet/audit/power.h"

#include <cmath>

#include "privet/accounting/allowance.h"
#include "privet/accounting/normal.h"
#include "privet/audit/one_run.h"

namespace privet::audit {

bool would_catch_quartered_noise(std::int64_t canaries, const Budget& budget) {
  constexpr double kFault = 4;
  // The arguments are the shares of all canaries that are guessed right and wrong.
  const auto refutes = [&](double right, double wrong) {
    const std::int64_t correct = std::llround(right * static_cast<double>(canaries));
    const std::int64_t errors = std::llround(wrong * static_cast<double>(canaries));
    return p_value({canaries, correct + errors, correct}, Epsilon(budget.epsilon.up()),
                   Delta(budget.delta.up())) < kSignificance;
  };
  // With Laplace noise, the best guesses are on answers beyond either of the two true values.
  if (budget.delta.is_zero()) return refutes(0.5, std::exp(-kFault * budget.epsilon.up()) / 2);

  const auto gaussian = [](NoiseMultiplier noise) {
    return accounting::Events{{accounting::Gaussian{noise}}};
  };
  const double half_shift = kFault / 2 / accounting::least_noise(gaussian, {budget, {}}).value();
  // Answers further than `cut` from the middle are guessed. The two means are `half_shift` from it.
  constexpr double kCutStep = 0.25;
  for (int step = -16; step <= 16; ++step) {
    const double cut = std::abs(half_shift + step * kCutStep);
    if (refutes(accounting::normal_tail(cut - half_shift),
                accounting::normal_tail(cut + half_shift))) {
      return true;
    }
  }
  return false;
}

}  // namespace privet::audit
