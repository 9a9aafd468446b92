#include "privet/accounting/losses.h"

#include <algorithm>
#include <numbers>
#include <span>

#include "privet/base/interruption.h"

namespace privet::accounting {
namespace {

// The distance from its centre beyond which a Gaussian of this weight has about `droppable`.
double reach(double weight, double droppable) {
  const double square = std::max(2 * std::log(weight / droppable), 9.0);
  return std::sqrt(square - std::log(square));
}

struct Discretiser {
  Direction direction;
  Side side;
  Lattice lattice;
  double droppable;    // For one step.
  double dropped = 0;  // By the latest step.

  Atoms operator()(const LaplacePair& pair) const { return atoms_of(pair, side); }
  Atoms operator()(const LogisticPair& pair) const { return atoms_of(pair); }

  Atoms operator()(const SampledPair& pair) {
    const bool mixed =
        direction == Direction::kRemove || pair.neighbours == Neighbours::kReplaceOne;
    const double rate = mixed ? pair.rate : 0;
    const double near = reach(1 - rate, droppable / 2);
    const double far = mixed ? reach(rate, droppable / 2) : 0;
    // The density falls beyond the reach, so its sum over the lattice is below its integral.
    const double width = std::numbers::sqrt2 * std::sqrt(lattice.variance);
    dropped = (1 - rate) * std::erfc(near / width) + rate * std::erfc(far / width);
    Atoms atoms;
    const auto append = [&](double low, double high) {
      append_atoms(pair, direction, side, lattice, low, high, atoms);
    };
    if (!mixed) {
      append(-near, near);
    } else if (pair.shift - far < near + 1) {
      append(std::min(-near, pair.shift - far), std::max(near, pair.shift + far));
    } else {
      append(-near, near);
      append(pair.shift - far, pair.shift + far);
    }
    return atoms;
  }
};

Atom mean_of(std::span<const Atom> atoms) {
  const double peak = std::ranges::max(atoms, {}, &Atom::log_mass).log_mass;
  double mass = 0;
  double moment = 0;
  for (const Atom& atom : atoms) {
    const double weight = std::exp(atom.log_mass - peak);
    mass += weight;
    moment += weight * atom.loss;
  }
  return {moment / mass, peak + std::log(mass)};
}

}  // namespace

Losses Losses::of(const Composition& composition, Direction direction, Side side, double spacing,
                  double droppable) {
  stop_if_asked();
  double count = 0;
  for (const Step& step : composition.steps) count += step.count;
  Losses losses{.terms = {}, .gaussian_variance = composition.gaussian_variance};
  for (const Step& step : composition.steps) {
    Discretiser discretiser{direction, side, Lattice::bounding(spacing, side), droppable / count};
    losses.terms.push_back({std::visit(discretiser, step.pair), step.count});
    losses.dropped += step.count * discretiser.dropped;
  }
  losses.dropped *= 1 + 1e-9;
  return losses;
}

Losses Losses::sketch() const {
  const std::size_t most = std::clamp<std::size_t>(10'000 / (terms.size() + 1), 48, 300);
  Losses result{.terms = {}, .gaussian_variance = gaussian_variance, .dropped = dropped};
  for (const Term& term : terms) {
    const std::size_t stride = (term.atoms.size() + most - 1) / most;
    Term& likeness = result.terms.emplace_back(Term{{}, term.count});
    for (std::span rest(term.atoms); !rest.empty();) {
      const std::size_t taken = std::min(stride, rest.size());
      likeness.atoms.push_back(mean_of(rest.first(taken)));
      rest = rest.subspan(taken);
    }
  }
  return result;
}

Losses Losses::capped(double ceiling) const {
  constexpr double kPadding = 1 + 1e-9;  // Covers the masses' errors and those of their sums.
  Losses result = *this;
  double log_survival = 0;
  for (Term& term : result.terms) {
    double kept = 0;
    double infinite = 0;
    for (const Atom& atom : term.atoms) {
      if (atom.loss <= ceiling) continue;
      kept += std::exp(atom.log_mass + ceiling - atom.loss);
      infinite -= std::exp(atom.log_mass) * std::expm1(ceiling - atom.loss);
    }
    if (std::erase_if(term.atoms, [&](const Atom& atom) { return atom.loss > ceiling; }) == 0)
      continue;
    term.atoms.push_back({ceiling, std::log(kept * kPadding + 1e-300)});
    log_survival += term.count * std::log1p(-std::min(1.0, infinite * kPadding + 1e-300));
  }
  result.dropped -= std::expm1(log_survival) * kPadding;
  return result;
}

double Losses::cumulant(double tilt) const {
  double sum = gaussian_variance * tilt * (tilt + 1) / 2;
  double size = sum;
  for (const Term& term : terms) {
    const Tilted tilted(term.atoms, tilt);
    sum += term.count * (tilted.log_total + tilted.log_error);
    size += term.count * (std::abs(tilted.log_total) + tilted.log_error);
  }
  return sum + kRoundoff * static_cast<double>(terms.size() + 8) * size;
}

Atom Losses::largest(Side side) const {
  if (gaussian_variance > 0) return {kInfinity, -kInfinity};
  Atom sum{0, 0};
  double size = 0;
  for (const Term& term : terms) {
    const Atom top = std::ranges::max(term.atoms, {}, &Atom::loss);
    sum.loss += term.count * top.loss;
    sum.log_mass += term.count * (top.log_mass - 1e-12 * (1 - top.log_mass));
    size += term.count * std::abs(top.loss);
  }
  sum.loss = moved(sum.loss, kRoundoff * static_cast<double>(terms.size() + 2) * size, side);
  return sum;
}

std::size_t Losses::size() const {
  std::size_t atoms = 0;
  for (const Term& term : terms) atoms += term.atoms.size();
  return atoms;
}

}  // namespace privet::accounting
