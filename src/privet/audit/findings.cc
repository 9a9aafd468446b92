#include "privet/audit/findings.h"

#include <algorithm>

#include "privet/audit/power.h"

namespace privet::audit {

void Findings::weigh(const Findings& control) {
  if (doubt == Doubt::kNone && !finds_members(control)) doubt = Doubt::kWeakAttack;
}

void Findings::weigh_alone() {
  if (doubt != Doubt::kNone || !claim.is_made() || claim.epsilon() == 0) return;
  if (!would_catch_quartered_noise(guesses.tally.canaries, claim.budget)) doubt = Doubt::kLowPower;
}

Verdict Findings::verdict() const {
  if (epsilon_lower > claim.epsilon()) return Verdict::kRefuted;
  if (!claim.is_made() && epsilon_lower > 0) return Verdict::kLeaks;
  return doubt == Doubt::kNone ? Verdict::kConsistent : Verdict::kInconclusive;
}

Findings assess(std::span<const std::vector<double>> scorings, const std::vector<bool>& members,
                const Claim& claim, random::BitSource& bits) {
  constexpr std::ptrdiff_t kFewestInAGroup = 50;
  const auto in = std::count(members.begin(), members.end(), true);
  const auto smaller_group = std::min(in, std::ssize(members) - in);
  if (smaller_group == 0) {
    throw InputError("there are no {}: an attack needs both members and non-members to tell apart",
                     in == 0 ? "members" : "non-members");
  }
  const Guesses guesses = guess(scorings, members, claim.delta(), bits);
  const std::int64_t canaries = guesses.tally.canaries;
  const double ceiling = binomial_bound({canaries, canaries, canaries}, claim.delta());
  const double epsilon_lower = binomial_bound(guesses.tally, claim.delta());
  const std::vector<double>& scores = scorings[guesses.scoring];
  Doubt doubt = Doubt::kNone;
  if (smaller_group < kFewestInAGroup || ceiling <= (claim.is_made() ? claim.epsilon() : 0)) {
    doubt = Doubt::kTooFewExamples;
  } else if (claim.epsilon() > 0 && std::ranges::min(scores) == std::ranges::max(scores)) {
    doubt = Doubt::kEqualScores;  // At epsilon 0 that is just what is claimed.
  } else if (!claim.is_made() && epsilon_lower == 0) {
    doubt = Doubt::kWeakAttack;  // What claims nothing is its own control.
  }
  return {.claim = claim,
          .records = scored(scores, members),
          .guesses = guesses,
          .epsilon_lower = epsilon_lower,
          .ceiling = ceiling,
          .doubt = doubt};
}

bool finds_members(const Findings& findings) {
  const Roc roc(findings.records);
  const bool beats_luck =
      roc.auc_deviations() > 4 || p_value(findings.guesses.tally, Epsilon(0), Delta(0)) < 1e-4;
  return beats_luck && (roc.auc() >= 0.53 || findings.epsilon_lower >= 1);
}

}  // namespace privet::audit
