#include "privet/audit/answers.h"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "privet/accounting/trade_off.h"
#include "privet/audit/model.h"
#include "privet/audit/release.h"
#include "privet/audit/training.h"

namespace privet::audit {
namespace {

constexpr std::array kRates = {0.001, 0.01, 0.1};
constexpr const char* kGaussianCaveat =
    "It is a bound only if the mechanism has a Gaussian trade-off curve.";
constexpr const char* kRandomSplit =
    "Members and non-members are a random split of the same data. Any other difference between "
    "them looks like a leak.";
constexpr const char* kLowerBoundOnly =
    "An attack shows how much leaks at least. It cannot show that nothing more does.";

template <typename Figure>
Json at_each_rate(const Figure& figure) {
  Json json;
  for (const double rate : kRates) json[fmt::format("{}", rate)] = figure(rate);
  return json;
}

Json pair_of(const Interval& interval) { return {interval.low, interval.high}; }

Json accuracy_json(const Roc& roc) {
  return {
      {"members", roc.members()},
      {"non_members", roc.non_members()},
      {"auc", roc.auc()},
      {"auc_interval", pair_of(roc.auc_interval())},
      {"tpr", at_each_rate([&](double fpr) { return roc.tpr(fpr); })},
      {"tpr_interval", at_each_rate([&](double fpr) { return pair_of(roc.tpr_interval(fpr)); })}};
}

Json curve_json(const Roc& roc) {
  Json json;
  for (const Roc::Corner& corner : roc.thinned()) {
    json["fpr"].push_back(static_cast<double>(corner.non_members) /
                          static_cast<double>(roc.non_members()));
    json["tpr"].push_back(static_cast<double>(corner.members) / static_cast<double>(roc.members()));
  }
  return json;
}

// From the power of ten below the least rate that the non-members can show, up to 1.
Json allowed_json(const accounting::TradeOff& allowed, std::int64_t non_members) {
  constexpr int kPerDecade = 20;
  const auto decades = static_cast<int>(std::log10(static_cast<double>(non_members))) + 1;
  Json json;
  for (int point = -decades * kPerDecade; point <= 0; ++point) {
    const double fpr = std::pow(10.0, static_cast<double>(point) / kPerDecade);
    json["fpr"].push_back(fpr);
    json["tpr"].push_back(allowed.max_tpr(fpr));
  }
  return json;
}

Json tally_json(const Tally& tally) {
  return {{"canaries", tally.canaries}, {"guesses", tally.guesses}, {"correct", tally.correct}};
}

std::string_view to_text(Verdict verdict) {
  constexpr std::array kNames = {"refuted", "leaks", "inconclusive", "consistent"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::string doubt_text(const Findings& findings) {
  switch (findings.doubt) {
    case Doubt::kTooFewExamples:
      return fmt::format(
          "There are too few examples to tell: flawless guesses would prove an epsilon of {:.3g}.",
          findings.ceiling);
    case Doubt::kLowPower:
      return "There are too few examples to tell: even a quarter of the noise that the claim needs "
             "would probably go unseen.";
    case Doubt::kEqualScores:
      return "All the scores are equal: the attack had nothing to go by, so its failure is no sign "
             "of safety.";
    case Doubt::kWeakAttack:
      return "The attack finds next to nothing even where no privacy is claimed, so its failure "
             "is no sign of safety.";
    default:
      return "Members and non-members differ even without the model, so they are no random split "
             "and the attack's success proves nothing.";
  }
}

std::string reason_text(const Findings& findings) {
  const std::string claimed = findings.claim.budget.epsilon.text();
  switch (findings.verdict()) {
    case Verdict::kRefuted:
      return fmt::format("The attack does better than epsilon {} allows.", claimed);
    case Verdict::kLeaks:
      return "The attack tells members from non-members, and no guarantee limits it.";
    case Verdict::kInconclusive:
      return doubt_text(findings);
    default:
      return fmt::format("This attack does no better than epsilon {} allows.", claimed);
  }
}

// The keys that all audits share, with the audit's own `details` before the long lists.
Json answer(std::string_view audit, const Findings& findings, const Json& details) {
  const Claim& claim = findings.claim;
  const Roc roc(findings.records);
  Json json = {{"audit", audit},
               {"for_publication", false},
               {"verdict", to_text(findings.verdict())},
               {"reason", reason_text(findings)},
               {"epsilon", json_number(claim.budget.epsilon)},
               {"delta", json_number(claim.budget.delta)},
               {"epsilon_lower", json_number(findings.epsilon_lower)},
               {"confidence", 1 - kSignificance},
               {"bound", tally_json(findings.guesses.tally)}};
  json["bound"].update({{"method", "binomial"},
                        {"held_out", findings.guesses.held_out},
                        {"ceiling", findings.ceiling}});
  json.update(accuracy_json(roc));
  json.update(details);
  json["assumptions"].push_back(kLowerBoundOnly);
  if (claim.is_made()) {
    const accounting::TradeOff allowed(claim.budget);
    json["max_tpr"] = at_each_rate([&](double fpr) { return allowed.max_tpr(fpr); });
    json["allowed"] = allowed_json(allowed, roc.non_members());
  }
  json["roc"] = curve_json(roc);
  const Histogram histogram = histogram_of(findings.records);
  json["histogram"] = {{"edges", histogram.edges},
                       {"members", histogram.members},
                       {"non_members", histogram.non_members}};
  return json;
}

Json control_json(const Findings& control, std::string_view attack) {
  const Roc roc(control.records);
  Json json = {{"attack", attack},
               {"finds_members", finds_members(control)},
               {"epsilon_lower", json_number(control.epsilon_lower)}};
  json.update(accuracy_json(roc));
  json["roc"] = curve_json(roc);
  return json;
}

}  // namespace

Json scores_answer(const Findings& findings) {
  return answer("scores", findings,
                {{"assumptions",
                  {kRandomSplit, "The scores were made without knowing who is a member.",
                   "No control was run. Score a model that has no privacy in the same way, to "
                   "learn whether the attack has any power."}}});
}

Json to_json(const ModelAudit& audit) {
  Json details = {{"privacy_unit", audit.privacy_unit},
                  {"neighbours", to_text(audit.neighbours)},
                  {"attack", to_text(audit.attack.attack)},
                  {"references", audit.attack.references},
                  {"offline", audit.attack.knowledge == Knowledge::kOffline},
                  {"assumptions", Json::array({kRandomSplit})}};
  if (audit.group_difference) details["groups_differ_in"] = *audit.group_difference;
  if (audit.control) {
    details["control"] =
        control_json(audit.control->findings, to_text(audit.control->attack.attack));
  }
  return answer("model", audit.findings, details);
}

Json to_json(const TrainingAudit& audit) {
  const train::Sampling& sampling = audit.recipe.sampling;
  const Findings& findings = audit.findings;
  const bool white_box = audit.access == Access::kWhiteBox;
  const char* attack = white_box ? "white-box" : "black-box";
  Json details = {
      {"privacy_unit", audit.privacy_unit},
      {"neighbours", to_text(sampling.neighbours)},
      {"attack", attack},
      {"noise_multiplier", sampling.noise_multiplier.value()},
      {"sample_rate", sampling.sample_rate.value()},
      {"steps", sampling.steps},
      {"assumptions",
       Json::array({white_box ? "The canaries test the sampler, the clip factor, the sum and the "
                                "noise. The norms of real gradients are not tested."
                              : "The attacker sees only the final model, which is much less than "
                                "the guarantee allows for."})}};
  if (findings.claim.delta().value() > 0) {
    details["gaussian"] = {
        {"epsilon", json_number(gaussian_bound(findings.guesses.tally, findings.claim.delta()))},
        {"caveat", kGaussianCaveat}};
  }
  if (audit.control) details["control"] = control_json(*audit.control, attack);
  return answer("training", findings, details);
}

Json to_json(const ReleaseAudit& audit) {
  return answer(
      "release", audit.findings,
      {{"summary", audit.summary},
       {"privacy_unit", audit.privacy_unit},
       {"neighbours", to_text(audit.neighbours)},
       {"attack", "worst-case neighbours"},
       {"tables", audit.tables},
       {"trials", audit.findings.records.size()},
       {"assumptions",
        {"The tables were made from the declarations, and no data was read. A member is a trial "
         "on the table with the person.",
         "A failure that is too rare to come up in these trials goes unseen."}}});
}

Json bound_answer(const Options& options) {
  constexpr std::int64_t kMaxCanaries = 1'000'000'000;
  Tally tally;
  tally.canaries = options.integer("canaries", 1, kMaxCanaries).value();
  tally.guesses = options.integer("guesses", 0, tally.canaries).value();
  tally.correct = options.integer("correct", 0, tally.guesses).value();
  const Claim claim{{Decimal::infinity(), options.delta()}};
  const std::string method = options.text("method").value_or("binomial");
  const bool gaussian = method == "fdp";
  if (!gaussian && method != "binomial") {
    throw InputError("--method must be binomial or fdp, not '{}'", method);
  }
  if (gaussian && claim.budget.delta.is_zero()) {
    throw InputError("a Gaussian curve has no epsilon at delta 0: give --delta, such as 1e-5");
  }
  const double bound = (gaussian ? gaussian_bound : binomial_bound)(tally, claim.delta());
  Json json = {{"audit", "bound"},
               {"epsilon_lower", json_number(bound)},
               {"delta", json_number(claim.budget.delta)},
               {"confidence", 1 - kSignificance},
               {"method", method},
               {"assumes_gaussian_curve", gaussian}};
  json.update(tally_json(tally));
  json["assumptions"].push_back(
      "Each canary was put in by its own fair coin, and the number of guesses was fixed without "
      "a look at the coins.");
  if (gaussian) json["assumptions"].push_back(kGaussianCaveat);
  return json;
}

}  // namespace privet::audit
