// Choosing which groups may be named, where the keys are not known beforehand.
#pragma once

#include <cstdint>
#include <vector>

#include "privet/accounting/events.h"
#include "privet/ledger/receipt.h"
#include "privet/mechanisms/moments.h"
#include "privet/mechanisms/sensitivity.h"

namespace privet::mechanisms {

using Groups = std::vector<std::uint32_t>;

// --- Optimal selection (Desfontaines, Voss, Gipson and Mandayam 2022) ---

// Each unit has voted for one group. The receipt is for a Generic event.
//
// Claim: as private as the event says.
// Why: a group with n votes is kept with a chance p(n), where p(0) = 0, p never falls, and both
// p(n + 1) <= e^eps p(n) + delta and 1 - p(n) <= e^eps (1 - p(n + 1)) + delta hold after rounding.
// A replaced unit changes two groups, so each then gets half of epsilon and of delta.
Groups select_by_votes(ledger::Receipt receipt, const GroupMoments& votes, Neighbours neighbours);

// The votes from which a group is more likely kept than not.
double even_chance_votes(const accounting::Generic& event, Neighbours neighbours);

// --- Weighted Gaussian selection (Gopi and others 2020) ---

// A person in k groups gives each a weight of 1 / sqrt(k). Rows must be distinct.
class KeyWeights {
 public:
  static constexpr std::int64_t kOne = 1 << 20;

  static Sensitivity sensitivity(const Influence& influence);

  void add(const Contributions& contributions);
  void add(std::size_t group, std::int64_t weight);
  void merge(const KeyWeights& other);

  const std::vector<std::int64_t>& weights() const { return weights_; }

 private:
  std::vector<std::int64_t> weights_;
};

// `noise` is for a Gaussian event and `failure` for a Generic one of epsilon 0; with NonPrivate
// for both, all groups are kept. A person has at most `influence.rows` groups.
//
// Claim: as private as the two events composed.
// Why: on the groups that both neighbours have, this is the Gaussian mechanism, as a person's
// weights have an L2 norm of at most 1. The other groups hold one person alone, and their noise is
// independent; for every number of them, one passes the threshold with a chance of at most delta.
Groups select_by_weights(ledger::Receipt noise, ledger::Receipt failure, const KeyWeights& weights,
                         const Influence& influence);

// The least noisy weight, in people, that is kept.
double weight_threshold(const accounting::Event& noise, const accounting::Event& failure,
                        const Influence& influence);

// --- A threshold on the counts that are released ---

struct CountedGroups {
  Groups groups;
  std::vector<Int128> counts;  // Noisy.
};

// `noise` is for a DiscreteLaplace event and `failure` for a Generic one of epsilon 0. A unit has
// `rows` rows, at most `per_group` of them in one group.
//
// Claim: the groups and their counts are as private as the two events composed.
// Why: as for weights, with the Laplace mechanism on the groups that both neighbours have.
CountedGroups select_by_counts(ledger::Receipt noise, ledger::Receipt failure,
                               const GroupMoments& counts, Sensitivity sensitivity,
                               std::int64_t rows, std::int64_t per_group);

// The least noisy count that is kept.
double count_threshold(const Noise& noise, const accounting::Event& failure, std::int64_t rows,
                       std::int64_t per_group);

}  // namespace privet::mechanisms
