#include "privet/train/external_plan.h"

#include <limits>
#include <nlohmann/json.hpp>
#include <string>

#include "privet/train/defaults.h"
#include "privet/train/plan.h"

namespace privet::train {

ExternalPlan ExternalPlan::from(const data::Dataset& dataset, const Options& options) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  data::Dataset declared;
  declared.privacy_unit = dataset.privacy_unit;
  declared.neighbours = dataset.neighbours;
  declared.max_rows = dataset.max_rows;
  declared.ledger = std::filesystem::absolute(dataset.ledger);
  declared.public_size = options.integer("public-size", 1, kMost);
  if (!declared.public_size) declared.public_size = dataset.public_size;
  if (!declared.public_size) {
    throw InputError(
        "give public_size: a number of privacy units that may be published, such as a round "
        "figure. It sets the sample rate, so the real count must not stand in for it.");
  }
  const Request request = Request::without_columns(options);
  if (!request.tuning.steps && !request.tuning.epochs) {
    throw InputError("give epochs or steps: the whole run is paid for at its first step");
  }
  require_feasible(request.tuning, declared.public_size);
  return {declared, request,
          static_cast<std::size_t>(options.integer("parameters", 1, kMost).value())};
}

std::size_t ExternalPlan::max_rows() const { return max_rows_for(declarations, request); }

Json ExternalPlan::details() const {
  Json details = {
      {"kind", kExternalKind},         {"parameters", parameters},
      {"max_rows", max_rows()},        {"tuning", to_json(request.tuning)},
      {"delta", request.delta.text()}, {"declarations", data::declarations_json(declarations, {})}};
  if (request.epsilon) details["epsilon"] = request.epsilon->text();
  return details;
}

ledger::Stage ExternalPlan::cost(const ledger::Terms& terms) const {
  ledger::Stage stage{std::string(kTrainingStage),
                      {request.epsilon.value_or(Decimal::infinity()), request.delta},
                      {}};
  const Sampling sampling =
      choose_sampling(request.tuning, size(), declarations.neighbours, terms.allowance(stage));
  if (request.tuning.noise_multiplier > NoiseMultiplier(0)) {
    return priced_stage(kTrainingStage, sampling.events(), request.delta, terms);
  }
  stage.events = sampling.events();
  return stage;
}

}  // namespace privet::train
