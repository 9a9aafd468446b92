#include "privet/data/check.h"

#include <absl/container/flat_hash_map.h>

#include <array>
#include <mutex>
#include <set>

namespace privet::data {
namespace {

// Counts each person's rows. A worker gathers IDs by shard, so that it takes each lock seldom and
// can fetch the slots ahead.
class RowCounter {
 public:
  explicit RowCounter(int workers) : waiting_(workers) {}

  void add(int worker, std::span<const PersonId> people) {
    for (const PersonId& person : people) {
      const std::size_t shard = person.high % kShards;
      waiting_[worker][shard].push_back(person);
      if (waiting_[worker][shard].size() == kFlushAt) flush(worker, shard);
    }
  }

  PeopleByRows finish() {
    PeopleByRows people;
    for (std::size_t shard = 0; shard < kShards; ++shard) {
      for (int worker = 0; worker < std::ssize(waiting_); ++worker) flush(worker, shard);
      for (const auto& person : shards_[shard].rows) ++people[person.second];
    }
    return people;
  }

 private:
  static constexpr std::size_t kShards = 64;
  static constexpr std::size_t kFlushAt = 256;
  static constexpr std::size_t kAhead = 8;

  struct Shard {
    std::mutex mutex;
    absl::flat_hash_map<PersonId, std::int64_t, PersonId::Hash> rows;
  };

  void flush(int worker, std::size_t index) {
    std::vector<PersonId>& people = waiting_[worker][index];
    Shard& shard = shards_[index];
    const std::scoped_lock lock(shard.mutex);
    for (std::size_t i = 0; i < people.size(); ++i) {
      if (i + kAhead < people.size()) shard.rows.prefetch(people[i + kAhead]);
      ++shard.rows[people[i]];
    }
    people.clear();
  }

  std::array<Shard, kShards> shards_;
  std::vector<std::array<std::vector<PersonId>, kShards>> waiting_;
};

std::set<std::int64_t> round_caps(std::int64_t most_rows) {
  std::set<std::int64_t> caps = {most_rows};
  for (std::int64_t cap = 1; cap < std::min<std::int64_t>(most_rows, 5); ++cap) caps.insert(cap);
  for (std::int64_t scale = 1; scale < most_rows; scale *= 10) {
    for (const std::int64_t cap : {5 * scale, 10 * scale, 20 * scale}) {
      if (cap < most_rows) caps.insert(cap);
    }
  }
  return caps;
}

CheckResult check_of(const Dataset& dataset, const ScanRequest& request, ThreadPool& pool) {
  ScanCounts counts;
  const PeopleByRows people_by_rows = count_people(
      pool.size(), [&](CountRows count) { counts = scan(dataset, request, pool, count); });
  return check_result(dataset, std::move(counts), people_by_rows);
}

}  // namespace

CheckResult check(const Dataset& dataset, ThreadPool& pool) {
  ScanRequest request;
  for (const Column& column : dataset.columns) request.columns.push_back(column.name);
  return check_of(dataset, request, pool);
}

PeopleByRows count_people(int workers, absl::FunctionRef<void(CountRows)> for_each_batch) {
  RowCounter counter(workers);
  for_each_batch([&](int worker, const Batch& batch) { counter.add(worker, batch.people); });
  return counter.finish();
}

CheckResult check_result(const Dataset& dataset, ScanCounts counts,
                         const PeopleByRows& people_by_rows) {
  CheckResult result{std::move(counts), 0, {}};
  if (people_by_rows.empty()) {
    result.units = result.counts.rows;
    return result;
  }
  for (const auto& group : people_by_rows) result.units += group.second;
  std::set<std::int64_t> caps = round_caps(people_by_rows.rbegin()->first);
  if (dataset.max_rows) caps.insert(*dataset.max_rows);
  for (const std::int64_t cap : caps) {
    CapLoss& loss = result.caps.emplace_back(CapLoss{cap, 0, 0});
    for (const auto& [rows, people] : people_by_rows) {
      if (rows <= cap) continue;
      loss.rows_lost += (rows - cap) * people;
      loss.people_capped += people;
    }
  }
  return result;
}

void require_public_size(const Dataset& dataset, std::int64_t units) {
  if (dataset.neighbours == Neighbours::kAddRemove || dataset.public_size == units) return;
  throw InputError(
      "neighbours = \"replace-one\" needs public_size to be exactly the number of {}, and it is "
      "not. Correct it if that number is public; if it is not, use \"add-remove\".",
      dataset.has_people() ? "people" : "rows");
}

void require_public_size(const Dataset& dataset, ThreadPool& pool) {
  if (dataset.neighbours == Neighbours::kAddRemove) return;
  require_public_size(dataset, check_of(dataset, {}, pool).units);
}

}  // namespace privet::data
