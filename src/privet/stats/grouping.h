// The columns that split rows into groups, and the numbers that the groups get.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "privet/data/batch.h"
#include "privet/data/dataset.h"

namespace privet::stats {

inline constexpr std::uint32_t kNoGroup = ~std::uint32_t{0};
inline constexpr std::int64_t kMaxDeclaredRows = 1'000'000;  // In one answer.

struct KeyColumn {
  std::string name;
  std::vector<double> edges;  // For the bins of a histogram.

  bool operator==(const KeyColumn&) const = default;
};

// Public. With no columns there is one group.
class Grouping {
 public:
  // Throws InputError for edges that make no bins, and for more than kMaxDeclaredRows groups.
  Grouping(const data::Dataset& dataset, std::vector<KeyColumn> keys);

  const std::vector<KeyColumn>& keys() const { return keys_; }
  const std::vector<data::Column>& columns() const { return columns_; }  // With bins as derived.
  std::optional<std::int64_t> size() const { return size_; }  // Nothing if some key is text.

 private:
  std::vector<KeyColumn> keys_;
  std::vector<data::Column> columns_;
  std::optional<std::int64_t> size_ = 1;
};

// Declared groups are numbered in their declared order. Others are numbered as they are met, so
// those numbers depend on the data and nothing public may follow from them.
class GroupIndex {
 public:
  // `scanned` names the columns of the batches to come.
  GroupIndex(const Grouping& grouping, std::span<const std::string> scanned, int workers);

  // The group of each row; kNoGroup where a key is missing. Workers may call at the same time.
  void assign(int worker, const data::Batch& batch, std::vector<std::uint32_t>& groups);

  std::size_t size() const;
  bool precedes(std::uint32_t a, std::uint32_t b) const;  // By key, for groups with text keys.
  Json key(std::uint32_t group) const;

  // Keys with text in them, by number, in a form that is the same in every process; and the number
  // here of another index's key, for a caller that is alone with this one.
  const std::deque<std::string>& spellings() const { return spellings_; }
  std::uint32_t number_of(std::string_view spelling);

 private:
  struct Known {
    std::string_view spelling;  // In `spellings_`.
    std::uint32_t number = kNoGroup;
  };
  struct alignas(64) Worker {
    std::vector<std::int32_t> codes;
    std::vector<std::string> built;  // Spellings of several columns.
    std::vector<std::string_view> spellings;
    std::vector<std::size_t> hashes;
    std::vector<Known> candidates;
    std::vector<std::size_t> misses;
  };

  data::Codes codes_of(std::size_t key, const data::Batch& batch, Worker& worker) const;
  void assign_declared(Worker& worker, const data::Batch& batch,
                       std::span<std::uint32_t> groups) const;
  data::Texts spell_keys(Worker& worker, const data::Batch& batch,
                         std::span<std::uint32_t> groups) const;
  void assign_spelt(Worker& worker, data::Texts spellings, std::span<std::uint32_t> groups);

  const Grouping& grouping_;
  std::vector<std::size_t> positions_;
  std::vector<Worker> workers_;
  std::shared_mutex mutex_;
  std::deque<std::string> spellings_;  // By number.
  // By the hash of the spelling, or where another spelling has that, by the next free one.
  absl::flat_hash_map<std::size_t, Known> known_;
};

}  // namespace privet::stats
