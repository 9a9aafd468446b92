// What the user asks of `train`, checked but not yet set against a dataset.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "privet/base/options.h"
#include "privet/train/recipe.h"
#include "privet/train/workload.h"

namespace privet::train {

// Parts of a recipe. Those left out follow from public values: see defaults.h.
struct Tuning {
  std::optional<Rational> epochs;
  std::optional<std::int64_t> steps;
  std::optional<Rational> batch_size;
  std::optional<Rational> sample_rate;
  std::optional<NoiseMultiplier> noise_multiplier;
  std::optional<ClipNorm> max_grad_norm;
  std::optional<nn::Method> optimizer;
  std::optional<double> learning_rate;
  std::optional<double> momentum;
  std::optional<Schedule> schedule;
  std::optional<double> average;
};

struct Request {
  std::string target;
  std::vector<std::string> features;  // Empty for all that can serve.
  std::vector<std::string> where;
  std::optional<std::string> model;
  std::optional<std::int64_t> max_rows;
  std::optional<Rational> holdout;
  std::optional<Decimal> epsilon;  // Set unless the tuning has a noise multiplier.
  Decimal delta;
  Tuning tuning;

  // Both throw InputError. The second is for a model that is built elsewhere, and reads no columns.
  static Request from(const Options& options);
  static Request without_columns(const Options& options);
};

Resources resources_from(const Options& options);

Json to_json(const Tuning& tuning);  // Those that are set.

}  // namespace privet::train
