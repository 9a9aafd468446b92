// `audit model`, `audit scores`, `audit training`, `audit release` and `audit bound`.
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>

#include "privet/audit/answers.h"
#include "privet/audit/model.h"
#include "privet/audit/release.h"
#include "privet/audit/scores.h"
#include "privet/audit/training.h"
#include "privet/base/files.h"
#include "privet/base/interruption.h"
#include "privet/cli/audit_text.h"
#include "privet/cli/commands.h"
#include "privet/cli/outputs.h"
#include "privet/cli/progress.h"
#include "privet/cli/release_command.h"
#include "privet/cli/spending.h"
#include "privet/cli/training_flags.h"
#include "privet/formats/parquet_writer.h"
#include "privet/report/audit_page.h"

namespace privet::cli {
namespace {

namespace fs = std::filesystem;

// With a progress bar for each piece of work.
audit::Settings settings_from(const Options& options) {
  audit::Settings settings = audit::Settings::from(options);
  settings.progress = [bar = std::shared_ptr<ProgressBar>()](
                          std::string_view unit, std::int64_t done, std::int64_t total) mutable {
    stop_if_asked();
    if (!bar) bar = std::make_shared<ProgressBar>(std::string(unit));
    bar->update(done, total);
    if (done == total) bar.reset();
  };
  return settings;
}

ExitCode finish(Caller& caller, const std::optional<fs::path>& html, const Json& answer) {
  caller.answer(answer, answer.contains("verdict") ? audit_text : bound_text);
  if (html) write_file(*html, report::audit_page(answer));
  return answer.value("verdict", "") == "refuted" ? kRefuted : kDone;
}

ExitCode model_command(const Options& options, Caller& caller) {
  const auto request = audit::AttackRequest::from(options);
  const audit::Settings settings = settings_from(options);
  const train::Model model = caller.model();
  const data::Dataset members = caller.dataset("members");
  const data::Dataset non_members = caller.dataset("non-members");
  const auto html = output_file(options, "html", ".html", {&members, &non_members});
  const std::optional<fs::path> out = options.text("scores-out");
  if (out) {
    require_writable(*out);
    data::require_not_part_of(members, *out);
    data::require_not_part_of(non_members, *out);
    if (names_the_model(options, *out)) {
      throw InputError("--scores-out names the model itself; choose another file");
    }
  }
  const audit::Candidates candidates =
      audit::read_candidates(model, members, non_members, out.has_value(), settings);
  const audit::ModelAudit audit = audit::audit_model(model, candidates, request, settings);
  if (out) {
    const data::Table table = audit::exposure_table(candidates, audit);
    write_file(*out, out->extension() == ".parquet" ? formats::parquet_bytes(table)
                                                    : data::csv_text(table));
  }
  return finish(caller, html, to_json(audit));
}

ExitCode scores_command(const Options& options, Caller& caller) {
  const audit::Claim claim{options.budget().value_or(Budget{Decimal::infinity(), options.delta()})};
  const data::Dataset scores = caller.rows(audit::score_declarations());
  const auto html = output_file(options, "html", ".html", {&scores});
  return finish(caller, html,
                scores_answer(audit::audit_scores(audit::read_scores(scores), claim)));
}

ExitCode training_command(const Options& options, Caller& caller) {
  const auto canaries = audit::CanaryRequest::from(options);
  const audit::Settings settings = settings_from(options);
  const data::Dataset dataset = caller.dataset("dataset");
  const auto html = output_file(options, "html", ".html", {&dataset});
  const audit::TrainingRun run = audit::prepare_training(dataset, train::Request::from(options),
                                                         train::resources_from(options), settings);
  return finish(caller, html, to_json(audit::audit_training(run, canaries, settings)));
}

ExitCode release_command(const Options& options, Caller& caller) {
  const data::Dataset dataset = caller.dataset("dataset");
  const auto html = output_file(options, "html", ".html", {&dataset});
  return finish(caller, html,
                to_json(audit::audit_release(dataset, stats::Request::from(dataset, options),
                                             audit::trials_from(options), settings_from(options))));
}

ExitCode bound_command(const Options& options, Caller& caller) {
  return finish(caller, output_file(options, "html", ".html"), audit::bound_answer(options));
}

}  // namespace

Commands audit_commands() {
  const Flag dataset = {Flag::kArgument, "dataset", "", "The dataset file (TOML)"};
  const Flag seed = {Flag::kValue, "insecure-seed", "N", "Makes the audit repeatable"};
  const Flag threads = {Flag::kValue, "threads", "N", "At most this many (default: all cores)"};
  const Flag html = {Flag::kValue, "html", "FILE.html", "Also write a page; not for publication"};
  const Flags model = {
      {Flag::kArgument, "model", "", "A file that 'train' wrote"},
      {Flag::kRequired, "members", "DATASET", "What it was trained on"},
      {Flag::kRequired, "non-members", "DATASET", "The other part of a random split"},
      {Flag::kValue, "attack", "loss|lira|rmia", "Default: the strongest that takes two minutes"},
      {Flag::kValue, "references", "N", "How many reference models to train; an even number"},
      {Flag::kSwitch, "offline", "", "Judge a record only by the references that never saw it"},
      {Flag::kValue, "scores-out", "FILE", "Each record's score and exposure, as CSV or Parquet"}};
  const Flags scores = {{Flag::kArgument, "file", "",
                         "A table with 'score' (higher means member) and 'member' (0 or 1)"},
                        {Flag::kValue, "epsilon", "E", "The claim to test"},
                        {Flag::kValue, "delta", "D", "Of the claim and of the bound (default 0)"}};
  const Flags canaries = {
      {Flag::kValue, "attack", "white-box|black-box",
       "Canaries as gradients (default) or as inputs"},
      {Flag::kValue, "canaries", "N", "Default: up to 500,000 gradients or 2,000 inputs"}};
  const Flag trials = {Flag::kValue, "trials", "N", "Runs to judge by (default 10,000)"};
  const Flags bound = {
      {Flag::kRequired, "canaries", "M", "Each was put in by a fair coin"},
      {Flag::kRequired, "guesses", "R", "For how many the attacker guessed the coin"},
      {Flag::kRequired, "correct", "V", "How many guesses were right"},
      {Flag::kValue, "delta", "D", "Default 0"},
      {Flag::kValue, "method", "binomial|fdp", "fdp assumes a Gaussian trade-off curve"}};
  return {
      {"audit bound",
       "The epsilon that the guesses of one run prove",
       "privet audit bound --canaries 1000 --guesses 100 --correct 75 --delta 1e-5",
       {bound, {html}},
       bound_command},
      {"audit scores",
       "Judge the scores of a membership attack from any framework",
       "privet audit scores scores.csv --epsilon 3 --delta 1e-5",
       {scores, {html}},
       scores_command},
      {"audit release",
       "Run a release many times on worst-case neighbours; reads no data and spends nothing",
       "privet audit release visits.toml mean age --by sex --epsilon 1",
       {{dataset}, release_flags(), {trials, threads, seed, html}},
       release_command},
      {"audit training",
       "Plant canaries in one run of the trainer; spends nothing and saves no model",
       "privet audit training visits.toml --target result --model mlp:64 --epsilon 1 --delta 1e-5",
       {{dataset}, training_flags(), canaries, {seed, html}},
       training_command},
      {"audit model",
       "Try to tell a model's members from non-members; spends nothing",
       "privet audit model result.model --members train.toml --non-members test.toml",
       {model, {threads, seed, html}},
       model_command}};
}

}  // namespace privet::cli
