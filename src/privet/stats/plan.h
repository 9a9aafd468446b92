// How a request will be answered, decided from public values alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "privet/stats/design.h"

namespace privet::stats {

// A cap or a pair of bounds that the dataset file does not give.
struct Purchase {
  View view;
  double tolerated = 0;  // How many people it is worth leaving beyond it, for less noise.
  double weight = 1;     // Within its stage.
};

// The noisy results of the stages before the last, in the order of their purchases.
struct Bought {
  std::vector<std::int64_t> caps;
  std::vector<mechanisms::BoughtBounds> bounds;
};

// Which purchases a release depends on.
struct Needs {
  std::optional<std::size_t> cap;
  std::optional<std::size_t> bounds;
};

// The stages are "caps" and "bounds", where any are bought, and then "answer", unless the
// declarations give it. The first two share a pass over the source, and the last has one.
class Plan {
 public:
  // Throws InputError for a request that cannot be met. The dataset must outlast the plan.
  Plan(const data::Dataset& dataset, Request request, const ledger::Terms& terms);

  const data::Dataset& dataset() const { return *dataset_; }
  const Request& request() const { return request_; }
  const Layout& layout() const { return layout_; }
  const ledger::Stages& stages() const { return stages_; }

  const std::vector<Purchase>& caps() const { return caps_; }
  const std::vector<Purchase>& bounds() const { return bounds_; }
  const Needs& needs(std::size_t release) const { return needs_[release]; }
  bool buys() const { return !caps_.empty() || !bounds_.empty(); }

  // The calibrated mechanisms of the answer stage: the first if nothing is bought, else the second.
  const Design& design() const { return *design_; }
  Design design(const Bought& bought) const;

  Bought stand_ins(std::int64_t cap) const;  // This cap, and bounds of [0, 1], for each purchase.

  // Questions that can be asked before anything is bought, and whose tallies have at least as many
  // cells as those of the answer stage, whatever is bought. Grids of few points are the exception.
  std::vector<Question> ceilings() const;

 private:
  void add(const Release& release);
  std::size_t filter_of(const Release& release);
  std::size_t grouping_of(std::vector<KeyColumn> keys);
  Value value_of(const Release& release);
  std::int64_t most_rows(const Subject& subject) const;
  void list_purchases();
  Design uncalibrated(const Bought& bought) const;
  void make_stages(const Budget& budget);
  void meet_error(double error);

  const data::Dataset* dataset_;
  Request request_;
  ledger::Terms terms_;
  Layout layout_;
  std::vector<Subject> subjects_;
  std::vector<Needs> needs_;
  std::vector<Purchase> caps_;
  std::vector<Purchase> bounds_;
  ledger::Stages stages_;
  std::optional<Design> design_;
};

}  // namespace privet::stats
