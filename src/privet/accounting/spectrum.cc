#include "privet/accounting/spectrum.h"

#include <algorithm>

#include "privet/accounting/rotors.h"
#include "privet/base/interruption.h"

namespace privet::accounting {
namespace {

using Complex = std::complex<double>;

// One step's characteristic function, less 1. Leaving out the 1 keeps the error in proportion to
// the angles, so a power of a million does not multiply a whole roundoff by a million.
std::vector<Harmonic> step_harmonics(const Spectrum::Centred& term, double frequency,
                                     std::size_t count) {
  std::vector<double> angles(term.offsets.size());
  double mean_angle = 0;
  for (std::size_t at = 0; at < angles.size(); ++at) {
    angles[at] = frequency * term.offsets[at];
    mean_angle += term.weights[at] * std::abs(angles[at]);
  }
  // After k turns an addend's size is at most min(k angle, 2) times its weight. The 32 covers the
  // weights' total, which is 1 only to a few roundoffs, and the logarithm that follows.
  const auto additions = static_cast<double>(angles.size()) / kRotorBlock + kRotorBlock + 32;
  std::vector<Harmonic> harmonics;
  harmonics.reserve(count);
  for (const Complex sum : rotor_sums(angles, term.weights, count)) {
    const auto turns = static_cast<double>(harmonics.size() + 1);
    const double angle = turns * mean_angle;
    const double roundoffs = (16 * turns + additions) * std::min(angle, 2.0) + 16 * angle;
    harmonics.push_back({sum, kRoundoff * roundoffs + term.omitted});
  }
  return harmonics;
}

// log(1 + z). Its error is that of a change in z by 16 roundoffs.
Complex log_one_plus(Complex z) {
  const double log_size = std::norm(z) < 0.25 ? std::log1p(2 * z.real() + std::norm(z)) / 2
                                              : std::log(std::max(std::norm(1.0 + z), 1e-300)) / 2;
  return {log_size, std::atan2(z.imag(), 1 + z.real())};
}

// The sum, over runs of atoms no longer than `length`, of a run's weight times its variance.
double spread_within(const Spectrum::Centred& term, double length) {
  double spread = 0;
  for (std::size_t at = 0; at < term.offsets.size();) {
    const double origin = term.offsets[at];
    double low = 0;
    double high = 0;
    double weight = 0;
    double first_moment = 0;
    double second_moment = 0;
    for (; at < term.offsets.size(); ++at) {
      const double offset = term.offsets[at] - origin;
      low = std::min(low, offset);
      high = std::max(high, offset);
      if (high - low > length) break;
      weight += term.weights[at];
      first_moment += term.weights[at] * offset;
      second_moment += term.weights[at] * offset * offset;
    }
    if (second_moment == 0) continue;
    spread += std::max(0.0, second_moment * (1 - 1e-9) - first_moment * first_moment / weight);
  }
  return spread;
}

}  // namespace

Spectrum::Spectrum(const Losses& losses, double tilt) {
  const double sum_error = kRoundoff * static_cast<double>(losses.terms.size() + 2);
  for (const auto& [atoms, count] : losses.terms) {
    const Tilted tilted(atoms, tilt);
    double mean = 0;
    for (std::size_t at = 0; at < atoms.size(); ++at) mean += tilted.weights[at] * atoms[at].loss;
    Centred& term = terms_.emplace_back(Centred{{}, {}, count, 0});
    for (std::size_t at = 0; at < atoms.size(); ++at) {
      if (tilted.weights[at] == 0) {
        term.omitted += 4 * Tilted::kLeastWeight;
      } else {
        term.offsets.push_back(atoms[at].loss - mean);
        term.weights.push_back(tilted.weights[at]);
      }
    }
    log_total_ += count * tilted.log_total;
    log_error_ += count * (tilted.log_error + sum_error * std::abs(tilted.log_total));
    centre_ += count * mean;
    centre_error_ += count * sum_error * std::abs(mean);
  }
}

std::vector<Harmonic> Spectrum::harmonics(double frequency, std::size_t count) const {
  stop_if_asked();
  // Logarithms until the end: of the product, and of the factor by which errors may enlarge it.
  std::vector<Harmonic> product(count);
  const double sum_error = kRoundoff * static_cast<double>(terms_.size() + 8);
  for (const Centred& term : terms_) {
    const std::vector<Harmonic> step = step_harmonics(term, frequency, count);
    for (std::size_t at = 0; at < count; ++at) {
      const Complex log = log_one_plus(step[at].value);
      const double relative = std::log1p(step[at].error * std::exp(-log.real()));
      product[at].value += term.count * log;
      product[at].error +=
          term.count * (relative + sum_error * (std::abs(log.real()) + std::abs(log.imag())));
    }
  }
  // |prod(a + e) - prod(a)| <= prod(|a| + |e|) - prod(|a|).
  for (Harmonic& harmonic : product) {
    const auto [log, growth] = harmonic;
    harmonic = {std::exp(log), -std::exp(log.real() + growth) * std::expm1(-growth)};
  }
  return product;
}

// For X and X' drawn from one run, |E e^(iwX)|^2 = 1 - E[1 - cos(w (X - X'))], and
// 1 - cos(t) >= 0.221 t^2 while |t| <= 3. So the run's part shrinks by 0.221 w^2 Var(X) or more.
double Spectrum::envelope(double low, double high) const {
  double log_size = 0;
  for (const Centred& term : terms_) {
    const double shrink = 0.22 * low * low * spread_within(term, 3 / high);
    log_size += term.count * std::log1p(term.omitted - shrink);
  }
  return std::exp(log_size);
}

}  // namespace privet::accounting
