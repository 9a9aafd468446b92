// Passes over rows that lie on a cluster. Executors run the two halves of a pass on one machine,
// the scan and Reader::tally, with a shuffle between them; the driver gets the exact totals.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "privet/data/check.h"
#include "privet/data/source.h"
#include "privet/stats/view_rows.h"

namespace privet::stats::cluster {

// A source whose rows stay where they are.
class Cluster : public data::Source {
 public:
  struct Order {
    std::string brief;
    std::vector<std::string> fields;  // The columns that `pack` reads, in its order.
    bool by_person = false;           // Each bucket's parcels must meet in one task.
    bool twice = false;               // Keep the parcels, so that both passes see the same rows.
  };

  // Takes a Pass. Runs `pack` on all rows, `tally` on the parcels and `merge` on the subtotals, and
  // gives the result. Throws InputError as those do, and Error where the cluster fails.
  using Passes = std::function<std::string(const std::string& pass)>;
  virtual Passes start(const Order& order) const = 0;

  virtual std::size_t most_bytes() const = 0;  // Of the totals of a pass.

  data::Parts open(const data::ReadRequest& request) const final;  // Refuses, with the way out.
};

const Cluster* cluster_of(const data::Dataset& dataset);  // Null for any other source.

data::CheckResult check(const data::Dataset& dataset);  // As data::check, on its cluster.

// Does for a dataset on a cluster what Reader does on one machine.
class Driver {
 public:
  // Where a second pass is to follow the charge, `ceilings` stand in for its questions during the
  // first. So totals that are too large are refused by the first pass, and never by the second.
  Driver(const data::Dataset& dataset, const Layout& layout, std::vector<Question> ceilings);

  std::vector<Tally> read(std::span<const Question> questions);

  const GroupIndex& index(std::size_t grouping) const { return indexes_[grouping]; }

 private:
  const data::Dataset& dataset_;
  std::vector<Question> ceilings_;
  std::size_t most_bytes_;
  Cluster::Passes passes_;
  GroupIndexes indexes_;
};

}  // namespace privet::stats::cluster
