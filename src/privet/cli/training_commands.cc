// `train`, `evaluate`, `predict` and `export`.
#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <utility>

#include "privet/base/files.h"
#include "privet/cli/commands.h"
#include "privet/cli/progress.h"
#include "privet/cli/spending.h"
#include "privet/cli/training_flags.h"
#include "privet/cli/training_text.h"
#include "privet/curator/evaluate.h"
#include "privet/curator/predict.h"
#include "privet/curator/train.h"
#include "privet/formats/open.h"

namespace privet::cli {
namespace {

namespace fs = std::filesystem;

std::atomic<bool> stop_asked = false;

// The first signal asks for a checkpoint, and a second one ends the process as usual.
void stop_at_next_step_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop_asked = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
}

ExitCode train_command(const Options& options) {
  const auto request = curator::TrainRequest::from(options);
  ProgressBar bar("steps");
  bool stepping = false;
  train::Watcher watcher;
  watcher.proceed = [&](std::int64_t done, std::int64_t total) {
    if (!std::exchange(stepping, true)) stop_at_next_step_on_signals();
    bar.update(done, total);
    return !stop_asked.exchange(false);
  };
  watcher.tell = [&](const std::string& message) {
    bar.clear();
    print_message(message);
  };
  const Json answer = curator::train_model(open_dataset(options), request, watcher);
  bar.clear();
  print_answer(options, answer, training_text);
  return kDone;
}

fs::path model_path(const Options& options) { return options.text("model").value(); }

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

ExitCode evaluate_command(const Options& options) {
  const auto request = curator::EvaluateRequest::from(options);
  const train::Model model = train::read_model(model_path(options));
  print_answer(options, curator::evaluate(model, open_dataset(options), request), scores_text);
  return kDone;
}

void append_columns(const data::Table& part, Json& answer) {
  for (const data::TableColumn& column : part) {
    Json& values = answer[column.name];
    if (values.is_null()) values = Json::array();
    std::visit([&](const auto& cells) { std::ranges::copy(cells, std::back_inserter(values)); },
               column.values);
  }
}

// A label may hold a line break, so the header does not always end at the first one.
std::size_t header_size(const data::Table& table) {
  data::Table names;
  for (const data::TableColumn& column : table) names.push_back({column.name, {}});
  return data::csv_text(names).size();
}

ExitCode predict_command(const Options& options) {
  const train::Model model = train::read_model(model_path(options));
  const data::Dataset rows =
      formats::open_rows(model.encoding.declarations, options.text("file").value());
  const auto out = options.text("out");
  if (out) {
    require_output(*out, "a file of predictions", holds_predictions);
    data::require_not_part_of(rows, *out);
  }
  Json answer = {{"private", false}, {"publishable", false}};
  std::string csv;
  bool first = true;
  curator::predict(model, rows, [&](const data::Table& part) {
    if (!out && options.has("json")) return append_columns(part, answer);
    const std::string text = data::csv_text(part);
    csv.append(text, std::exchange(first, false) ? 0 : header_size(part));
    if (!out) print_answer(options, answer, [&](const Json&) { return std::exchange(csv, {}); });
  });
  if (out) write_file(*out, csv);
  if (options.has("json")) print_answer(options, answer, {});
  print_message("NOT FOR PUBLICATION: each prediction is an exact function of its row.");
  return kDone;
}

ExitCode export_command(const Options& options) {
  const train::Model model = train::read_model(model_path(options));
  const std::string out = options.text("onnx").value();
  require_output(out, "another .onnx file",
                 [](const fs::path& path) { return path.extension() == ".onnx"; });
  if (fs::exists(out) && fs::equivalent(out, model_path(options))) {
    throw InputError("'{}' is the model itself; name another file", out);
  }
  write_file(out, train::onnx_bytes(model));
  Json answer = {{"onnx", out}, {"private", parse_json(model.statement, "statement")["private"]}};
  answer.update(train::to_json(model.encoding));
  print_answer(options, answer, [&](const Json&) {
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
