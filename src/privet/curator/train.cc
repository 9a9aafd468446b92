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

// Beside the ledger it is named for its entry, so runs of one request at once, as in
// cross-validation, never share one.
fs::path checkpoint_file(const data::Dataset& dataset, const TrainRequest& request,
                         std::int64_t entry) {
  return train::checkpoint_path(
      request.out.value_or(fmt::format("{}.{}", dataset.ledger.string(), entry)));
}

// Nothing unless the file is there and belongs to the entry.
std::optional<train::Checkpoint> checkpoint_of(const ledger::Entry& entry, const fs::path& file) {
  if (!entry.progress || !fs::exists(file)) return std::nullopt;
  train::Checkpoint found = train::read_checkpoint(file);
  if (found.entry_identity != entry.identity) return std::nullopt;
  return found;
}

// Of an entry that has its answer.
void remove_checkpoint(const data::Dataset& dataset, const TrainRequest& request,
                       std::int64_t number) {
  const fs::path file = checkpoint_file(dataset, request, number);
  if (!fs::exists(file)) return;
  const ledger::Entry entry = ledger::Ledger::open(dataset.ledger).by_number(number).value();
  try {
    if (checkpoint_of(entry, file)) fs::remove(file);
  } catch (const InputError&) {
    return;  // Another run has removed it meanwhile, or it is no checkpoint.
  }
}

void write_model(const fs::path& out, const Answer& answer) {
  try {
    write_file(out, answer.attachment);
  } catch (const Error& error) {
    throw Error(
        "{}. The model is safe in entry {} of the ledger: 'privet show' with that entry and any "
        "--out writes it at no further cost.",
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
    if (request.out && !request.spending.resume) {
      require_no_checkpoint(train::checkpoint_path(*request.out));
    }
    if (train::needs_same_source(plan)) settings.source_fingerprint = data::fingerprint(dataset);
    ThreadPool pool(request.resources.threads);
    data::require_public_size(dataset, pool);
    examples = train::Examples::labelled(dataset, plan.encoding, plan.filter, pool);
    train::require_memory(plan.network, plan.max_rows, request.resources);
  };
  job.draw = [&](ledger::Charge& charge) {
    settings.checkpoint_file = checkpoint_file(dataset, request, charge.entry().number);
    settings.resume_from = checkpoint_of(charge.entry(), settings.checkpoint_file);
    const auto [model, unmarked] =
        train::run(plan, costing, std::move(*examples), charge, settings);
    return Answer{parse_json(model.statement, "statement"), train::model_bytes(model), unmarked};
  };
  if (request.spending.dry_run) return spend(dataset, request.spending, job).json;

  if (request.out) {
    require_outputs(dataset, request);
    const fs::path left = train::checkpoint_path(*request.out);
    if (request.spending.resume && fs::exists(left)) {
      job.entry_identity = train::read_checkpoint(left).entry_identity;
    }
  }
  Answer answer = spend(dataset, request.spending, job);
  if (request.out) write_model(*request.out, answer);
  remove_checkpoint(dataset, request, answer.json.at("entry"));
  return std::move(answer.json);
}

}  // namespace privet::curator
