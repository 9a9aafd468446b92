#include "privet/train/workload.h"

#include <algorithm>
#include <cmath>

#include "privet/mechanisms/clip_margin.h"
#include "privet/train/memory.h"

namespace privet::train {
namespace {

static_assert(kMaxUnitRows <= kMaxMicrobatchRows);

constexpr double kRowOverhead = 1000;  // Sampling, the loss and the clip factor.
constexpr double kValueCost = 16;      // Each value that a layer reads or writes.
constexpr double kParameterCost = 80;  // Noise and the update.

// Below this a thread saves little, and on a busy machine waiting for it costs far more.
constexpr double kLeastThreadCost = 1e6;

// The share of its capacity that a microbatch is meant to fill, so that few have to be split.
constexpr double kFill = 0.75;

// Threads finish closer together on many small microbatches. But each costs a pass over the
// parameters, which should be about a hundredth of its work.
constexpr double kMicrobatchCostPerParameter = 3000;
constexpr double kLeastMicrobatchRows = 32;

// How many rows people really have is not public, so this is a guess.
double expected_rows(const Recipe& recipe) {
  return recipe.expected_batch_size() * std::sqrt(static_cast<double>(recipe.max_rows));
}

}  // namespace

double row_cost(const nn::Network& network) {
  double cost = kRowOverhead;
  for (const nn::PlacedLayer& layer : network.layers()) {
    const std::size_t read = layer.input.dense.size() + layer.input.indices;
    const std::size_t products =
        layer.input.indices > 0 ? read * layer.spec.size : layer.weights * layer.output.positions();
    const double passes = &layer == &network.layers().front() ? 2 : 3;
    cost += passes * static_cast<double>(products) +
            kValueCost * static_cast<double>(read + layer.output.size());
  }
  return cost;
}

double step_cost(const nn::Network& network, const Recipe& recipe) {
  return expected_rows(recipe) * row_cost(network) +
         kParameterCost * static_cast<double>(network.parameter_count());
}

Workload share_out(const nn::Network& network, const Recipe& recipe, const Resources& resources) {
  const double threads = std::clamp(std::floor(step_cost(network, recipe) / kLeastThreadCost), 1.0,
                                    static_cast<double>(resources.threads));
  const std::size_t capacity = microbatch_capacity(network, recipe.max_rows, resources);
  const double rows = std::min<double>(expected_rows(recipe), mechanisms::kMaxTrainingUnits);
  const double worthwhile = kMicrobatchCostPerParameter *
                            static_cast<double>(network.parameter_count()) / row_cost(network);
  const double filled =
      std::min(std::max(worthwhile, kLeastMicrobatchRows), kFill * static_cast<double>(capacity));
  const double each = std::ceil(rows / (filled * threads));
  return {static_cast<int>(threads),
          {.count = static_cast<std::size_t>(std::max(each, 1.0) * threads), .max_rows = capacity}};
}

}  // namespace privet::train
