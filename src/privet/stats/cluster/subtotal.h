// The exact tallies of some of the units, in a form that can travel and be added up.
#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "privet/data/check.h"
#include "privet/stats/cluster/parcels.h"

namespace privet::stats::cluster {

// Its groups are numbered by the indexes that are passed along with it. Text keys travel as text,
// since each process numbers them as it meets them.
struct Subtotal {
  std::vector<Tally> tallies;  // One for each question.
  data::ScanCounts counts;
  std::int64_t people = 0;
  data::PeopleByRows people_by_rows;  // Only for a check.
  std::bitset<kBuckets> buckets;      // Those whose people it holds.

  static Subtotal empty(std::span<const Question> questions);

  // Its size is that of the keys and of the occupied cells, however they are numbered.
  std::string bytes(const GroupIndexes& indexes) const;

  // Adds another, exactly. Throws Error if both hold the same bucket, so whatever a cluster does
  // with its tasks, no person is capped in two places and counted twice.
  void add(std::string_view bytes, std::span<const Question> questions, GroupIndexes& indexes);
};

}  // namespace privet::stats::cluster
