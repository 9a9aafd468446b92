#include "privet/cli/audit_text.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "privet/cli/table.h"
#include "privet/report/wording.h"

namespace privet::cli {
namespace {

using report::lower_bound_shown;
using report::plain;

std::string percent(const Json& share) {
  return fmt::format("{:.2f}%", 100 * number_from_json(share));
}

std::string auc_text(const Json& attack) {
  return fmt::format("AUC {:.3f} ({:.3f} to {:.3f})", number_from_json(attack["auc"]),
                     number_from_json(attack["auc_interval"][0]),
                     number_from_json(attack["auc_interval"][1]));
}

std::string attack_text(const Json& answer) {
  std::string text = answer.value("attack", "scores from the file");
  if (answer.value("references", 0) > 0) {
    text += fmt::format(", {}, with {} reference models", answer["offline"] ? "offline" : "online",
                        plain(answer["references"]));
  }
  return text;
}

std::string proof_text(const Json& answer) {
  const Json& bound = answer["bound"];
  if (bound["guesses"] == 0 || answer.contains("groups_differ_in")) return "nothing";
  return fmt::format("epsilon {} or more, at 95%: {} of {} guesses were right",
                     lower_bound_shown(answer["epsilon_lower"]), plain(bound["correct"]),
                     plain(bound["guesses"]));
}

std::string summary_text(const Json& answer) {
  std::vector<Row> rows = {
      {"claimed", answer["epsilon"] == "inf"
                      ? "nothing"
                      : fmt::format("epsilon {} at delta {}", plain(answer["epsilon"]),
                                    plain(answer["delta"]))},
      {"proved", proof_text(answer)}};
  if (answer.contains("gaussian")) {
    rows.push_back({"estimated", fmt::format("epsilon {} or more. {}",
                                             lower_bound_shown(answer["gaussian"]["epsilon"]),
                                             plain(answer["gaussian"]["caveat"]))});
  }
  if (answer.contains("neighbours")) {
    rows.push_back({"unit", fmt::format("{}, {} neighbours", plain(answer["privacy_unit"]),
                                        plain(answer["neighbours"]))});
  }
  rows.push_back({"attack", attack_text(answer)});
  if (answer.contains("tables")) rows.push_back({"tables", plain(answer["tables"])});
  rows.push_back({"result", fmt::format("{} on {} members and {} non-members", auc_text(answer),
                                        plain(answer["members"]), plain(answer["non_members"]))});
  if (answer.contains("control")) {
    const Json& control = answer["control"];
    rows.push_back(
        {"control", fmt::format("without privacy, the {} attack has {} and proves epsilon {}",
                                plain(control["attack"]), auc_text(control),
                                lower_bound_shown(control["epsilon_lower"]))});
  }
  if (answer.contains("groups_differ_in")) {
    rows.push_back(
        {"split", "not random: the groups differ in " + plain(answer["groups_differ_in"])});
  }
  return table_text(rows);
}

std::string rates_text(const Json& answer) {
  const bool limited = answer.contains("max_tpr");
  std::vector<Row> rows = {{"non-members accused", "members found", "95% interval"}};
  if (limited) rows.back().emplace_back("the claim allows");
  for (const auto& [rate, found] : answer["tpr"].items()) {
    const Json& interval = answer["tpr_interval"][rate];
    rows.push_back({fmt::format("{:g}%", 100 * std::stod(rate)), percent(found),
                    percent(interval[0]) + " to " + percent(interval[1])});
    if (limited) rows.back().push_back(percent(answer["max_tpr"][rate]));
  }
  return table_text(rows);
}

std::string assumptions_text(const Json& answer) {
  std::string text;
  for (const Json& assumption : answer["assumptions"]) text += "- " + plain(assumption) + "\n";
  return text;
}

}  // namespace

std::string audit_text(const Json& answer) {
  return fmt::format("Verdict: {}. {}\n\n{}\n{}\n{}\nNot for publication.\n",
                     plain(answer["verdict"]), plain(answer["reason"]), summary_text(answer),
                     rates_text(answer), assumptions_text(answer));
}

std::string bound_text(const Json& answer) {
  return fmt::format("Epsilon is {} or more at delta {}, with 95% confidence.\n\n{}",
                     lower_bound_shown(answer["epsilon_lower"]), plain(answer["delta"]),
                     assumptions_text(answer));
}

}  // namespace privet::cli
