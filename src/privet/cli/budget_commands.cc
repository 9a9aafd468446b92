// `init` and `budget`.
#include "privet/cli/commands.h"
#include "privet/cli/spending.h"
#include "privet/cli/table.h"
#include "privet/curator/budget.h"

namespace privet::cli {
namespace {

std::string amount(const Json& number) { return fmt::format("{}", number_from_json(number)); }
std::string text_at(const Json& record, const char* key) { return record.value(key, ""); }

std::string totals_text(const Json& budget) {
  std::vector<Row> rows = {{"", "epsilon", "delta"}};
  for (const char* key : {"total", "spent", "remaining"}) {
    rows.push_back({key, amount(budget[key]["epsilon"]), amount(budget[key]["delta"])});
  }
  std::string text =
      fmt::format("Ledger {}: unit {}, {} neighbours, {} composition\n\n{}",
                  text_at(budget, "ledger"), text_at(budget, "privacy_unit"),
                  text_at(budget, "neighbours"), text_at(budget, "composition"), table_text(rows));
  if (!budget["private"]) text += "\nNOT PRIVATE: this ledger has no limits.\n";
  if (budget.contains("max_per_request")) {
    text += fmt::format("\nNo request may pass epsilon {}.\n", amount(budget["max_per_request"]));
  }
  if (budget.contains("renyi")) {
    const Json& renyi = budget["renyi"];
    text += fmt::format(
        "\n{:.1f}% of this budget is used (Renyi order {:.4g}). The guarantee is the total.\n"
        "'spent' is the least total that would have allowed the entries so far.\n"
        "'remaining' is the largest single request that still fits; many small ones can add up\n"
        "to far more.\n",
        100 * number_from_json(renyi["used"]) / number_from_json(renyi["capacity"]),
        number_from_json(renyi["order"]));
  }
  return text;
}

std::string state_text(const Json& entry) {
  if (!entry["answered"]) return " (unfinished)";
  if (entry.value("steps_used", 0) == entry.value("steps_paid", 0)) return "";
  return fmt::format(" ({} of {} steps used)", entry.value("steps_used", 0),
                     entry.value("steps_paid", 0));
}

std::string history_text(const Json& entries) {
  if (entries.empty()) return "\nNothing has been spent.\n";
  std::vector<Row> rows = {{"entry", "when", "who", "epsilon", "delta", "what", "name", "note"}};
  for (const Json& entry : entries) {
    rows.push_back({json_text(entry["entry"]), text_at(entry, "when"), text_at(entry, "who"),
                    amount(entry["epsilon"]), amount(entry["delta"]),
                    text_at(entry, "what") + state_text(entry), text_at(entry, "name"),
                    text_at(entry, "note")});
  }
  return "\n" + table_text(rows);
}

ExitCode init(const Options& options, Caller& caller) {
  const auto request = curator::InitRequest::from(options);
  const Json budget = curator::init(caller.dataset("dataset"), request);
  for (const Json& warning : budget["warnings"]) {
    caller.tell("warning: " + warning.get<std::string>());
  }
  caller.answer(budget, totals_text);
  return kDone;
}

ExitCode budget(const Options& options, Caller& caller) {
  const data::Dataset dataset = caller.dataset("dataset");
  if (options.has("totals")) {
    caller.answer(curator::totals(dataset), totals_text);
  } else {
    caller.answer(curator::budget(dataset), [](const Json& answer) {
      return totals_text(answer) + history_text(answer["entries"]);
    });
  }
  return kDone;
}

}  // namespace

Commands budget_commands() {
  const Flags limits = {
      {Flag::kRequired, "epsilon", "E", "The whole budget; inf for public data"},
      {Flag::kValue, "delta", "D", "At most 1e-3 (default 0); training and unknown keys need one"},
      {Flag::kValue, "composition", "basic|renyi", "renyi answers more small requests"},
      {Flag::kValue, "max-per-request", "E", "Refuse any request above this epsilon"}};
  return {{"init",
           "Give a dataset its privacy budget",
           "privet init visits.toml --epsilon 3 --delta 1e-5",
           {dataset_flags(), limits},
           init},
          {"budget",
           "Show what is spent, what is left and the history",
           "privet budget visits.toml",
           {dataset_flags(), {{Flag::kSwitch, "totals", "", "Leave out the history"}}},
           budget}};
}

}  // namespace privet::cli
