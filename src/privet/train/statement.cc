#include "privet/train/statement.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "privet/accounting/answers.h"
#include "privet/train/defaults.h"
#include "privet/train/scores.h"

namespace privet::train {
namespace {

const char* max_rows_source(const data::Dataset& declared, const Request& request) {
  const bool given = request.max_rows || declared.max_rows || !declared.has_people();
  return given ? "declared" : "default";
}

Json request_json(const Plan& plan, const ledger::Stages& stages) {
  Json json = {{"kind", "train"},
               {"model", plan.model_name()},
               {"target", plan.encoding.target.column},
               {"features", plan.encoding.feature_columns()},
               {"where", plan.filter.texts()},
               {"parameters", plan.network.parameter_count()}};
  json.update(to_json(ledger::total_of(stages)));
  json["privacy_unit"] = plan.encoding.declarations.privacy_unit;
  json["size_source"] = plan.size ? "declared" : "bought";
  json["max_rows_source"] = max_rows_source(plan.encoding.declarations, plan.request);
  for (const ledger::Stage& stage : stages) json["stages"][stage.label] = to_json(stage.budget);
  if (plan.request.holdout) json["holdout"] = {{"share", to_double(*plan.request.holdout)}};
  return json;
}

Json recipe_json(const Recipe& recipe, const Decimal& delta) {
  const Sampling& sampling = recipe.sampling;
  const double batch = recipe.expected_batch_size();
  const double noise =
      recipe.max_grad_norm ? sampling.noise_multiplier.value() * recipe.max_grad_norm->value() : 0;
  Json json = to_json(recipe);
  json["epochs"] = json_number(static_cast<double>(sampling.steps) * sampling.sample_rate.value());
  json["expected_batch_size"] = json_number(batch);
  json["noise_std_sum"] = json_number(noise);
  json["noise_std_mean"] = json_number(noise / batch);
  json["approximation"] = accounting::rule_of_thumb(sampling.events(), delta);
  return json;
}

// The whole curve of the events is known only where training is all that is paid for.
accounting::TradeOff trade_off(const ledger::Stages& stages) {
  if (stages.size() == 1) return accounting::TradeOff(stages[0].events.value());
  return accounting::TradeOff(ledger::total_of(stages));
}

}  // namespace

Json statement_of(const Plan& plan, const ledger::Stages& stages, const Decisions& decisions) {
  Json json = request_json(plan, stages);
  json.update(recipe_json(decisions.recipe, plan.request.delta));
  for (const auto& [column, bought] : decisions.bounds) {
    json["bought_bounds"][column] = {{"lower", json_number(bought.lower)},
                                     {"upper", json_number(bought.upper)},
                                     {"guess", bought.is_guess}};
  }
  return json;
}

Json statement_of(const ExternalPlan& plan, const ledger::Stage& stage) {
  const Request& request = plan.request;
  const auto& [event, steps] = stage.events.value().at(0);
  const auto& [rate, noise, neighbours] = std::get<accounting::SampledGaussian>(event);
  Recipe recipe{{rate, steps, noise, neighbours}, plan.size(), {}, plan.max_rows(), {}};
  if (noise.value() > 0 || request.tuning.noise_multiplier) {
    recipe.max_grad_norm = request.tuning.max_grad_norm.value_or(ClipNorm(1));
  }
  Json json = {
      {"kind", kExternalKind}, {"model", request.model.value()}, {"parameters", plan.parameters}};
  json.update(to_json(stage.budget));
  json["privacy_unit"] = plan.declarations.privacy_unit;
  json["size_source"] = "declared";
  json["max_rows_source"] = max_rows_source(plan.declarations, request);
  json["stages"][stage.label] = to_json(stage.budget);
  json.update(recipe_json(recipe, request.delta));
  for (const char* callers : {"optimizer", "learning_rate", "momentum", "schedule", "average"}) {
    json.erase(callers);
  }
  return json;
}

Json preview_of(const Plan& plan, const Costing& costing) {
  const Tuning& tuning = plan.request.tuning;
  // Stand-ins fill the recipe's keys. All that depends on them is blanked below.
  const bool noisy = !ledger::total_of(costing.stages).epsilon.is_infinite();
  const Sampling sampling = costing.sampling.value_or(
      Sampling{SampleRate(1), 1, NoiseMultiplier(noisy ? 1 : 0), plan.neighbours()});
  Json json = request_json(plan, costing.stages);
  json.update(recipe_json(
      choose_recipe(tuning, plan.network, sampling, plan.size.value_or(1), plan.max_rows),
      plan.request.delta));
  const auto blank = [&json](std::initializer_list<const char*> keys) {
    for (const char* key : keys) json[key] = nullptr;
  };
  if (!plan.size) blank({"size", "expected_batch_size", "noise_std_mean"});
  if (!plan.size && !tuning.learning_rate) blank({"learning_rate"});
  if (!plan.size && noisy && clip_needs_size(tuning)) blank({"max_grad_norm", "noise_std_sum"});
  if (!costing.sampling) {
    blank({"sample_rate", "steps", "epochs", "noise_multiplier", "noise_std_sum", "approximation"});
  }
  for (const std::string& column : plan.encoding.unbounded()) {
    json["bought_bounds"][column] = {{"lower", nullptr}, {"upper", nullptr}, {"guess", nullptr}};
  }
  if (plan.request.holdout) json["holdout"].update(unknown_scores(plan.encoding));
  json["risk"] = accounting::to_json(trade_off(costing.stages));
  return json;
}

}  // namespace privet::train
