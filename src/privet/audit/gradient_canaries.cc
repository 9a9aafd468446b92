#include "privet/audit/gradient_canaries.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "privet/kernels/activations.h"

namespace privet::audit {
namespace {

constexpr std::size_t kBlock = mechanisms::DpSgd::kBlock;
constexpr double kNormInClips = 1000;
// Real gradients blur a canary even without noise, so the likelihood ratio assumes at least this.
constexpr double kLeastNoise = 0.1;

}  // namespace

GradientCanaries::GradientCanaries(std::size_t count, std::size_t parameters,
                                   const train::Recipe& recipe, random::BitSource& bits)
    : recipe_(recipe),
      replaces_(recipe.sampling.neighbours == Neighbours::kReplaceOne),
      clip_norm_(recipe.max_grad_norm.value_or(ClipNorm(1)).value()),
      precision_(std::pow(std::max(recipe.sampling.noise_multiplier.value(), kLeastNoise), -2)),
      sums_(parameters),
      squares_(count),
      cubes_(count),
      evidence_(count) {
  for (std::uint32_t parameter = 0; parameter < parameters; ++parameter) {
    if (bits.below(parameters - parameter) >= count - parameters_.size()) continue;
    parameters_.push_back(parameter);
    members_.push_back(bits.below(2) == 1);
  }
}

train::Probe GradientCanaries::probe() {
  train::Probe probe;
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (!members_[i] && !replaces_) continue;
    probe.canaries.push_back({parameters_[i], (members_[i] ? 1 : -1) * kNormInClips * clip_norm_});
  }
  probe.observe = std::bind_front(&GradientCanaries::observe, this);
  return probe;
}

// Each block has its own stretch of every list, so threads need no lock.
void GradientCanaries::observe(std::size_t offset, std::span<const float> gradient) {
  const auto scale = static_cast<float>(recipe_.expected_batch_size() / clip_norm_);
  for (std::size_t i = 0; i < gradient.size(); ++i) sums_[offset + i] += gradient[i] * scale;
  const auto canaries_before = [this](std::size_t parameter) {
    return static_cast<std::size_t>(std::ranges::lower_bound(parameters_, parameter) -
                                    parameters_.begin());
  };
  const std::size_t first = canaries_before(offset);
  std::array<float, kBlock> room{};
  const std::span values = std::span(room).first(canaries_before(offset + gradient.size()) - first);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = gradient[parameters_[first + i] - offset] * scale;
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    squares_[first + i] += static_cast<double>(values[i]) * values[i];
  }
  add_evidence(first, values, 1);
  if (!replaces_) return;
  add_evidence(first, values, -1);
  for (std::size_t i = 0; i < values.size(); ++i) {
    cubes_[first + i] += static_cast<double>(values[i]) * values[i] * values[i];
  }
}

// The log ratio of a Gaussian that is shifted by `side` with the sample rate's chance q, to one
// that never is, counts for that side. It is log(1 - q + q e^s), where s is that of a sure shift.
void GradientCanaries::add_evidence(std::size_t first, std::span<const float> values, float side) {
  const double rate = recipe_.sampling.sample_rate.value();
  const double absent = rate < 1 ? std::log1p(-rate) : 0;
  const auto slope = static_cast<float>(side * precision_);
  const auto intercept = static_cast<float>(std::log(rate) - absent - precision_ / 2);
  std::array<float, kBlock> ratios{};
  for (std::size_t i = 0; i < values.size(); ++i) ratios[i] = slope * values[i] + intercept;
  if (rate < 1) kernels::softplus(std::span(ratios).first(values.size()));
  for (std::size_t i = 0; i < values.size(); ++i)
    evidence_[first + i] += side * (ratios[i] + absent);
}

std::vector<std::vector<double>> GradientCanaries::scorings() const {
  const auto steps = static_cast<double>(recipe_.sampling.steps);
  // Being sampled now and then adds variance, and skews towards the canary's side while it is rare.
  const double rare = recipe_.sampling.sample_rate.value() < 0.5 ? 1 : -1;
  std::vector<std::vector<double>> scorings = {evidence_, {}, {}};
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    const std::size_t own = parameters_[i];
    const std::size_t other = own >= kBlock ? own - kBlock : own + kBlock;
    const double mean = sums_[own] / steps;
    const double variance = squares_[i] / steps - mean * mean;
    const double skew = cubes_[i] / steps - mean * (3 * variance + mean * mean);
    scorings[1].push_back(replaces_ ? rare * skew : variance);
    scorings[2].push_back(other < sums_.size() ? sums_[own] - sums_[other] : 0);
  }
  for (auto& scores : scorings) {
    std::ranges::replace_if(scores, [](double score) { return std::isnan(score); }, 0.0);
  }
  return scorings;
}

}  // namespace privet::audit
