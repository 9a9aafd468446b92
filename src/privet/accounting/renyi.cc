#include "privet/accounting/renyi.h"

#include <algorithm>

#include "privet/accounting/atoms.h"
#include "privet/base/interruption.h"

namespace privet::accounting {
namespace {

constexpr double kWidestSpacing = 0.25;

// The divergence of one step. A dominating pair has a divergence at least that of what it
// dominates, since that is a post-processing of it.
struct Divergence {
  double order;
  double atoms;    // About the most to spend on a sampled step.
  bool certified;  // Otherwise it is a quick estimate, for choosing the order.

  double of(const Atoms& losses) const {
    const Tilted tilted(losses, order - 1);
    return (tilted.log_total + tilted.log_error) / (order - 1);
  }

  double operator()(const LaplacePair& pair) const {
    const double most = pure_divergence(pair.epsilon, order);
    return pair.sensitivity == 1 ? most : std::min(most, of(atoms_of(pair, Side::kUpper)));
  }

  // Hoeffding's lemma gives the first bound, for every offset (Cesar and Rogers 2021).
  double operator()(const LogisticPair& pair) const {
    return std::min({order * pair.epsilon * pair.epsilon / 8, pure_divergence(pair.epsilon, order),
                     of(atoms_of(pair))});
  }

  double operator()(const SampledPair& pair) const {
    const double unsampled = order * pair.distance() * pair.distance() / 2;
    // The loss changes by at most `distance` for each unit of the outcome, so the tilted masses
    // peak within `pull` of the Gaussians' centres. Beyond kMargin more they add under e^-60.
    constexpr double kMargin = 12;
    const double pull = (order - 1) * pair.distance();
    const double span = pair.shift + pull + 2 * kMargin;
    const double spacing = std::exp2(std::ceil(std::log2(span / atoms)));
    if (spacing > kWidestSpacing) return unsampled;
    const Lattice lattice =
        certified ? Lattice::bounding(spacing, Side::kUpper) : Lattice{kWidestSpacing};
    const auto one_way = [&](Direction direction, double low, double high) {
      Atoms losses;
      append_atoms(pair, direction, Side::kUpper, lattice, low - kMargin, high + kMargin, losses);
      return of(losses);
    };
    double worse = one_way(Direction::kRemove, 0, pair.shift + pull);
    if (certified && pair.neighbours == Neighbours::kAddRemove) {
      worse = std::max(worse, one_way(Direction::kAdd, -pull, 0));
    }
    return std::min(worse, unsampled);
  }
};

double total_divergence(const Composition& composition, double order, bool certified) {
  stop_if_asked();
  const auto steps = static_cast<double>(composition.steps.size());
  const double atoms = std::clamp(1e6 / steps, 2e3, 2e4) / (certified ? 1 : 4);
  double sum = order * composition.gaussian_variance / 2;
  for (const Step& step : composition.steps) {
    sum += step.count * std::visit(Divergence{order, atoms, certified}, step.pair);
  }
  return padded(sum, Side::kUpper);
}

// The least of bound(order, divergence) over the orders, or infinity if that is not below to_beat.
double at_best_order(const Composition& composition, double to_beat,
                     absl::FunctionRef<double(double, double)> bound) {
  const auto estimate = [&](double order) {
    return bound(order, total_divergence(composition, order, false));
  };
  const double order = best_order(estimate);
  if (!(estimate(order) < to_beat)) return kInfinity;
  // Past some order the divergence of a sampled step soars, and the lattice brings that nearer.
  const double safer = 1 + 0.98 * (order - 1);
  return std::min(bound(order, renyi_divergence(composition, order)),
                  bound(safer, renyi_divergence(composition, safer)));
}

}  // namespace

double renyi_divergence(const Composition& composition, double order) {
  return total_divergence(composition, order, true);
}

double pure_divergence(double epsilon, double order) {
  // log(cosh((order - 1/2) epsilon) / cosh(epsilon / 2)), in two forms that do not cancel.
  const double tilt = order - 1;
  if (order * epsilon > 40) {
    const double ends = std::exp(-(order + tilt) * epsilon) - std::log1p(std::exp(-epsilon));
    return padded(epsilon + ends / tilt, Side::kUpper);
  }
  const double growth =
      2 * std::sinh(order * epsilon / 2) * std::sinh(tilt * epsilon / 2) / std::cosh(epsilon / 2);
  return padded(std::log1p(growth) / tilt, Side::kUpper);
}

double conversion_cost(double order, double delta) {
  const double tilt = order - 1;
  return padded(-std::log(delta) / tilt, Side::kUpper) -
         padded(std::log(order) / tilt + std::log1p(1 / tilt), Side::kLower);
}

double best_order(Function function) {
  return 1 + minimise([&](double tilt) { return function(1 + tilt); }, 1e-7, 1e15, 2e-3).at;
}

double renyi_epsilon_at(const Composition& composition, double delta, double to_beat) {
  if (delta == 0) return kInfinity;
  return std::max(0.0, at_best_order(composition, to_beat, [&](double order, double divergence) {
                    return divergence + conversion_cost(order, delta);
                  }));
}

double renyi_delta_at(const Composition& composition, double epsilon, double to_beat) {
  const double log_delta =
      at_best_order(composition, std::log(to_beat), [&](double order, double divergence) {
        return (order - 1) *
               (divergence + conversion_cost(order, 1) - padded(epsilon, Side::kLower));
      });
  return std::clamp(padded(std::exp(log_delta), Side::kUpper), 1e-300, 1.0);
}

}  // namespace privet::accounting
