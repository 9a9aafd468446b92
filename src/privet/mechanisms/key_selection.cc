#include "privet/mechanisms/key_selection.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "privet/accounting/normal.h"
#include "privet/random/bernoulli.h"

namespace privet::mechanisms {
namespace {

constexpr double kStepError = 0x1p-50;  // Above the rounding of a few operations on positive terms.
constexpr double kTailError = 1e-9;     // Far above the relative error of a tail or its inverse.

// The greatest chance of keeping a group, for each number of votes in turn. Past one half it is
// held as the chance of dropping, which doubles can still tell from zero.
class KeepChance {
 public:
  KeepChance(const accounting::Generic& event, Neighbours neighbours) {
    const int changed = neighbours == Neighbours::kAddRemove ? 1 : 2;
    epsilon_ = std::min(to_double_down(event.epsilon / changed), 100.0);
    growth_ = std::expm1(epsilon_) * (1 - kStepError);
    delta_ = to_double_down(event.delta / changed);
  }

  double even_votes() const { return std::ceil(std::log1p(growth_ / (2 * delta_)) / epsilon_); }

  void advance_to(std::int64_t votes) {
    for (; votes_ < votes && !(dropping_ && chance_ == 0); ++votes_) {
      if (dropping_) {
        chance_ = std::clamp((chance_ - delta_) / (1 + growth_) * (1 + kStepError), 0.0, chance_);
        continue;
      }
      const double most =
          std::min((1 + growth_) * chance_ + delta_, (growth_ + chance_ + delta_) / (1 + growth_));
      chance_ = std::clamp(most * (1 - kStepError), chance_, 1.0);
      dropping_ = chance_ > 0.5;
      if (dropping_) chance_ = 1 - chance_;  // Exact.
    }
  }

  bool draw(random::BitSource& bits) const { return random::bernoulli(bits, chance_) != dropping_; }

