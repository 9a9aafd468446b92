#include "privet/stats/cluster/driver.h"

#include <limits>
#include <utility>

#include "privet/data/check.h"
#include "privet/data/scan_plan.h"
#include "privet/stats/cluster/subtotal.h"

namespace privet::stats::cluster {

data::Parts Cluster::open(const data::ReadRequest&) const {
  throw InputError(
      "on a Spark frame privet only releases statistics. For anything else, write the frame with "
      "frame.write.parquet(FOLDER), and use \"FOLDER/*.parquet\" as the source with the same "
      "ledger.");
}

const Cluster* cluster_of(const data::Dataset& dataset) {
  return dynamic_cast<const Cluster*>(dataset.source.get());
}

Driver::Driver(const data::Dataset& dataset, const Layout& layout, std::vector<Question> ceilings)
    : dataset_(dataset),
      ceilings_(std::move(ceilings)),
      most_bytes_(cluster_of(dataset)->most_bytes()),
      indexes_(indexes_of(layout, 1)) {
  const LayoutScan scan(dataset, layout);
  passes_ = cluster_of(dataset)->start({Brief::bytes(dataset, layout),
                                        data::ScanPlan(dataset, scan.request).read.names(),
                                        dataset.has_people(), !ceilings_.empty()});
}

std::vector<Tally> Driver::read(std::span<const Question> questions) {
  Pass pass{{questions.begin(), questions.end()},
            std::exchange(most_bytes_, std::numeric_limits<std::size_t>::max())};
  for (Question& ceiling : std::exchange(ceilings_, {}))
    pass.questions.push_back(std::move(ceiling));
  Subtotal total = Subtotal::empty(pass.questions);
  total.add(passes_(pass.bytes()), pass.questions, indexes_);
  data::require_public_size(dataset_, total.units);
  total.tallies.resize(questions.size());
  return std::move(total.tallies);
}

}  // namespace privet::stats::cluster
