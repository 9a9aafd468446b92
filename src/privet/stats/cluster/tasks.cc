#include "privet/stats/cluster/tasks.h"

#include <utility>

#include "privet/stats/cluster/subtotal.h"

namespace privet::stats::cluster {
namespace {

std::string within_limit(std::string subtotal, const Pass& pass) {
  if (subtotal.size() <= pass.most_bytes) return subtotal;
  throw InputError(
      "the keys and totals of this request could take more than {:.4g} MiB on the driver, which is "
      "a quarter of spark.driver.maxResultSize. Nothing was charged. Group by fewer or coarser "
      "columns, declare the categories, caps and bounds, or raise that setting along with the "
      "memory of the driver and the executors.",
      static_cast<double>(pass.most_bytes) / (1 << 20));
}

}  // namespace

std::string tally(const Brief& brief, const Pass& pass, Messages parcels) {
  Subtotal subtotal;
  const auto for_each_batch = [&](Reader::Visit visit) {
    Unpacker unpacker(brief);
    while (const auto parcel = parcels()) {
      const auto [bucket, batch] = unpacker.unpack(*parcel, subtotal.counts);
      if (brief.dataset.has_people()) subtotal.buckets.set(bucket);
      if (batch.rows > 0) visit(0, batch);
    }
  };
  Reader reader(brief.dataset, brief.layout, 1, random::BitSource::secure());
  if (pass.questions.empty()) {
    subtotal.people_by_rows = data::count_people(1, for_each_batch);
  } else {
    Reader::Tallied tallied = reader.tally(
        pass.questions, [&](ThreadPool&, Reader::Visit visit) { for_each_batch(visit); });
    subtotal.tallies = std::move(tallied.tallies);
    subtotal.people = tallied.people;
  }
  return within_limit(subtotal.bytes(reader.indexes()), pass);
}

std::string merge(const Brief& brief, const Pass& pass, Messages subtotals) {
  GroupIndexes indexes = indexes_of(brief.layout, 1);
  Subtotal total = Subtotal::empty(pass.questions);
  // Measuring takes as long as adding that much, so it waits until the limit's worth has come.
  std::size_t unmeasured = 0;
  while (const auto subtotal = subtotals()) {
    total.add(*subtotal, pass.questions, indexes);
    unmeasured += subtotal->size();
    if (unmeasured <= pass.most_bytes) continue;
    within_limit(total.bytes(indexes), pass);
    unmeasured = 0;
  }
  return within_limit(total.bytes(indexes), pass);
}

}  // namespace privet::stats::cluster
