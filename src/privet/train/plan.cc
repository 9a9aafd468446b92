#include "privet/train/plan.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "privet/train/defaults.h"
#include "privet/train/purchases.h"
#include "privet/train/scores.h"

namespace privet::train {
namespace {

// The cap bounds only the work: a person's gradient is clipped once however many rows they have,
// so a public default does no harm and nothing is spent on buying one.
constexpr std::int64_t kDefaultMaxRows = 16;

constexpr std::size_t kMaxStoredParameters = std::size_t{1} << 27;  // SQLite takes 1e9 bytes a row.

std::string model_of(const Request& request, const Encoding& encoding) {
  return request.model.value_or(encoding.task() == nn::Task::kRegression ? "linear" : "logistic");
}

// Of the epsilon; 0 for a stage that is not needed.
struct Shares {
  Decimal size;
  Decimal bounds;
  Decimal holdout;
};

Shares shares_of(const Plan& plan) {
  Shares shares;
  if (!plan.size) shares.size = Decimal("0.03");
  const Decimal columns(std::to_string(plan.encoding.unbounded().size()));
  shares.bounds = std::min(Decimal("0.05") * columns, Decimal("0.25"));
  if (plan.request.holdout) shares.holdout = Decimal("0.1");
  return shares;
}

// The stages around `training`, with their shares of `epsilon`.
ledger::Stages stages_around(ledger::Stage training, const Plan& plan, const Decimal& epsilon,
                             const ledger::Terms& terms) {
  const Shares shares = shares_of(plan);
  ledger::Stages stages;
  const auto add = [&](std::string_view label, const Decimal& share, const PureEvents& events_at) {
    if (!share.is_zero()) stages.push_back(pure_stage(label, share * epsilon, terms, events_at));
  };
  add(kSizeStage, shares.size, size_events);
  add(kBoundsStage, shares.bounds,
      [&](const Rational& own) { return bounds_events(plan.encoding, own); });
  stages.push_back(std::move(training));
  add(kHoldoutStage, shares.holdout,
      [&](const Rational& own) { return score_events(plan.encoding, own, plan.neighbours()); });
  return stages;
}

}  // namespace

std::size_t max_rows_for(const data::Dataset& dataset, const Request& request) {
  if (!dataset.has_people()) return 1;
  const std::int64_t asked = request.max_rows.value_or(dataset.max_rows.value_or(kDefaultMaxRows));
  return std::min(static_cast<std::size_t>(asked), kMaxUnitRows);
}

std::string Plan::model_name() const {
  const std::string name = model_of(request, encoding);
  return name.ends_with(".toml") ? "custom" : name;
}

std::int64_t Plan::training_share(std::int64_t units) const {
  const Rational share = 1 - request.holdout.value_or(0);
  return round_up(share * units).get_si();
}

Plan make_plan(const data::Dataset& dataset, const Request& request) {
  Encoding encoding = encode(dataset, request.target, request.features);
  nn::Network network(nn::parse_model(model_of(request, encoding), encoding.inputs, encoding.task(),
                                      encoding.outputs()));
  if (network.parameter_count() > kMaxStoredParameters) {
    throw InputError(
        "the model has {} parameters, and a ledger stores at most {}; choose a smaller one",
        network.parameter_count(), kMaxStoredParameters);
  }
  Plan plan{request,
            std::move(encoding),
            std::move(network),
            data::parse_filter(dataset, request.where),
            max_rows_for(dataset, request),
            {}};
  if (dataset.public_size && request.where.empty()) {
    plan.size = plan.training_share(*dataset.public_size);
  }
  const Tuning& tuning = request.tuning;
  require_feasible(tuning, plan.size);
  if (!plan.size && tuning.batch_size && tuning.noise_multiplier > NoiseMultiplier(0)) {
    throw InputError(
        "the cost of --noise-multiplier with --batch-size depends on the size, which is not "
        "known before the charge. Give --sample-rate in place of --batch-size, or --epsilon in "
        "place of the noise, or declare public_size and use no --where.");
  }
  return plan;
}

Json details_of(const Plan& plan, const data::Dataset& dataset) {
  const Request& request = plan.request;
  const std::vector<std::string> columns = columns_read(plan.encoding, plan.filter);
  Json details = {{"kind", "train"},
                  {"target", plan.encoding.target.column},
                  {"features", plan.encoding.feature_columns()},
                  {"where", plan.filter.texts()},
                  {"architecture", nn::to_json(plan.network.architecture())},
                  {"max_rows", plan.max_rows},
                  {"tuning", to_json(request.tuning)},
                  {"delta", request.delta.text()},
                  {"declarations", data::declarations_json(dataset, columns)}};
  if (request.epsilon) details["epsilon"] = request.epsilon->text();
  if (request.holdout) details["holdout"] = request.holdout->get_str();
  return details;
}

Costing cost(const Plan& plan, const ledger::Terms& terms) {
  const Request& request = plan.request;
  const Shares shares = shares_of(plan);
  const Decimal rest = Decimal("1") - shares.size - shares.bounds - shares.holdout;
  ledger::Stage training{std::string(kTrainingStage),
                         {rest * request.epsilon.value_or(Decimal::infinity()), request.delta},
                         {}};
  const accounting::Allowance allowance = terms.allowance(training);
  Costing costing;
  if (plan.size || !sampling_needs_size(request.tuning)) {
    costing.sampling =
        choose_sampling(request.tuning, plan.network, plan.size, plan.neighbours(), allowance);
    training.events = costing.sampling->events();
  } else {
    require_some_noise_fits(allowance);
  }
  if (request.tuning.noise_multiplier > NoiseMultiplier(0)) {
    training = priced_stage(kTrainingStage, training.events.value(), request.delta, terms);
  }
  // Enough noise makes training free at its delta, but the other stages still need an epsilon.
  const Decimal base = request.epsilon.value_or(std::max(training.budget.epsilon, Decimal("1e-9")));
  costing.stages = stages_around(std::move(training), plan, base, terms);
  return costing;
}

}  // namespace privet::train
