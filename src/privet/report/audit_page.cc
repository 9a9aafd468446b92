#include "privet/report/audit_page.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "privet/report/page.h"
#include "privet/report/wording.h"

namespace privet::report {
namespace {

using Numbers = std::vector<double>;

std::string at_least(const Json& epsilon) { return exact(lower_bound_shown(epsilon)) + " or more"; }

std::string auc_text(const Json& attack) {
  return fmt::format("{:.3f} ({:.3f} to {:.3f})", attack["auc"].get<double>(),
                     attack["auc_interval"][0].get<double>(),
                     attack["auc_interval"][1].get<double>());
}

// A curve is straight between its corners, and so bent on log axes: it is traced point by point.
Series traced(std::string label, const Json& curve, double least_rate, Stroke stroke) {
  constexpr double kPoints = 300;
  const Numbers rates = curve["fpr"];
  const Numbers found = curve["tpr"];
  Series series{std::move(label), {}, stroke};
  for (int point = 0; point <= kPoints; ++point) {
    const double rate = std::max(rates.front(), std::pow(least_rate, 1 - point / kPoints));
    const auto next = std::ranges::upper_bound(rates, rate) - rates.begin();
    series.points.push_back(
        {rate, next == std::ssize(rates)
                   ? found.back()
                   : std::lerp(found[next - 1], found[next],
                               (rate - rates[next - 1]) / (rates[next] - rates[next - 1]))});
  }
  return series;
}

Chart roc_chart(const Json& audit) {
  const auto finest = [](const Json& attack) { return 1 / attack["non_members"].get<double>(); };
  const double least = std::min(0.1, std::pow(10, std::floor(std::log10(finest(audit)))));
  Chart chart{"Members found against false alarms",
              {"non-members wrongly flagged (false-positive rate)", true, least, 1, percent},
              {"members found (true-positive rate)", true, least, 1, percent},
              {traced("the attack", audit["roc"], finest(audit), Stroke::kSolid)}};
  if (audit.contains("allowed")) {
    chart.series.push_back(
        traced("the most that the claim allows", audit["allowed"], least, Stroke::kDashed));
  }
  if (audit.contains("control")) {
    const Json& control = audit["control"];
    chart.series.push_back(traced("the control, trained without privacy", control["roc"],
                                  finest(control), Stroke::kSolid));
  }
  chart.series.push_back({"guessing", {{least, least}, {1, 1}}, Stroke::kGuide});
  return chart;
}

Chart scores_chart(const Json& histogram) {
  const Numbers edges = histogram["edges"];
  const auto steps = [&](std::string label, const Numbers& counts) {
    const double total = std::reduce(counts.begin(), counts.end());
    Series series{std::move(label), {}, Stroke::kFilled};
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
      series.points.push_back({edges[bin], counts[bin] / total});
      series.points.push_back({edges[bin + 1], counts[bin] / total});
    }
    return series;
  };
  return {"The scores of members and non-members",
          {"score (higher means member)", false, edges.front(), edges.back()},
          {"share of the group", false, 0, {}, percent},
          {steps("members", histogram["members"]), steps("non-members", histogram["non_members"])}};
}

Markup rates_table(const Json& audit) {
  const bool limited = audit.contains("max_tpr");
  std::vector<Cells> rows = {{"false alarms", "members found", "95% interval"}};
  if (limited) rows[0].emplace_back("the claim allows");
  for (const auto& [rate, found] : audit["tpr"].items()) {
    const Json& interval = audit["tpr_interval"][rate];
    rows.push_back({percent(std::stod(rate)), Markup::of("<b>{}</b>", percent(found)),
                    percent(interval[0]) + " to " + percent(interval[1])});
    if (limited) rows.back().emplace_back(percent_at_most(audit["max_tpr"][rate]));
  }
  return table("tnnn", rows);
}

std::string tally_text(const Json& tally) {
  return fmt::format("{} right of {}, among {} candidates", exact(tally["correct"]),
                     exact(tally["guesses"]), exact(tally["canaries"]));
}

Markup method_facts(const Json& audit) {
  std::string attack = audit.value("attack", "scores from a file");
  if (audit.value("references", 0) > 0) {
    attack += fmt::format(", {}, with {}", audit["offline"] == true ? "offline" : "online",
                          counted(audit["references"], "reference model"));
  }
  std::vector<Fact> items;
  if (audit.contains("summary")) items.push_back({"Release", capitalised(plain(audit["summary"]))});
  items.push_back({"Attack", attack});
  if (audit.contains("tables")) items.push_back({"Tables", plain(audit["tables"])});
  if (audit.contains("neighbours")) {
    items.push_back(
        {"Member", fmt::format("{} ({} neighbours)", unit_text(plain(audit["privacy_unit"])),
                               plain(audit["neighbours"]))});
  }
  items.push_back({"Scored", counted(audit["members"], "member") + " and " +
                                 counted(audit["non_members"], "non-member")});
  items.push_back({"AUC", auc_text(audit) + "; guessing gives 0.5"});
  items.push_back({"Guesses", tally_text(audit["bound"])});
  if (audit.contains("gaussian")) {
    const Json& gaussian = audit["gaussian"];
    items.push_back(
        {"If the curve is Gaussian",
         fmt::format("Epsilon {}. {}", at_least(gaussian["epsilon"]), plain(gaussian["caveat"]))});
  }
  if (audit.contains("control")) {
    const Json& control = audit["control"];
    items.push_back({"Control", fmt::format("Without privacy, the {} attack has an AUC of {} and "
                                            "proves epsilon {}",
                                            plain(control["attack"]), auc_text(control),
                                            at_least(control["epsilon_lower"]))});
  }
  if (audit.contains("groups_differ_in")) {
    items.push_back({"The groups differ in", plain(audit["groups_differ_in"])});
  }
  return facts(items);
}

Headline proved(const Json& audit) {
  return {"Epsilon proved", at_least(audit["epsilon_lower"]), "a lower bound, at 95% confidence"};
}

Markup findings_of(const Json& audit) {
  const bool claims = audit["epsilon"] != "inf";
  const std::string reason = plain(audit["reason"]);
  return headlines({{"Verdict", capitalised(plain(audit["verdict"])), "of this attack alone"},
                    proved(audit),
                    {"Epsilon claimed", claims ? exact(audit["epsilon"]) : "None",
                     claims ? "an upper bound, at delta " + exact(audit["delta"]) : ""}}) +
         (audit["verdict"] == "consistent" ? paragraph(reason) : caution(reason)) +
         section("What the attack found",
                 figure(roc_chart(audit)) +
                     aside("Both axes are logarithmic. At the left the curve rests on a few "
                           "records and may stray by chance; the verdict allows for that.") +
                     rates_table(audit) + figure(scores_chart(audit["histogram"])) +
                     aside("The more the two overlap, the less the attack can tell. The outer bins "
                           "also hold the outliers.")) +
         section("How it was measured", method_facts(audit));
}

Markup bound_of(const Json& audit) {
  Headline bound = proved(audit);
  if (audit["assumes_gaussian_curve"] == true) bound.name = "Epsilon, if the curve is Gaussian";
  return headlines({bound}) + facts({{"Guesses", tally_text(audit)},
                                     {"Delta", exact(audit["delta"])},
                                     {"Method", plain(audit["method"])}});
}

}  // namespace

std::string audit_page(const Json& audit) {
  const std::vector<std::string> assumptions = plain_each(audit["assumptions"]);
  return page(
      "Privacy audit: " + plain(audit["audit"]),
      "An attack tried to tell which records were used. What it achieved is a floor on the leak.",
      "NOT FOR PUBLICATION. The figures of an audit have no privacy protection.",
      (audit.contains("verdict") ? findings_of(audit) : bound_of(audit)) +
          section("What this assumes", bullets({assumptions.begin(), assumptions.end()})));
}

}  // namespace privet::report
