#include "privet/curator/train.h"

#include <utility>

#include "privet/base/files.h"
#include "privet/data/check.h"
#include "privet/train/memory.h"
#include "privet/train/statement.h"

namespace privet::curator {
namespace {

namespace fs = std::filesystem;

void require_outputs(const data::Dataset& dataset, const TrainRequest& request) {
  for (const fs::path& path : {*request.out, train::checkpoint_path(*request.out)}) {
    require_writable(path);
    data::require_not_part_of(dataset, path);
  }
  train::require_place_for_model(*request.out);
}

// A new run would be charged, and would then overwrite steps that were paid for.
void require_no_checkpoint(const fs::path& checkpoint) {
  if (!fs::exists(checkpoint)) return;
  throw InputError(
      "an unfinished run left '{}'. Nothing was charged. Add --resume to finish that run at no "
      "further cost; or, to pay for a new one, delete the file or choose another --out.",
      checkpoint.string());
}

// Whether the checkpoint belongs to the entry, and so is of no more use once that is answered.
bool is_spent(const fs::path& checkpoint, const data::Dataset& dataset, const Json& answer) {
  if (!fs::exists(checkpoint)) return false;
  const auto entry = ledger::Ledger::open(dataset.ledger).by_number(answer.at("entry"));
  try {
    return train::read_checkpoint(checkpoint).entry_identity == entry.value().identity;
  } catch (const InputError&) {
    return false;  // Another run has removed it meanwhile, or it is no checkpoint.
  }
}

// Named for its entry, so runs of one request at once, as in cross-validation, never share one.
void checkpoint_beside_ledger(const data::Dataset& dataset, const ledger::Entry& entry,
                              train::RunSettings& settings) {
  settings.checkpoint_file =
      train::checkpoint_path(fmt::format("{}.{}", dataset.ledger.string(), entry.number));
  if (!entry.progress || !fs::exists(settings.checkpoint_file)) return;
  train::Checkpoint found = train::read_checkpoint(settings.checkpoint_file);
  if (found.entry_identity == entry.identity) settings.resume_from = std::move(found);
}

void write_model(const fs::path& out, const Answer& answer) {
  try {
    write_file(out, answer.attachment);
  } catch (const Error& error) {
    throw Error(
        "{}. The model is safe in entry {} of the ledger: run the same command with --resume, and "
        "any --out, to write it at no further cost.",
        error.what(), json_text(answer.json.at("entry")));
  }
}

}  // namespace

TrainRequest TrainRequest::from(const Options& options) {
  return {.training = train::Request::from(options),
          .spending = Spending::from(options),
          .out = options.text("out"),
          .resources = train::resources_from(options),
          .checkpoint_steps = options.integer("checkpoint-steps", 1, train::kMaxSteps)};
}

Json train_model(const data::Dataset& dataset, const TrainRequest& request,
                 const train::Watcher& watcher) {
  const train::Plan plan = train::make_plan(dataset, request.training);
  train::RunSettings settings;
  settings.resources = request.resources;
  settings.checkpoint_steps = request.checkpoint_steps;
  settings.watcher = watcher;
  train::Costing costing;
  std::optional<train::Examples> examples;

  Job job;
  job.summary = fmt::format("{} model of {}", plan.model_name(), plan.encoding.target.column);
  job.details = train::details_of(plan, dataset);
  job.plan = [&](const ledger::Terms& terms) {
    costing = train::cost(plan, terms);
    return costing.stages;
  };
  job.preview = [&] { return train::preview_of(plan, costing); };
  job.read = [&] {
    if (!request.spending.resume) require_no_checkpoint(settings.checkpoint_file);
    if (train::needs_same_source(plan)) settings.source_fingerprint = data::fingerprint(dataset);
    ThreadPool pool(request.resources.threads);
    data::require_public_size(dataset, pool);
    examples = train::Examples::labelled(dataset, plan.encoding, plan.filter, pool);
    train::require_memory(plan.network, plan.max_rows, request.resources);
  };
  job.draw = [&](ledger::Charge& charge) {
    if (!request.out) checkpoint_beside_ledger(dataset, charge.entry(), settings);
    const auto [model, unmarked] =
        train::run(plan, costing, std::move(*examples), charge, settings);
    return Answer{parse_json(model.statement, "statement"), train::model_bytes(model), unmarked};
  };
  if (request.spending.dry_run) return spend(dataset, request.spending, job).json;

  if (!request.out) {
    Json answer = spend(dataset, request.spending, job).json;
    fs::remove(settings.checkpoint_file);
    return answer;
  }

  require_outputs(dataset, request);
  const fs::path& checkpoint = settings.checkpoint_file = train::checkpoint_path(*request.out);
  if (request.spending.resume && fs::exists(checkpoint)) {
    settings.resume_from = train::read_checkpoint(checkpoint);
    job.entry_identity = settings.resume_from->entry_identity;
  }
  Answer answer = spend(dataset, request.spending, job);
  write_model(*request.out, answer);
  if (is_spent(checkpoint, dataset, answer.json)) fs::remove(checkpoint);
  return std::move(answer.json);
}

}  // namespace privet::curator
