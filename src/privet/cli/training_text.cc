#include "privet/cli/training_text.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "privet/cli/table.h"
#include "privet/report/wording.h"

namespace privet::cli {
namespace {

// Null stands for a value that a dry run cannot know.
std::string shown(const Json& value) {
  if (value.is_null()) return "?";
  if (value.is_string()) return value;
  return value.is_number_integer() ? json_text(value) : fmt::format("{:.6g}", value.get<double>());
}

// `pattern` with the values of these keys in its places.
template <typename... Keys>
std::string filled(const Json& answer, const char* pattern, Keys... keys) {
  return fmt::format(fmt::runtime(pattern), shown(answer.at(keys))...);
}

std::string listed(const Json& texts, const char* separator) {
  return absl::StrJoin(texts.get<std::vector<std::string>>(), separator);
}

void add_where(const Json& answer, std::vector<Row>& rows) {
  if (!answer["where"].empty()) rows.push_back({"where", listed(answer["where"], " and ")});
}

void add_guarantee(const Json& answer, std::vector<Row>& rows) {
  rows.push_back({"privacy", filled(answer, "epsilon {}, delta {}; unit {}, {} neighbours",
                                    "epsilon", "delta", "privacy_unit", "neighbours")});
}

void add_scores(const Json& scores, const std::string& prefix, std::vector<Row>& rows) {
  for (const char* key : {"accuracy", "rmse"}) {
    if (!scores.contains(key)) continue;
    const std::string noise =
        scores.contains("low") ? filled(scores, " (with the noise, {} to {})", "low", "high") : "";
    rows.push_back({prefix + key, shown(scores[key]) + noise});
  }
  if (scores.contains("auc")) rows.push_back({prefix + "auc", shown(scores["auc"])});
}

void add_shares(const Json& stages, std::vector<Row>& rows) {
  if (stages.size() == 1) return;
  std::vector<std::string> shares;
  for (const auto& [label, budget] : stages.items()) {
    shares.push_back(label + " " + shown(budget["epsilon"]));
  }
  rows.push_back({"epsilon went to", absl::StrJoin(shares, ", ")});
}

void add_purchases(const Json& answer, std::vector<Row>& rows) {
  rows.push_back({"size", filled(answer, "{} ({})", "size", "size_source")});
  if (answer["privacy_unit"] != "row") {
    rows.push_back(
        {"rows a person", filled(answer, "at most {} ({})", "max_rows", "max_rows_source")});
  }
  if (!answer.contains("bought_bounds")) return;
  for (const auto& [column, bounds] : answer["bought_bounds"].items()) {
    const char* pattern = bounds["guess"] == true
                              ? "{} to {} (a guess: too few people; declare bounds instead)"
                              : "{} to {} (bought)";
    rows.push_back({"bounds of " + column, filled(bounds, pattern, "lower", "upper")});
  }
}

void add_recipe(const Json& answer, std::vector<Row>& rows) {
  rows.push_back({"steps", filled(answer, "{} ({} epochs)", "steps", "epochs")});
  rows.push_back({"batch", filled(answer, "{} on average (sample rate {})", "expected_batch_size",
                                  "sample_rate")});
  rows.push_back({"clip norm", shown(answer["max_grad_norm"])});
  rows.push_back({"noise", filled(answer, "multiplier {}: deviation {} on the sum, {} on the mean",
                                  "noise_multiplier", "noise_std_sum", "noise_std_mean")});
  if (answer.contains("optimizer")) {
    rows.push_back(
        {"optimizer", filled(answer, "{}, learning rate {} ({}), momentum {}, average {}",
                             "optimizer", "learning_rate", "schedule", "momentum", "average")});
  }
  if (answer["approximation"].is_number()) {
    rows.push_back(
        {"rule of thumb",
         filled(answer, "epsilon {} for the steps; no bound, never charged", "approximation")});
  }
}

void add_risk(const Json& risk, std::vector<Row>& rows) {
  rows.push_back(
      {"best attack", fmt::format("right at most {} of the time at even odds; finds at most {} "
                                  "of members at 1% false alarms",
                                  report::percent_at_most(risk["max_accuracy"]),
                                  report::percent_at_most(risk["max_tpr"]["0.01"]))});
}

std::string framed(const Json& answer, std::vector<Row> rows) {
  if (answer.contains("entry")) {
    const char* pattern = answer.contains("replayed") ? "{}, shown again at no cost" : "{}";
    rows.insert(rows.begin(), {"entry", filled(answer, pattern, "entry")});
  }
  std::string text = table_text(rows);
  if (answer.contains("dry_run")) {
    text += "\nDry run: nothing was read or charged.";
    text +=
        text.find('?') == std::string::npos ? "\n" : " A ? is known only once it is paid for.\n";
  }
  if (answer.contains("publishable")) {
    return text + "\nNOT FOR PUBLICATION: these are exact. Add --epsilon for scores to publish.\n";
  }
  return answer["private"] == true ? text : text + "\nNOT PRIVATE: no guarantee holds.\n";
}

}  // namespace

std::string training_text(const Json& answer) {
  std::vector<Row> rows;
  if (answer.contains("target")) {
    rows = {{"model", filled(answer, "{} for {}, {} parameters", "model", "target", "parameters")},
            {"features", listed(answer["features"], ", ")}};
    add_where(answer, rows);
  } else {
    rows = {{"model", filled(answer, "{} in PyTorch, {} parameters", "model", "parameters")}};
  }
  add_guarantee(answer, rows);
  add_shares(answer["stages"], rows);
  add_purchases(answer, rows);
  add_recipe(answer, rows);
  if (answer.contains("risk")) add_risk(answer["risk"], rows);
  if (answer.contains("holdout")) {
    rows.push_back({"holdout share", shown(answer["holdout"]["share"])});
    add_scores(answer["holdout"], "holdout ", rows);
  }
  return framed(answer, std::move(rows));
}

std::string scores_text(const Json& answer) {
  std::vector<Row> rows = {{"target", shown(answer["target"])}};
  add_where(answer, rows);
  if (answer.contains("rows")) rows.push_back({"rows", shown(answer["rows"])});
  if (answer.contains("epsilon")) add_guarantee(answer, rows);
  if (!answer.value("model_private", true)) {
    rows.push_back(
        {"", "only if the model, which is not private, was not trained on these people"});
  }
  add_scores(answer, "", rows);
  return framed(answer, std::move(rows));
}

}  // namespace privet::cli
