// A key with text in it is spelt as one string, whose order is that of the keys: a code as four
// bytes from the highest, and text followed by two zero bytes, with a 1 after any zero of its own.
// Text that ends the key stands as it is, so a single text key needs no copy.
#include "privet/stats/grouping.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

namespace privet::stats {
namespace {

constexpr std::string_view kEndOfText("\0\0", 2);

bool is_text(const data::Column& column) { return column.as<data::TextColumn>() != nullptr; }

void spell(std::string& spelling, std::int32_t code) {
  for (int shift = 24; shift >= 0; shift -= 8) spelling += static_cast<char>(code >> shift);
}

void spell(std::string& spelling, std::string_view text, bool is_last) {
  if (is_last) {
    spelling += text;
    return;
  }
  for (const char byte : text) {
    spelling += byte;
    if (byte == '\0') spelling += '\1';
  }
  spelling += kEndOfText;
}

std::int32_t take_code(std::string_view& spelling) {
  std::int32_t code = 0;
  for (const char byte : spelling.substr(0, 4)) code = code << 8 | static_cast<unsigned char>(byte);
  spelling.remove_prefix(4);
  return code;
}

std::string take_text(std::string_view& spelling, bool is_last) {
  if (is_last) return std::string(spelling);
  std::string text;
  while (!spelling.starts_with(kEndOfText)) {
    text += spelling.front();
    spelling.remove_prefix(spelling.front() == '\0' ? 2 : 1);
  }
  spelling.remove_prefix(kEndOfText.size());
  return text;
}

}  // namespace

Grouping::Grouping(const data::Dataset& dataset, std::vector<KeyColumn> keys)
    : keys_(std::move(keys)) {
  for (const KeyColumn& key : keys_) {
    const data::Column& declared = dataset.column(key.name);
    columns_.push_back(
        key.edges.empty() ? declared : data::Column{key.name, data::derive(declared, key.edges)});
    if (is_text(declared)) size_.reset();
  }
  if (!size_) return;
  for (const data::Column& column : columns_) {
    *size_ *= std::ssize(column.labels());
    if (size_ > kMaxDeclaredRows) {
      throw InputError("these keys make more than {} groups: group by fewer or coarser columns",
                       kMaxDeclaredRows);
    }
  }
}

GroupIndex::GroupIndex(const Grouping& grouping, std::span<const std::string> scanned, int workers)
    : grouping_(grouping), workers_(workers) {
  for (const KeyColumn& key : grouping.keys()) {
    positions_.push_back(std::ranges::find(scanned, key.name) - scanned.begin());
  }
}

data::Codes GroupIndex::codes_of(std::size_t key, const data::Batch& batch, Worker& worker) const {
  const data::Column& column = grouping_.columns()[key];
  worker.codes.resize(batch.rows);
  if (!grouping_.keys()[key].edges.empty()) {
    const data::DerivedColumn& bins = *column.as<data::DerivedColumn>();
    std::ranges::transform(batch.numbers(positions_[key]), worker.codes.begin(),
                           [&](double value) { return bins.code_of(value); });
    return worker.codes;
  }
  const data::Codes codes = batch.codes(positions_[key]);
  const auto* categories = column.as<data::CategoryColumn>();
  if (categories == nullptr || !categories->other) return codes;
  std::ranges::replace_copy(codes, worker.codes.begin(), data::kMissingCode, *categories->other);
  return worker.codes;
}

void GroupIndex::assign(int worker, const data::Batch& batch, std::vector<std::uint32_t>& groups) {
  groups.assign(batch.rows, 0);
  if (grouping_.size()) {
    assign_declared(workers_[worker], batch, groups);
  } else {
    assign_spelt(workers_[worker], spell_keys(workers_[worker], batch, groups), groups);
  }
}

void GroupIndex::assign_declared(Worker& worker, const data::Batch& batch,
                                 std::span<std::uint32_t> groups) const {
  for (std::size_t key = 0; key < positions_.size(); ++key) {
    const data::Codes codes = codes_of(key, batch, worker);
    if (key == 0) {
      static_assert(static_cast<std::uint32_t>(data::kMissingCode) == kNoGroup);
      std::ranges::copy(codes, groups.begin());
      continue;
    }
    const auto labels = static_cast<std::uint32_t>(grouping_.columns()[key].labels().size());
    for (std::size_t row = 0; row < groups.size(); ++row) {
      const auto code = static_cast<std::uint32_t>(codes[row]);
      groups[row] =
          std::max(groups[row], code) == kNoGroup ? kNoGroup : groups[row] * labels + code;
    }
  }
}

// Also marks the rows that lack a key.
data::Texts GroupIndex::spell_keys(Worker& worker, const data::Batch& batch,
                                   std::span<std::uint32_t> groups) const {
  const bool is_lone = positions_.size() == 1;
  worker.built.resize(is_lone ? 0 : batch.rows);
  for (std::string& spelling : worker.built) spelling.clear();
  for (std::size_t key = 0; key < positions_.size(); ++key) {
    if (is_text(grouping_.columns()[key])) {
      const data::Texts texts = batch.texts(positions_[key]);
      for (std::size_t row = 0; row < batch.rows; ++row) {
        if (texts[row].empty()) groups[row] = kNoGroup;
        if (!is_lone) spell(worker.built[row], texts[row], key + 1 == positions_.size());
      }
      if (is_lone) return texts;
      continue;
    }
    const data::Codes codes = codes_of(key, batch, worker);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      if (codes[row] == data::kMissingCode) groups[row] = kNoGroup;
      spell(worker.built[row], codes[row]);
    }
  }
  worker.spellings.assign(worker.built.begin(), worker.built.end());
  return worker.spellings;
}

