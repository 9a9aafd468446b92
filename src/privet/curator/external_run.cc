#include "privet/curator/external_run.h"

#include <utility>

#include "privet/curator/earlier_entry.h"
#include "privet/train/statement.h"

namespace privet::curator {
namespace {

[[noreturn]] void refuse_used_name(std::int64_t number) {
  throw InputError(
      "entry {} already has this name, and the ledger does not hold its weights. Nothing was "
      "charged. Pass resume=True to take the steps that it has left, or choose a new name to pay "
      "for a new run.",
      number);
}

}  // namespace

ExternalRun::ExternalRun(const data::Dataset& dataset, const Options& options)
    : plan_(train::ExternalPlan::from(dataset, options)), spending_(Spending::from(options)) {
  const auto ledger = ledger::Ledger::open(plan_.declarations.ledger);
  is_private_ = ledger.settings().is_private();
  if (spending_.insecure_seed && is_private_) {
    throw InputError(
        "insecure_seed would let anyone subtract the noise, and this ledger is private. It is for "
        "a ledger made with an infinite epsilon.");
  }
  const bool may_start = !spending_.resume || options.text("resume") == "auto";
  if (spending_.resume && may_start && !spending_.name) {
    throw InputError("resume=\"auto\" needs a name, which tells a restart from a new run");
  }
  const ledger::Request request{{}, json_text(plan_.details()), spending_.name, {}, {}};
  if (const auto earlier = earlier_entry(ledger, request, spending_.resume)) {
    take_up(*earlier);
  } else if (may_start) {
    spending_.resume = false;
    stage_ = plan_.cost(ledger.filter().terms());
    static_cast<void>(ledger.quote({stage_}));
  } else {
    throw InputError(
        "this ledger has no such run to resume. Nothing was charged. Give the name, the settings "
        "and the ledger of the interrupted run, or leave out resume to pay for a new one.");
  }
  // A dry run checks the rest: the name, the note, the unit and the neighbours.
  Spending rehearsal = spending_;
  rehearsal.dry_run = true;
  spend(plan_.declarations, rehearsal, job());
}

void ExternalRun::take_up(const ledger::Entry& entry) {
  if (entry.request.details != json_text(plan_.details())) {
    throw InputError(
        "entry {} has this name and is another request ({}). Nothing was charged. Resume a run "
        "with the settings and the trainable parameters that it began with, or choose a new name.",
        entry.number, entry.request.summary);
  }
  if (!spending_.resume) refuse_used_name(entry.number);
  if (entry.progress) {
    steps_used_before_ = entry.progress->steps_used;
    if (steps_used_before_ == entry.progress->steps_paid) {
      throw BudgetExceeded(
          "entry {} has used all its {} steps, so there is nothing to resume. Nothing was charged. "
          "Load its last checkpoint, or leave out resume and choose a new name to pay for more.",
          entry.number, steps_used_before_);
    }
  }
  stage_ = entry.stages.at(0);
  entry_ = entry;
}

Json ExternalRun::statement() const {
  Json json = Json::object();
  if (entry_) json["entry"] = entry_->number;
  json["private"] = is_private_;
  json.update(train::statement_of(plan_, stage_));
  return json;
}

Job ExternalRun::job() const {
  Job job;
  job.summary = fmt::format("{} model, trained in PyTorch", plan_.request.model.value());
  job.details = plan_.details();
  job.plan = [this](const ledger::Terms& /*terms*/) { return ledger::Stages{stage_}; };
  job.preview = [this] { return statement(); };
  job.read = [] {};
  job.draw = [this](ledger::Charge& charge) {
    if (!charge.entry().progress) {
      static_cast<void>(charge.open_stage(0));
      charge.save_plan("{}", 0);  // Nothing is bought: the stage's event is the whole plan.
    }
    return Answer{statement(), {}};
  };
  if (entry_) job.entry_identity = entry_->identity;
  return job;
}

void ExternalRun::pay(mechanisms::DpSgd& mechanism) {
  const Json answer = spend(plan_.declarations, spending_, job()).json;
  const std::int64_t number = answer.at("entry");
  if (answer.contains("replayed") && !spending_.resume) refuse_used_name(number);
  auto ledger = ledger::Ledger::open(plan_.declarations.ledger);
  // From here on a failure must not lead to a second charge.
  spending_.resume = true;
  entry_ = ledger.by_number(number).value();
  mechanism.pay(std::move(ledger.resume(number, spending_.insecure_seed).open_stage(0).at(0)));
  lease_.emplace(plan_.declarations.ledger, *entry_);
}

void ExternalRun::begin_step(mechanisms::DpSgd& mechanism) {
  if (!lease_) pay(mechanism);
  if (mechanism.steps_left() == 0) {
    throw BudgetExceeded("all the steps that entry {} paid for are used. Nothing more was charged.",
                         entry_.value().number);
  }
  lease_.value().take();
  mechanism.begin_step();
}

void ExternalRun::settle() {
  if (lease_) lease_->give_back();
}

}  // namespace privet::curator
