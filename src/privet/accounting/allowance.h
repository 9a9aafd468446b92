// What a stage of a request may use, and whether given events stay within it. Planners calibrate
// against an allowance, and the ledger checks the same one before it hands out receipts.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "privet/accounting/accountant.h"
#include "privet/accounting/events.h"
#include "privet/base/decimal.h"

namespace privet::accounting {

// Approximate Renyi privacy: apart from a chance `delta` of failure, the divergence of this order
// is at most `divergence`, in both directions. Both add up over adaptively chosen stages.
struct RenyiCost {
  double order = 0;
  Decimal divergence;
  Decimal delta;

  bool operator==(const RenyiCost&) const = default;
};

struct Allowance {
  Budget budget;                   // Holds for the stage on its own, by the best valid bound.
  std::optional<RenyiCost> renyi;  // On a Renyi ledger, holds as well.
};

// Whether the events, composed, are proved to stay within the allowance. Exact where the epsilons
// and deltas of the events simply add up to the budget or less.
bool fits(const Events& events, const Allowance& allowance);

// The least noise of seven digits, to within the accountant's tolerance, for which
// fits(events_at(noise), allowance) is true. More noise must not cost more. An infinite epsilon
// gives 0 without a call of `events_at`. Throws InputError when no noise is enough.
NoiseMultiplier least_noise(const std::function<Events(NoiseMultiplier)>& events_at,
                            const Allowance& allowance);

// The most times, from 0 to kMaxCount and to within the same tolerance, that the event fits.
std::int64_t most_steps(const Event& event, const Allowance& allowance);

// A budget, rounded up to six digits, for which fits(events, {budget}) is true at this delta.
Budget budget_for(const Events& events, const Decimal& delta, Method method = Method::kBest);

// The Renyi filter of a ledger whose whole budget is `total`: the order that it uses, and the sums
// of divergences and of deltas that it must never pass. Half of delta pays for the conversion.
RenyiCost renyi_capacity(const Budget& total);

// What a stage with this budget may use of a ledger: with a delta, as much as the Gaussian noise
// that meets the budget; without one, as much as any epsilon-private mechanism. `sets_delta_aside`
// says that the stage holds events which can fail outright: it then gets the second, and half of
// its delta for the failures. It never gets a greater share of the capacity than its epsilon is of
// the total, so stages whose epsilons add up to the total always fit.
RenyiCost renyi_allowance(const Budget& stage, bool sets_delta_aside, const RenyiCost& capacity,
                          const Decimal& total_epsilon);

// What the events cost at this order, rounded up. Throws InputError for an event that has no
// proved curve.
RenyiCost renyi_cost(const Events& events, double order);

// The epsilon, rounded up, that a sum of divergences amounts to at `delta`; 0 for a sum of 0.
Decimal renyi_epsilon(const Decimal& divergence, double order, const Decimal& delta);

}  // namespace privet::accounting
