// A plan, the data and receipts become an answer.
#pragma once

#include <variant>
#include <vector>

#include "privet/ledger/charge.h"
#include "privet/stats/cluster/driver.h"
#include "privet/stats/plan.h"
#include "privet/stats/reader.h"

namespace privet::stats {

// One answer to a plan, which must outlast it.
class Run {
 public:
  // The first pass, which checks all the input and so comes before the charge. `bits` choose the
  // rows that are kept, unless a cluster holds them. Throws InputError.
  Run(const Plan& plan, int threads, random::BitSource bits);

  // Opens each stage once. If the plan buys anything, this reads the source a second time.
  Json draw(ledger::Charge& charge) &&;

 private:
  void read(std::span<const Question> questions);
  const GroupIndex& index(std::size_t grouping) const;
  Bought buy(ledger::Charge& charge) const;
  Json answer(const Design& design, const Bought& bought, ledger::Charge& charge) const;

  const Plan& plan_;
  std::variant<Reader, cluster::Driver> reader_;
  std::vector<Tally> tallies_;  // Of the latest pass.
};

}  // namespace privet::stats
