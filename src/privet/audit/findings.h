// What an attack showed, and what that says of the claim.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "privet/audit/guessing.h"
#include "privet/base/decimal.h"

namespace privet::audit {

struct Claim {
  Budget budget{Decimal::infinity(), {}};  // An infinite epsilon claims nothing.

  bool is_made() const { return !budget.epsilon.is_infinite(); }
  double epsilon() const { return budget.epsilon.up(); }
  Delta delta() const { return Delta(budget.delta.up()); }
};

enum class Verdict : std::uint8_t { kRefuted, kLeaks, kInconclusive, kConsistent };

// Why finding nothing would mean nothing.
enum class Doubt : std::uint8_t {
  kNone,
  kTooFewExamples,  // A handful, or so few that not even flawless guesses could refute the claim.
  kLowPower,        // There is no control, and too few examples to catch even a gross fault.
  kEqualScores,     // It has nothing to go by, as when no made-up group passes a threshold.
  kWeakAttack,      // It finds nothing where there is no privacy either.
  kUnevenSplit,     // The two groups differ without any help from the model.
};

struct Findings {
  Claim claim;
  std::vector<Scored> records;  // All of them, by the scoring that the guesses used.
  Guesses guesses;
  double epsilon_lower = 0;
  double ceiling = 0;  // What flawless guesses would have proved.
  Doubt doubt = Doubt::kNone;

  void weigh(const Findings& control);  // Doubts the attack if it fails on the control.
  void weigh_alone();                   // Stands in for a control where none can be run.
  Verdict verdict() const;
};

// The arguments are those of `guess`. Throws InputError if either group is empty.
Findings assess(std::span<const std::vector<double>> scorings, const std::vector<bool>& members,
                const Claim& claim, random::BitSource& bits);

// Whether the attack did better than luck would once in some ten thousand tries, and by enough to
// matter: with many records, a leak can be certain and still far too faint to test a claim with.
bool finds_members(const Findings& findings);

}  // namespace privet::audit