 private:
  double epsilon_;
  double growth_;  // e^epsilon - 1, rounded down.
  double delta_;
  std::int64_t votes_ = 0;
  double chance_ = 0;
  bool dropping_ = false;
};

// Rounded down, so that the k weights have a norm of at most kOne.
std::int64_t weight_among(std::int64_t groups) {
  return static_cast<std::int64_t>(KeyWeights::kOne / std::sqrt(static_cast<double>(groups)));
}

double failure_chance(const accounting::Event& failure) {
  return to_double_down(std::get<accounting::Generic>(failure).delta) * (1 - kTailError);
}

double least_weight(const Noise& noise, const accounting::Event& failure, std::int64_t cap) {
  if (noise.kind == Noise::kNone) return 1;
  const double sigma = to_double_up(noise.scale);
  const double delta = failure_chance(failure);
  // A person in k groups needs the threshold weight(k) + sigma z(delta / k). The first term falls
  // with k and the second rises, so the two ends of a stretch of k bound all of it.
  double needed = 0;
  for (std::int64_t first = 1, last = 0; first <= cap; first = last + 1) {
    last = std::min(cap, first + first / 64);
    const double z = accounting::normal_tail_inverse(delta / static_cast<double>(last));
    needed = std::max(needed, static_cast<double>(weight_among(first)) + sigma * std::max(z, 0.0));
  }
  return std::ceil(needed * (1 + kTailError) + 0.5);  // Rounding the noise can add half a step.
}

// The groups that hold something and reach `least` once they have noise.
template <typename TotalOf>
CountedGroups reaching(double least, NoiseSource& noise, std::size_t groups,
                       const TotalOf& total_of) {
  CountedGroups kept;
  for (std::uint32_t group = 0; group < groups; ++group) {
    if (total_of(group) == 0) continue;
    const Int128 noisy = noise.add_to(total_of(group));
    if (noisy < static_cast<Int128>(least)) continue;
    kept.groups.push_back(group);
    kept.counts.push_back(noisy);
  }
  return kept;
}

}  // namespace

Groups select_by_votes(ledger::Receipt receipt, const GroupMoments& votes, Neighbours neighbours) {
  ledger::Receipt::Redeemed paid = std::move(receipt).redeem();
  std::vector<std::pair<std::int64_t, std::uint32_t>> rising;
  rising.reserve(votes.size());
  for (std::uint32_t group = 0; group < votes.size(); ++group) {
    rising.emplace_back(votes[group].count, group);
  }
  std::ranges::sort(rising);
  KeepChance chance(std::get<accounting::Generic>(paid.event), neighbours);
  Groups kept;
  for (const auto& [count, group] : rising) {
    chance.advance_to(count);
    if (chance.draw(paid.bits)) kept.push_back(group);
  }
  return kept;
}

double even_chance_votes(const accounting::Generic& event, Neighbours neighbours) {
  return KeepChance(event, neighbours).even_votes();
}

Sensitivity KeyWeights::sensitivity(const Influence& influence) {
  // Weights are not negative, so two people's differ by at most sqrt(2), which the constant
  // exceeds.
  const double people = influence.neighbours == Neighbours::kAddRemove ? 1 : std::numbers::sqrt2;
  return {0, people * kOne};
}

void KeyWeights::add(std::size_t group, std::int64_t weight) {
  if (group >= weights_.size()) weights_.resize(group + 1);
  weights_[group] += weight;
}

void KeyWeights::add(const Contributions& contributions) {
  const auto give = [&](std::size_t first, std::size_t end) {
    if (first == end) return;
    const std::int64_t weight = weight_among(static_cast<std::int64_t>(end - first));
    for (const std::size_t group : contributions.groups.subspan(first, end - first))
      add(group, weight);
  };
  const auto& starts = contributions.starts;
  if (starts.empty()) {
    for (std::size_t row = 0; row < contributions.groups.size(); ++row) give(row, row + 1);
  }
  for (std::size_t end = 1; end < starts.size(); ++end) give(starts[end - 1], starts[end]);
}

void KeyWeights::merge(const KeyWeights& other) {
  weights_.resize(std::max(weights_.size(), other.weights_.size()));
  std::transform(other.weights_.begin(), other.weights_.end(), weights_.begin(), weights_.begin(),
                 std::plus{});
}

Groups select_by_weights(ledger::Receipt noise, ledger::Receipt failure, const KeyWeights& weights,
                         const Influence& influence) {
  NoiseSource source(std::move(noise), KeyWeights::sensitivity(influence));
  const double least =
      least_weight(source.noise(), std::move(failure).redeem().event, influence.rows);
  const std::vector<std::int64_t>& totals = weights.weights();
  return reaching(least, source, totals.size(), [&](std::size_t group) { return totals[group]; })
      .groups;
}

double weight_threshold(const accounting::Event& noise, const accounting::Event& failure,
                        const Influence& influence) {
  return least_weight(noise_of(noise, KeyWeights::sensitivity(influence)), failure,
                      influence.rows) /
         KeyWeights::kOne;
}

CountedGroups select_by_counts(ledger::Receipt noise, ledger::Receipt failure,
                               const GroupMoments& counts, Sensitivity sensitivity,
                               std::int64_t rows, std::int64_t per_group) {
  NoiseSource source(std::move(noise), sensitivity);
  const double least =
      count_threshold(source.noise(), std::move(failure).redeem().event, rows, per_group);
  return reaching(least, source, counts.size(),
                  [&](std::size_t group) { return counts[group].count; });
}

// A group of c rows reaches the threshold T >= c with the chance f(c) = r^(T - c) / (1 + r), where
// r = e^(-1 / scale). Since f(c) / c is log-convex, it peaks at c = 1 or c = per_group, and the
// chances of all of one unit's groups add up to at most `rows` times that peak.
double count_threshold(const Noise& noise, const accounting::Event& failure, std::int64_t rows,
                       std::int64_t per_group) {
  if (noise.kind != Noise::kLaplace) throw std::logic_error("this threshold is for Laplace noise");
  const double scale = to_double_up(noise.scale);
  const double allowed = failure_chance(failure) * (1 + std::exp(-1 / scale));
  const auto needed = [&](double count) {
    const double groups = static_cast<double>(rows) / count;
    return count + std::ceil(std::max(0.0, scale * std::log(groups / allowed)) * (1 + kTailError));
  };
  return std::max(needed(1), needed(static_cast<double>(per_group)));
}

}  // namespace privet::mechanisms
