#include "privet/stats/cluster/driver.h"

#include <limits>
#include <utility>

#include "privet/data/scan_plan.h"
#include "privet/stats/cluster/subtotal.h"

namespace privet::stats::cluster {
namespace {

Cluster::Passes start(const data::Dataset& dataset, const Layout& layout, bool twice) {
  const LayoutScan scan(dataset, layout);
  return cluster_of(dataset)->start({Brief::bytes(dataset, layout),
                                     data::ScanPlan(dataset, scan.request).read.names(),
                                     dataset.has_people(), twice});
}

Subtotal run(const Cluster::Passes& passes, const Pass& pass, GroupIndexes& indexes) {
  Subtotal total = Subtotal::empty(pass.questions);
  total.add(passes(pass.bytes()), pass.questions, indexes);
  return total;
}

}  // namespace

data::Parts Cluster::open(const data::ReadRequest&) const {
  throw InputError(
      "on a Spark frame privet can only release statistics and check. For anything else, write the "
      "frame with "
      "frame.write.parquet(FOLDER), and use \"FOLDER/*.parquet\" as the source with the same "
      "ledger.");
}

const Cluster* cluster_of(const data::Dataset& dataset) {
  return dynamic_cast<const Cluster*>(dataset.source.get());
}

data::CheckResult check(const data::Dataset& dataset) {
  Layout layout;
  for (const data::Column& column : dataset.columns) layout.columns.push_back(column.name);
  GroupIndexes none;
  Subtotal total =
      run(start(dataset, layout, false), {{}, cluster_of(dataset)->most_bytes()}, none);
  total.counts.columns.resize(layout.columns.size());  // An empty frame is never scanned.
  return data::check_result(dataset, std::move(total.counts), total.people_by_rows);
}

Driver::Driver(const data::Dataset& dataset, const Layout& layout, std::vector<Question> ceilings)
    : dataset_(dataset),
      ceilings_(std::move(ceilings)),
      most_bytes_(cluster_of(dataset)->most_bytes()),
      passes_(start(dataset, layout, !ceilings_.empty())),
      indexes_(indexes_of(layout, 1)) {}

std::vector<Tally> Driver::read(std::span<const Question> questions) {
  Pass pass{{questions.begin(), questions.end()},
            std::exchange(most_bytes_, std::numeric_limits<std::size_t>::max())};
  for (Question& ceiling : std::exchange(ceilings_, {}))
    pass.questions.push_back(std::move(ceiling));
  Subtotal total = run(passes_, pass, indexes_);
  data::require_public_size(dataset_, dataset_.has_people() ? total.people : total.counts.rows);
  total.tallies.resize(questions.size());
  return std::move(total.tallies);
}

}  // namespace privet::stats::cluster
