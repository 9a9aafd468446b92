#include "privet/train/trainer.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "privet/train/starting_weights.h"

namespace privet::train {
namespace {

mechanisms::DpSgdSettings settings_for(const nn::Network& network, const Recipe& recipe,
                                       const Workload& workload) {
  // A microbatch, and those that it becomes with one more unit, have at most this many rows.
  const std::size_t rows = kMaxMicrobatchRows + recipe.max_rows;
  return {.clip_norm = recipe.max_grad_norm,
          .public_size = static_cast<double>(recipe.size),
          .arithmetic = {network.parameter_count(), recipe.max_rows, nn::rounding_margin(rows)},
          .microbatches = workload.microbatches,
          .workers = workload.threads};
}

// Canaries are numbered after the examples' units. They have no rows, so one more of them changes
// one microbatch and splits none, and a step has as many microbatches as that of a real run.
mechanisms::Population population_of(const Examples& examples, const Recipe& recipe,
                                     const Probe& probe) {
  mechanisms::Population population{examples.units() + probe.canaries.size(), {}};
  if (examples.people().empty() && probe.canaries.empty()) return population;
  for (std::size_t unit = 0; unit < examples.units(); ++unit) {
    if (examples.rows_of(unit) > recipe.max_rows) throw std::logic_error("a unit is not capped");
  }
  population.rows_of = [&examples](std::uint32_t unit) {
    return unit < examples.units() ? examples.rows_of(unit) : 0;
  };
  return population;
}

}  // namespace

Trainer::Trainer(const nn::Network& network, const Examples& examples, const Recipe& recipe,
                 ledger::Receipt receipt, random::BitSource bits, const Resources& resources,
                 Probe probe)
    : examples_(&examples),
      recipe_(recipe),
      probe_(std::move(probe)),
      workload_(share_out(network, recipe, resources)),
      pool_(workload_.threads),
      mechanism_(std::move(receipt), settings_for(network, recipe, workload_),
                 population_of(examples, recipe, probe_)),
      optimizer_(network, recipe.learning.optimizer, starting_weights(network, bits)) {
  if (mechanism_.event() != recipe.sampling.event() || steps_left() > recipe.sampling.steps) {
    throw std::logic_error("the recipe is not what was paid for");
  }
  const std::size_t rows = workload_.microbatches.max_rows;
  workers_.reserve(static_cast<std::size_t>(pool_.size()));
  for (int worker = 0; worker < pool_.size(); ++worker) {
    workers_.push_back({{network.architecture().inputs, rows}, {network, rows}});
  }
}

void Trainer::step() {
  const nn::Step update = next_update();
  const mechanisms::BoundedMicrobatches& batch = mechanism_.next_batch();
  pool_.for_each(batch.size(),
                 [&](int worker, std::size_t index) { sum_microbatch(worker, batch[index]); });
  mechanism_.release(pool_, [&](std::size_t offset, std::span<const float> gradient) {
    if (probe_.observe) probe_.observe(offset, gradient);
    optimizer_.update(update, offset, gradient);
  });
}

void Trainer::sum_microbatch(int worker, std::span<const std::uint32_t> units) {
  auto& [microbatch, workspace] = workers_[static_cast<std::size_t>(worker)];
  const auto clip = [this](std::span<const double> norms, std::span<float> factors) {
    mechanism_.clip_factors(norms, factors);
  };
  const auto canaries = std::ranges::lower_bound(units, examples_->units());
  const std::span<double> sum = mechanism_.next_sum(worker);
  examples_->gather_units({units.begin(), canaries}, microbatch);
  workspace.sum_gradients(optimizer_.parameters(), microbatch, clip, sum);
  for (const std::uint32_t unit : std::span(canaries, units.end())) {
    const auto [parameter, value] = probe_.canaries[unit - examples_->units()];
    const double norm = std::abs(value);
    float factor = 0;
    clip({&norm, 1}, {&factor, 1});
    if (factor > 0) sum[parameter] += factor * value;
  }
}

nn::Step Trainer::next_update() {
  const auto steps = static_cast<double>(recipe_.sampling.steps);
  const auto left = static_cast<double>(steps_left());
  nn::Step step{.number = ++steps_taken_,
                .learning_rate = recipe_.learning.rate_at(1 - left / steps)};
  if (left <= recipe_.learning.average * steps) {
    step.averaging = 1 / static_cast<double>(++steps_averaged_);
  }
  return step;
}

std::span<const float> Trainer::parameters() const {
  return steps_averaged_ > 0 ? optimizer_.average() : optimizer_.parameters();
}

TrainerState Trainer::state() const { return {optimizer_.state(), steps_taken_, steps_averaged_}; }

void Trainer::restore(const TrainerState& state) {
  optimizer_.restore(state.optimizer);
  steps_taken_ = state.steps_taken;
  steps_averaged_ = state.steps_averaged;
}

}  // namespace privet::train
