#include "privet/stats/people.h"

#include <algorithm>
#include <atomic>

#include "privet/base/interruption.h"

namespace privet::stats {
namespace {

constexpr std::size_t kLeastParcel = 256;

// A large table of IDs is quick to search only if each visit uses its pages several times. So
// parcels grow with it, and all together they hold a row for about this many people.
constexpr std::size_t kPeopleForOneRow = 16;

// The processor does not foresee writes to this many parcels at once.
template <typename Item>
void append(std::vector<Item>& items, const Item& item) {
  items.push_back(item);
  __builtin_prefetch(items.data() + std::min(items.size() + 8, items.capacity()), 1);
}

}  // namespace

People::People(std::span<const View> views, int workers, random::BitSource& bits)
    : views_(views), shards_(kShards) {
  const Parcel empty{{}, std::vector<std::vector<Cell>>(views.size()), kLeastParcel};
  for (int worker = 0; worker < workers; ++worker)
    workers_.push_back({bits.split(), std::vector(kShards, empty), {}});
}

void People::add(int worker, std::span<const data::PersonId> people, ViewRows& rows) {
  Worker& mine = workers_[worker];
  const std::span<Parcel> parcels = mine.parcels;
  for (const data::PersonId& id : people) append(parcels[id.high % kShards].people, id);
  for (std::size_t view = 0; view < views_.size(); ++view) {
    const auto [groups, values] = rows.all(views_[view]);
    for (std::size_t row = 0; row < people.size(); ++row) {
      // Adding zero turns -0 into 0, so that equal values have equal bits.
      append(parcels[people[row].high % kShards].cells[view], {groups[row], values[row] + 0.0});
    }
  }

  for (std::size_t shard = 0; shard < kShards; ++shard) {
    Parcel& parcel = parcels[shard];
    if (parcel.people.size() < parcel.due) continue;
    // A shard that is busy, perhaps for a long settling, can wait for a later batch.
    std::unique_lock lock(shards_[shard].mutex, std::try_to_lock);
    if (!lock && parcel.people.size() >= 2 * parcel.due) lock.lock();
    if (lock) deliver(mine, parcel, shards_[shard]);
  }
}

void People::deliver(Worker& worker, Parcel& parcel, Shard& shard) const {
  if (parcel.people.empty()) return;
  shard.numbers.number(parcel.people, worker.numbers);
  parcel.people.clear();
  parcel.due = std::max(kLeastParcel, shard.numbers.size() / (kPeopleForOneRow * workers_.size()));
  for (std::size_t view = 0; view < views_.size(); ++view) {
    if (view == shard.views.size()) shard.views.emplace_back(views_[view].caps);
    mechanisms::CappedRows& kept = shard.views[view];
    std::vector<Cell>& cells = parcel.cells[view];
    for (std::size_t at = 0; at < cells.size(); ++at) {
      const auto [group, value] = cells[at];
      if (group != kNoGroup) kept.add(worker.numbers[at], group, value);
    }
    cells.clear();
    kept.settle_if_due(worker.bits);
  }
}

std::int64_t People::finish(ThreadPool& pool, Take take) {
  std::atomic<std::int64_t> people = 0;
  pool.for_each(kShards, [&](int worker, std::size_t index) {
    stop_if_asked();
    Shard& shard = shards_[index];
    for (Worker& owner : workers_) deliver(workers_[worker], owner.parcels[index], shard);
    people += static_cast<std::int64_t>(shard.numbers.size());
    shard.numbers = {};
    for (std::size_t view = 0; view < shard.views.size(); ++view) {
      mechanisms::CappedRows kept = std::move(shard.views[view]);
      take(worker, view, kept.finish(workers_[worker].bits));
    }
  });
  return people;
}

}  // namespace privet::stats
