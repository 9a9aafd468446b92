#include "privet/audit/training.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "privet/audit/attacks.h"
#include "privet/audit/gradient_canaries.h"
#include "privet/audit/references.h"
#include "privet/train/decisions.h"

namespace privet::audit {
namespace {

constexpr std::int64_t kMaxCanaries = 10'000'000;
constexpr std::size_t kGradientCanaries = 500'000;  // More add little to the bound.
constexpr std::size_t kInputCanaries = 2000;        // More would crowd each other out.

std::size_t canary_count(const CanaryRequest& request, std::size_t usual, std::size_t room,
                         std::string_view what_limits) {
  if (request.canaries > room) {
    throw InputError("--canaries can be at most {} here: {}", room, what_limits);
  }
  return request.canaries.value_or(std::min(usual, room));
}

// Real gradients blur the canaries, and the guarantee is for every dataset, so the run keeps only
// so many units that, even if all pull one way, they move a typical parameter a tenth as far as
// the noise does.
train::Examples background_of(const TrainingRun& run, random::BitSource& bits) {
  const train::Sampling& sampling = run.model.recipe.sampling;
  const double in_a_batch = 0.1 * sampling.noise_multiplier.value() *
                            std::sqrt(static_cast<double>(run.model.network.parameter_count()) /
                                      static_cast<double>(sampling.steps));
  std::vector<std::uint32_t> units = shuffled_units(run.examples.units(), bits);
  const double kept = std::floor(in_a_batch / sampling.sample_rate.value()) + 1;
  units.resize(static_cast<std::size_t>(std::min(kept, static_cast<double>(units.size()))));
  return run.examples.subset(units);
}

Findings white_box(const TrainingRun& run, const CanaryRequest& request, const Settings& settings,
                   const TrainerUnderAudit& trainer, random::BitSource& bits) {
  const train::Model& model = run.model;
  const std::size_t parameters = model.network.parameter_count();
  GradientCanaries canaries(
      canary_count(request, kGradientCanaries, parameters, "one for each parameter of the model"),
      parameters, model.recipe, bits);
  const train::Examples background = background_of(run, bits);
  trainer({model.network, background, model.recipe, run.resources, settings.next_seed(bits),
           canaries.probe(), settings.counter("steps", model.recipe.sampling.steps)});
  return assess(canaries.scorings(), canaries.members(), run.claim, bits);
}

struct InputCanaries {
  train::Examples canaries;
  std::vector<bool> members;
  train::Examples training;  // The other units, and what the coins made of the canaries.
};

// A wrong target cannot be learnt from other records, so a model that predicts it has seen it.
void mislabel(train::Examples& examples, const train::Encoding& encoding, random::BitSource& bits) {
  const std::size_t classes = encoding.outputs();
  const data::Bounds range = encoding.target.range;
  for (std::size_t row = 0; row < examples.rows(); ++row) {
    const float target = examples.target(row);
    if (encoding.task() == nn::Task::kRegression) {
      const bool low = target < std::midpoint(range.lower, range.upper);
      examples.set_target(row, static_cast<float>(low ? range.upper : range.lower));
    } else {
      const std::size_t wrong = static_cast<std::size_t>(target) + 1 + bits.below(classes - 1);
      examples.set_target(row, static_cast<float>(wrong % classes));
    }
  }
}

// By its coin a canary is present or absent; under replace-one, it has the wrong or the true
// target.
InputCanaries plant(const TrainingRun& run, std::size_t count, random::BitSource& bits) {
  std::vector<std::uint32_t> plain = shuffled_units(run.examples.units(), bits);
  const std::vector chosen(plain.end() - static_cast<std::ptrdiff_t>(count), plain.end());
  plain.resize(plain.size() - count);
  train::Examples canaries = run.examples.subset(chosen);
  mislabel(canaries, run.model.encoding, bits);
  std::vector<bool> members;
  std::vector<std::uint32_t> present;
  for (std::uint32_t i = 0; i < count; ++i) {
    members.push_back(bits.below(2) == 1);
    if (members[i]) {
      present.push_back(i);
    } else if (run.model.recipe.sampling.neighbours == Neighbours::kReplaceOne) {
      plain.push_back(chosen[i]);
    }
  }
  train::Examples training = run.examples.subset(plain);
  training.append(canaries.subset(present));
  return {std::move(canaries), std::move(members), std::move(training)};
}

Findings black_box(const TrainingRun& run, const InputCanaries& planted, std::string_view unit,
                   const Settings& settings, const TrainerUnderAudit& trainer,
                   random::BitSource& bits) {
  train::Model model = run.model;
  model.parameters = trainer({model.network,
                              planted.training,
                              model.recipe,
                              run.resources,
                              settings.next_seed(bits),
                              {},
                              settings.counter(unit, model.recipe.sampling.steps)});
  ThreadPool pool(run.resources.threads);
  const std::vector<double> scores = loss_scores(train::unit_losses(model, planted.canaries, pool));
  return assess({&scores, 1}, planted.members, run.claim, bits);
}

}  // namespace

CanaryRequest CanaryRequest::from(const Options& options) {
  const std::string access = options.text("attack").value_or("white-box");
  if (access != "white-box" && access != "black-box") {
    throw InputError("--attack must be white-box or black-box, not '{}'", access);
  }
  return {access == "white-box" ? Access::kWhiteBox : Access::kBlackBox,
          options.integer("canaries", 1, kMaxCanaries)};
}

TrainingRun prepare_training(const data::Dataset& dataset, const train::Request& request,
                             const train::Resources& resources, const Settings& settings) {
  const train::Plan plan = train::make_plan(dataset, request);
  const train::Costing costing = train::cost(plan, {});
  ThreadPool pool(resources.threads);
  auto examples = train::Examples::labelled(dataset, plan.encoding, plan.filter, pool);
  ledger::Charge charge =
      charge_in_memory(costing.stages, plan.neighbours(), settings.insecure_seed);
  const train::Decisions decisions = train::decide(plan, costing, examples, {}, charge);
  train::Model model{train::with_bounds(plan.encoding, decisions.bounds, examples),
                     plan.network,
                     {},
                     decisions.recipe,
                     {}};
  if (request.holdout) {
    examples =
        train::split_holdout(examples, to_double(*request.holdout), decisions.holdout_key).training;
  }
  random::BitSource bits = charge.free_bits();
  examples.cap(model.recipe.max_rows, bits);
  return {std::move(model), std::move(examples), resources, {ledger::total_of(costing.stages)}};
}

TrainingAudit audit_training(const TrainingRun& run, const CanaryRequest& request,
                             const Settings& settings, const TrainerUnderAudit& trainer) {
  random::BitSource bits = settings.bits();
  const train::Model& model = run.model;
  TrainingAudit audit{
      request.access, model.recipe, model.encoding.declarations.privacy_unit, {}, {}};
  if (request.access == Access::kWhiteBox) {
    audit.findings = white_box(run, request, settings, trainer, bits);
    audit.findings.weigh_alone();
    return audit;
  }
  const InputCanaries planted = plant(
      run, canary_count(request, kInputCanaries, run.examples.units(), "one for each unit"), bits);
  audit.findings = black_box(run, planted, "steps", settings, trainer, bits);
  if (run.claim.is_made()) {
    TrainingRun control{model, planted.training, run.resources, {}};
    control.model.recipe = control_recipe(model.network, model.recipe, planted.training.units());
    audit.control = black_box(control, planted, "steps of the control", settings, rehearse, bits);
    audit.findings.weigh(*audit.control);
  }
  return audit;
}

}  // namespace privet::audit