// Each step goes over all the rows, so that their waits for memory overlap. A hash only finds a
// candidate: rows share a group if their spellings are equal, and never otherwise.
void GroupIndex::assign_spelt(Worker& worker, data::Texts spellings,
                              std::span<std::uint32_t> groups) {
  constexpr std::size_t kAhead = 8;
  worker.hashes.resize(groups.size() + kAhead);
  worker.candidates.resize(groups.size());
  std::ranges::transform(spellings, worker.hashes.begin(), absl::Hash<std::string_view>());
  {
    const std::shared_lock lock(mutex_);
    for (std::size_t row = 0; row < groups.size(); ++row) {
      known_.prefetch(worker.hashes[row + kAhead]);
      const auto found = known_.find(worker.hashes[row]);
      worker.candidates[row] = found == known_.end() ? Known{} : found->second;
      __builtin_prefetch(worker.candidates[row].spelling.data());
    }
  }
  worker.misses.clear();
  for (std::size_t row = 0; row < groups.size(); ++row) {
    if (groups[row] == kNoGroup) continue;
    groups[row] = worker.candidates[row].number;
    if (worker.candidates[row].spelling != spellings[row]) worker.misses.push_back(row);
  }
  if (worker.misses.empty()) return;
  const std::scoped_lock lock(mutex_);
  for (const std::size_t row : worker.misses) groups[row] = number_of(spellings[row]);
}

std::uint32_t GroupIndex::number_of(std::string_view spelling) {
  for (std::size_t hash = absl::Hash<std::string_view>()(spelling);; ++hash) {
    Known& known = known_[hash];
    if (known.number == kNoGroup) {
      const auto number = static_cast<std::uint32_t>(spellings_.size());
      known = {spellings_.emplace_back(spelling), number};
    }
    if (known.spelling == spelling) return known.number;
  }
}

std::size_t GroupIndex::size() const { return grouping_.size().value_or(spellings_.size()); }

bool GroupIndex::precedes(std::uint32_t a, std::uint32_t b) const {
  return spellings_[a] < spellings_[b];
}

Json GroupIndex::key(std::uint32_t group) const {
  Json::object_t key;
  key.reserve(grouping_.columns().size());
  if (const auto size = grouping_.size()) {
    std::int64_t stride = *size;
    for (const data::Column& column : grouping_.columns()) {
      const std::int64_t labels = std::ssize(column.labels());
      stride /= labels;
      key[column.name] =
          data::label_json(column, static_cast<std::int32_t>(group / stride % labels));
    }
    return key;
  }
  std::string_view spelling = spellings_[group];
  for (const data::Column& column : grouping_.columns()) {
    key[column.name] = is_text(column)
                           ? Json(take_text(spelling, &column == &grouping_.columns().back()))
                           : data::label_json(column, take_code(spelling));
  }
  return key;
}

}  // namespace privet::stats
