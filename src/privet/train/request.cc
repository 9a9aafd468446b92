#include "privet/train/request.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace privet::train {
namespace {

// The value of a flag, which must be within [least, most] if it is given.
std::optional<Rational> fraction_within(const Options& options, std::string_view name,
                                        std::string_view least, std::string_view most) {
  auto value = options.fraction(name);
  if (value && (*value < *parse_rational(least) || *value > *parse_rational(most))) {
    throw InputError("--{} must be from {} to {}, not '{}'", name, least, most,
                     *options.text(name));
  }
  return value;
}

std::optional<double> number_within(const Options& options, std::string_view name,
                                    std::string_view least, std::string_view most) {
  const auto value = fraction_within(options, name, least, most);
  return value ? std::optional(to_double(*value)) : std::nullopt;
}

void require_not_both(const Options& options, std::string_view one, std::string_view other) {
  if (options.has(one) && options.has(other)) {
    throw InputError("give --{} or --{}, not both: each follows from the other", one, other);
  }
}

Tuning tuning_from(const Options& options) {
  require_not_both(options, "epochs", "steps");
  require_not_both(options, "batch-size", "sample-rate");
  Tuning tuning;
  tuning.epochs = fraction_within(options, "epochs", "1e-9", "1e7");
  tuning.steps = options.integer("steps", 1, kMaxSteps);
  tuning.batch_size = fraction_within(options, "batch-size", "0.001", "1e9");
  tuning.sample_rate = fraction_within(options, "sample-rate", "1e-9", "1");
  if (const auto noise = number_within(options, "noise-multiplier", "0", "1e9")) {
    tuning.noise_multiplier = NoiseMultiplier(*noise);
  }
  if (const auto clip = number_within(options, "max-grad-norm", "1e-6", "1e9")) {
    tuning.max_grad_norm = ClipNorm(*clip);
  }
  if (const auto method = options.text("optimizer")) tuning.optimizer = parse_method(*method);
  tuning.learning_rate = number_within(options, "learning-rate", "1e-12", "1e9");
  tuning.momentum = number_within(options, "momentum", "0", "0.9999");
  if (const auto schedule = options.text("schedule")) tuning.schedule = parse_schedule(*schedule);
  tuning.average = number_within(options, "average", "0", "1");
  return tuning;
}

void require_privacy_settings(const Request& request) {
  const auto& noise = request.tuning.noise_multiplier;
  if (!request.epsilon && !noise) {
    throw InputError("give the cost, as in --epsilon 1 --delta 1e-6, or else --noise-multiplier");
  }
  const bool exact = request.epsilon && request.epsilon->is_infinite();
  if (exact && request.tuning.max_grad_norm) {
    throw InputError(
        "--epsilon inf does not clip; to clip without noise, use --noise-multiplier 0");
  }
  if (!exact && !(noise && noise->value() == 0) && request.delta.is_zero()) {
    throw InputError(
        "training adds Gaussian noise, which needs a delta: give --delta, well below 1 / the "
        "number of people, such as 1e-6");
  }
}

}  // namespace

Request Request::from(const Options& options) {
  if (!options.has("target")) throw InputError("--target must name the column to predict");
  Request request = without_columns(options);
  request.target = *options.text("target");
  request.features = options.list("features");
  request.where = options.all("where");
  request.holdout = fraction_within(options, "holdout", "0.001", "0.99");
  return request;
}

Request Request::without_columns(const Options& options) {
  require_not_both(options, "epsilon", "noise-multiplier");
  Request request;
  request.model = options.text("model");
  request.max_rows = options.integer("max-rows", 1, kMaxUnitRows);
  if (const auto budget = options.budget()) request.epsilon = budget->epsilon;
  request.delta = options.delta();
  request.tuning = tuning_from(options);
  require_privacy_settings(request);
  return request;
}

Resources resources_from(const Options& options) {
  Resources resources;
  if (const auto threads = options.integer("threads", 1, kMaxThreads)) {
    resources.threads = static_cast<int>(*threads);
  }
  if (const auto rows = options.integer("microbatch-size", 1, 1'000'000'000)) {
    resources.microbatch_rows = static_cast<std::size_t>(*rows);
  }
  return resources;
}

Json to_json(const Tuning& tuning) {
  Json json = Json::object();
  if (tuning.epochs) json["epochs"] = tuning.epochs->get_str();
  if (tuning.steps) json["steps"] = *tuning.steps;
  if (tuning.batch_size) json["batch_size"] = tuning.batch_size->get_str();
  if (tuning.sample_rate) json["sample_rate"] = tuning.sample_rate->get_str();
  if (tuning.noise_multiplier) json["noise_multiplier"] = tuning.noise_multiplier->value();
  if (tuning.max_grad_norm) json["max_grad_norm"] = tuning.max_grad_norm->value();
  if (tuning.optimizer) json["optimizer"] = to_text(*tuning.optimizer);
  if (tuning.learning_rate) json["learning_rate"] = *tuning.learning_rate;
  if (tuning.momentum) json["momentum"] = *tuning.momentum;
  if (tuning.schedule) json["schedule"] = to_text(*tuning.schedule);
  if (tuning.average) json["average"] = *tuning.average;
  return json;
}

}  // namespace privet::train
