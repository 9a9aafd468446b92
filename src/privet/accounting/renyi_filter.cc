// The arithmetic of a Renyi ledger, as allowance.h declares it.
//
// Claim: stages chosen adaptively, whose divergences add up to at most the capacity's and whose
// deltas add up to at most half of the total, are (total.epsilon, total.delta)-private together.
// Why: under either neighbour a stage is a mixture of a failure, with the same chance, and a rest
// whose divergence is bounded. The rests alone obey the Renyi filter (Feldman and Zrnic 2021),
// which converts at the other half of delta. The chance that no stage fails along a transcript
// depends on the transcript alone, so weighing by it is a test, for which that guarantee holds;
// what it leaves out has a chance of at most the sum of the deltas. (Closeness in total variation
// alone would cost 1 + e^epsilon times that sum.) Whitehouse et al. (2023) prove the like for
// concentrated privacy.
#include <algorithm>

#include "privet/accounting/allowance.h"
#include "privet/accounting/composition.h"
#include "privet/accounting/renyi.h"

namespace privet::accounting {
namespace {

constexpr int kDigits = 10;

Decimal half_of(const Decimal& delta) { return delta * Decimal("0.5"); }

// The most divergence of this order that converts to the budget at half of its delta.
double room(const Budget& budget, double order) {
  const double cost = conversion_cost(order, half_of(budget.delta).down());
  return padded(budget.epsilon.down() - cost, Side::kLower);
}

// The order with room for the most Gaussian noise, whose divergence is in proportion to the order.
// That also suits many small releases, for which a Renyi ledger is chosen.
double order_for(const Budget& budget) {
  const double order = best_order([&](double each) { return -room(budget, each) / each; });
  return 1 + Decimal::rounded_up(Rational(order - 1), 3).nearest();
}

}  // namespace

RenyiCost renyi_capacity(const Budget& total) {
  if (total.epsilon.is_infinite() || total.delta.is_zero()) {
    throw InputError("a Renyi ledger needs a finite epsilon and a delta above 0");
  }
  const double order = order_for(total);
  const Rational divergence(std::max(0.0, room(total, order)));
  return {order, Decimal::rounded_down(divergence, kDigits), half_of(total.delta)};
}

RenyiCost renyi_allowance(const Budget& stage, bool sets_delta_aside, const RenyiCost& capacity,
                          const Decimal& total_epsilon) {
  const double order = capacity.order;
  const Decimal delta = sets_delta_aside ? half_of(stage.delta) : Decimal();
  if (stage.epsilon.is_infinite()) return {order, Decimal::infinity(), delta};
  // The margin lets events whose epsilons add up to the stage's fit, however their costs round.
  double worth = pure_divergence(stage.epsilon.up(), order) * (1 + 1e-9);
  if (!stage.delta.is_zero() && !sets_delta_aside) {
    const double own_order = order_for(stage);
    worth = std::clamp(room(stage, own_order) / own_order * order, 0.0, worth);
  }
  const Rational share =
      capacity.divergence.rational() * stage.epsilon.rational() / total_epsilon.rational();
  return {order,
          std::min(Decimal::rounded_up(Rational(worth), kDigits),
                   Decimal::rounded_down(share, kDigits)),
          delta};
}

RenyiCost renyi_cost(const Events& events, double order) {
  const PlainSum sum(events);
  double divergence = renyi_divergence(Composition(events, Side::kUpper), order);
  if (sum.epsilon)
    divergence = std::min(divergence, pure_divergence(to_double_up(*sum.epsilon), order));
  if (!std::isfinite(divergence)) {
    throw InputError("an answer without noise has no Renyi divergence: give a finite --epsilon");
  }
  return {order, Decimal::rounded_up(Rational(divergence), kDigits),
          Decimal::rounded_up(sum.delta, 4 * kDigits)};
}

Decimal renyi_epsilon(const Decimal& divergence, double order, const Decimal& delta) {
  if (divergence.is_zero()) return {};
  if (divergence.is_infinite() || delta.is_zero()) return Decimal::infinity();
  const Rational epsilon = divergence.rational() + Rational(conversion_cost(order, delta.down()));
  return epsilon > 0 ? Decimal::rounded_up(epsilon, 6) : Decimal();
}

}  // namespace privet::accounting
