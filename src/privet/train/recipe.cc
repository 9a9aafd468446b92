#include "privet/train/recipe.h"

#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <numbers>

namespace privet::train {
namespace {

constexpr std::array<std::string_view, 3> kSchedules = {"constant", "linear", "cosine"};

}  // namespace

double Learning::rate_at(double progress) const {
  if (schedule == Schedule::kLinear) return learning_rate * (1 - progress);
  if (schedule == Schedule::kCosine) {
    return learning_rate * (1 + std::cos(std::numbers::pi * progress)) / 2;
  }
  return learning_rate;
}

double Recipe::expected_batch_size() const {
  // A rate such as 256/60000 is not a double, but its batch is still 256.
  const double product = sampling.sample_rate.value() * static_cast<double>(size);
  const double whole = std::round(product);
  return std::abs(product - whole) <= 1e-15 * whole ? whole : product;
}

std::string_view to_text(nn::Method method) { return method == nn::Method::kSgd ? "sgd" : "adam"; }

std::string_view to_text(Schedule schedule) {
  return kSchedules.at(static_cast<std::size_t>(schedule));
}

nn::Method parse_method(std::string_view text) {
  for (const nn::Method method : {nn::Method::kSgd, nn::Method::kAdam}) {
    if (text == to_text(method)) return method;
  }
  throw InputError("--optimizer must be sgd or adam, not '{}'", text);
}

Schedule parse_schedule(std::string_view text) {
  for (std::size_t index = 0; index < kSchedules.size(); ++index) {
    if (text == kSchedules.at(index)) return static_cast<Schedule>(index);
  }
  throw InputError("--schedule must be constant, linear or cosine, not '{}'", text);
}

Json to_json(const Recipe& recipe) {
  const double clip = recipe.max_grad_norm ? recipe.max_grad_norm->value()
                                           : std::numeric_limits<double>::infinity();
  return {{"neighbours", to_text(recipe.sampling.neighbours)},
          {"max_rows", recipe.max_rows},
          {"size", recipe.size},
          {"sample_rate", json_number(recipe.sampling.sample_rate.value())},
          {"steps", recipe.sampling.steps},
          {"noise_multiplier", json_number(recipe.sampling.noise_multiplier.value())},
          {"max_grad_norm", json_number(clip)},
          {"optimizer", to_text(recipe.learning.optimizer.method)},
          {"learning_rate", json_number(recipe.learning.learning_rate)},
          {"momentum", json_number(recipe.learning.optimizer.momentum)},
          {"schedule", to_text(recipe.learning.schedule)},
          {"average", json_number(recipe.learning.average)}};
}

Recipe recipe_from_json(const Json& json) {
  const auto number = [&](const char* key) { return number_from_json(json.at(key)); };
  const auto text = [&](const char* key) { return json.at(key).get<std::string>(); };
  const auto count = [&](const char* key, std::int64_t most) -> std::int64_t {
    const Json& value = json.at(key);
    if (value.is_number_integer() && value >= 1 && value <= most) return value;
    throw InputError("the recipe's {} must be a whole number from 1 to {}", key, most);
  };
  const double clip = number("max_grad_norm");
  return {.sampling = {SampleRate(number("sample_rate")), count("steps", kMaxSteps),
                       NoiseMultiplier(number("noise_multiplier")),
                       parse_neighbours(text("neighbours"))},
          .size = count("size", std::numeric_limits<std::int64_t>::max()),
          .max_grad_norm = std::isinf(clip) ? std::nullopt : std::optional(ClipNorm(clip)),
          .max_rows = static_cast<std::size_t>(count("max_rows", kMaxUnitRows)),
          .learning = {.optimizer = {parse_method(text("optimizer")), number("momentum")},
                       .learning_rate = number("learning_rate"),
                       .schedule = parse_schedule(text("schedule")),
                       .average = number("average")}};
}

}  // namespace privet::train
