// From scores to guesses, in a way that keeps the one-run bound valid.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "privet/audit/one_run.h"
#include "privet/audit/roc.h"
#include "privet/random/bit_source.h"

namespace privet::audit {

// Guess "member" for the highest scores and "non-member" for the lowest, as shares of the records.
struct Cuts {
  double highest = 0;
  double lowest = 0;
  // Roughly the epsilon that they prove. It comes from a search, so it is only for comparing.
  double promise = 0;
};

// The most promising cuts, or none where nothing stands out. The records are about half members.
Cuts choose_cuts(std::vector<Scored> records, Delta delta);

struct Guesses {
  Tally tally;
  std::size_t scoring = 0;    // The one that was used.
  std::int64_t held_out = 0;  // Records that chose it and the cuts, and are not in the tally.
};

// Each scoring has a score for every record, and was made without a look at `members`.
//
// Claim: if each record became a member by its own coin, all of one bias, the tally meets the
// conditions of the one-run bounds.
// Why: thinning the larger group by further coins makes the coins of the records that stay fair.
// The scoring and the number of guesses are chosen on a random part, whose coins are independent
// of the rest. The rest is ranked by score, and ties at a cut are shuffled, so neither they nor the
// order of the input can tell who is a member.
Guesses guess(std::span<const std::vector<double>> scorings, const std::vector<bool>& members,
              Delta delta, random::BitSource& bits);

}  // namespace privet::audit
