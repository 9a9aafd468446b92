// `train`, `evaluate`, `predict` and `export`.
#include <filesystem>
#include <fstream>
#include <utility>

#include "privet/base/files.h"
#include "privet/cli/commands.h"
#include "privet/cli/outputs.h"
#include "privet/cli/progress.h"
#include "privet/cli/spending.h"
#include "privet/cli/training_flags.h"
#include "privet/cli/training_text.h"
#include "privet/curator/evaluate.h"
#include "privet/curator/predict.h"
#include "privet/curator/train.h"

namespace privet::cli {
namespace {

namespace fs = std::filesystem;

ExitCode train_command(const Options& options, Caller& caller) {
  const auto request = curator::TrainRequest::from(options);
  if (!request.out && !request.spending.dry_run && !caller.holds_models()) {
    throw InputError("--out must name the file for the model");
  }
  ProgressBar bar("steps");
  train::Watcher watcher;
  watcher.proceed = [&](std::int64_t done, std::int64_t total) {
    bar.update(done, total);
    return !caller.wants_checkpoint();
  };
  watcher.tell = [&](const std::string& message) {
    bar.clear();
    caller.tell(message);
  };
  const Json answer = curator::train_model(caller.dataset("dataset"), request, watcher);
  bar.clear();
  caller.answer(answer, training_text);
  return kDone;
}

// A model does not know where datasets and ledgers are, so only an earlier output is replaced.
void require_output(const fs::path& output, const char* kind, bool (*is_of_kind)(const fs::path&)) {
  require_writable(output);
  if (fs::exists(output) && !fs::is_empty(output) && !is_of_kind(output)) {
    throw InputError("'{}' exists and is not {}, so it is left alone; name another file",
                     output.string(), kind);
  }
}

bool holds_predictions(const fs::path& path) {
  std::string header;
  std::getline(std::ifstream(path), header);
  return header == "prediction" || header.starts_with("prediction,probability_") ||
         header.starts_with("prediction,\"probability_");
}

ExitCode evaluate_command(const Options& options, Caller& caller) {
  const auto request = curator::EvaluateRequest::from(options);
  const train::Model model = caller.model();
  caller.answer(curator::evaluate(model, caller.dataset("dataset"), request), scores_text);
  return kDone;
}

// Ctrl-C must not just end the process, which would leave a hidden draft of exact predictions.
void write_predictions(const std::string& out, const curator::Predictions& predictions,
                       Caller& caller) {
  const auto heed_stop = [&] {
    if (caller.wants_checkpoint()) throw Error("stopped; nothing was written to '{}'", out);
  };
  heed_stop();
  write_file_in_parts(out, [&](Append append) {
    predictions.write_csv([&](std::string_view text) {
      heed_stop();
      append(text);
    });
  });
}

ExitCode predict_command(const Options& options, Caller& caller) {
  const train::Model model = caller.model();
  const data::Dataset rows = caller.rows(model.encoding.declarations);
  const auto out = options.text("out");
  if (out) {
    require_output(*out, "a file of predictions", holds_predictions);
    data::require_not_part_of(rows, *out);
  }
  const curator::Predictions predictions(model, rows);
  Json answer = {{"private", false}, {"publishable", false}};
  if (out) {
    write_predictions(*out, predictions, caller);
  } else if (options.has("json")) {
    for (const data::TableColumn& column : predictions.table()) {
      std::visit([&](const auto& cells) { answer[column.name] = cells; }, column.values);
    }
  } else {
    predictions.write_csv([&](std::string_view text) {
      caller.answer(answer, [&](const Json&) { return std::string(text); });
    });
  }
  if (options.has("json")) caller.answer(answer, {});
  caller.tell("NOT FOR PUBLICATION: each prediction is an exact function of its row.");
  return kDone;
}

ExitCode export_command(const Options& options, Caller& caller) {
  const train::Model model = caller.model();
  const std::string out = options.text("onnx").value();
  require_output(out, "another .onnx file",
                 [](const fs::path& path) { return path.extension() == ".onnx"; });
  if (names_the_model(options, out)) {
    throw InputError("'{}' is the model itself; name another file", out);
  }
  write_file(out, train::onnx_bytes(model));
  Json answer = {{"onnx", out}, {"private", parse_json(model.statement, "statement")["private"]}};
  answer.update(train::to_json(model.encoding));
  caller.answer(answer, [&](const Json&) {
    return "Wrote the model. Its metadata 'encoding' says how columns become its inputs.\n";
  });
  return kDone;
}

}  // namespace

Commands training_commands() {
  const Flag model = {Flag::kArgument, "model", "", "A file that 'train' wrote"};
  const Flags run = {
      {Flag::kValue, "out", "FILE", "Where the model goes (safetensors)"},
      {Flag::kValue, "checkpoint-steps", "N", "Steps between checkpoints (default: some seconds)"}};
  const Flags scoring = {
      {Flag::kRepeated, "where", "CONDITION", "Score only rows such as 'age >= 18'"},
      {Flag::kValue, "epsilon", "E", "Pay for noisy scores that may be published"},
      {Flag::kValue, "delta", "D", "The most delta to use; scores need none"}};
  const Flags predicting = {
      model,
      {Flag::kArgument, "file", "",
       "A table, an array or a dataset file; the target may be absent"},
      {Flag::kValue, "out", "FILE", "Write the CSV here, not to standard output"}};
  return {{"train",
           "Train a model with DP-SGD",
           "privet train visits.toml --target result --out result.model --epsilon 1 --delta 1e-6",
           {dataset_flags(), training_flags(), run, spending_flags()},
           train_command},
          {"evaluate",
           "Score a model: exactly, or with noise for publication",
           "privet evaluate result.model test-visits.toml",
           {{model}, dataset_flags(), scoring, spending_flags()},
           evaluate_command},
          {"predict",
           "Print a model's predictions as CSV",
           "privet predict result.model new-visits.csv",
           {predicting},
           predict_command},
          {"export",
           "Convert a model to ONNX",
           "privet export result.model --onnx result.onnx",
           {{model, {Flag::kRequired, "onnx", "FILE", "Where the ONNX model goes"}}},
           export_command}};
}

}  // namespace privet::cli
