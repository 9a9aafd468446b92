#include "privet/stats/cluster/subtotal.h"

#include "privet/stats/cluster/bytes.h"

namespace privet::stats::cluster {
namespace {

using mechanisms::DistinctValues;
using mechanisms::GridCounts;
using mechanisms::GroupMoments;
using mechanisms::KeyWeights;

// From the sender's numbers of one grouping to those here.
class Renumbering {
 public:
  Renumbering(ByteReader& reader, GroupIndex& index) {
    for (std::size_t left = reader.take_size(); left > 0; --left)
      numbers_.push_back(index.number_of(reader.take_text()));
    declared_ = index.spellings().empty() ? index.size() : 0;
  }

  std::uint32_t operator()(std::uint32_t group) const {
    if (group < declared_) return group;
    require_intact(group < numbers_.size());
    return numbers_[group];
  }

 private:
  std::vector<std::uint32_t> numbers_;
  std::size_t declared_;
};

struct CellReader {
  ByteReader& reader;
  const Renumbering& groups;
  const Renumbering* texts;  // Where the values are the numbers of text keys.

  // Calls take(group) at the start of each cell.
  template <typename Take>
  void for_each(const Take& take) const {
    for (auto group = reader.take<std::uint32_t>(); group != kNoGroup;
         group = reader.take<std::uint32_t>()) {
      take(groups(group));
    }
  }
};

// Each cell starts with its group, and kNoGroup follows the last. Plan::ceilings relies on their
// sizes: a weight takes no more than a count, and a point of a grid no more than a distinct value.

void put_cells(std::string& bytes, const GroupMoments& tally) {
  for (std::uint32_t group = 0; group < tally.size(); ++group) {
    const mechanisms::Moments moments = tally[group];
    if (moments.count == 0) continue;
    put(bytes, group, moments.count);
    if (tally.order() >= GroupMoments::kSum) put(bytes, moments.sum);
    if (tally.order() == GroupMoments::kSquares) put(bytes, moments.squares);
  }
  put(bytes, kNoGroup);
}

void add_cells(const CellReader& cells, GroupMoments& tally) {
  cells.for_each([&](std::uint32_t group) {
    mechanisms::Moments moments{cells.reader.take<std::int64_t>()};
    if (tally.order() >= GroupMoments::kSum) moments.sum = cells.reader.take<Int128>();
    if (tally.order() == GroupMoments::kSquares) moments.squares = cells.reader.take<Int128>();
    tally.add(group, moments);
  });
}

void put_cells(std::string& bytes, const KeyWeights& tally) {
  for (std::uint32_t group = 0; group < tally.weights().size(); ++group) {
    if (tally.weights()[group] != 0) put(bytes, group, tally.weights()[group]);
  }
  put(bytes, kNoGroup);
}

void add_cells(const CellReader& cells, KeyWeights& tally) {
  cells.for_each([&](std::uint32_t group) { tally.add(group, cells.reader.take<std::int64_t>()); });
}

void put_cells(std::string& bytes, const GridCounts& tally) {
  tally.for_each([&](std::uint32_t group, std::uint32_t point, std::int64_t rows) {
    put(bytes, group, point, rows);
  });
  put(bytes, kNoGroup);
}

void add_cells(const CellReader& cells, GridCounts& tally) {
  cells.for_each([&](std::uint32_t group) {
    const auto point = cells.reader.take<std::uint32_t>();
    require_intact(point >= tally.grid().first() && point <= tally.grid().last());
    tally.add(group, point, cells.reader.take<std::int64_t>());
  });
}

void put_cells(std::string& bytes, const DistinctValues& tally) {
  for (const auto& [group, value] : tally.seen()) put(bytes, group, std::uint32_t{0}, value);
  put(bytes, kNoGroup);
}

void add_cells(const CellReader& cells, DistinctValues& tally) {
  cells.for_each([&](std::uint32_t group) {
    require_intact(cells.reader.take<std::uint32_t>() == 0);
    const auto value = cells.reader.take<double>();
    tally.add(group,
              cells.texts != nullptr ? (*cells.texts)(static_cast<std::uint32_t>(value)) : value);
  });
}

// The tallies for purchases have no groups: each is one array of counts.
template <Plain Counts>
void put_cells(std::string& bytes, const Counts& tally) {
  put(bytes, tally);
}

template <Plain Counts>
void add_cells(const CellReader& cells, Counts& tally) {
  tally.merge(cells.reader.take<Counts>());
}

}  // namespace

Subtotal Subtotal::empty(std::span<const Question> questions) {
  Subtotal subtotal;
  for (const Question& question : questions) subtotal.tallies.push_back(question.tally);
  return subtotal;
}

std::string Subtotal::bytes(const GroupIndexes& indexes) const {
  std::string bytes;
  put(bytes, buckets, people);
  put_counts(bytes, counts);
  put_size(bytes, people_by_rows.size());
  for (const auto& [rows, count] : people_by_rows) put(bytes, rows, count);
  for (const GroupIndex& index : indexes) {
    put_size(bytes, index.spellings().size());
    for (const std::string& spelling : index.spellings()) put_text(bytes, spelling);
  }
  for (const Tally& tally : tallies)
    std::visit([&](const auto& cells) { put_cells(bytes, cells); }, tally);
  return bytes;
}

void Subtotal::add(std::string_view bytes, std::span<const Question> questions,
                   GroupIndexes& indexes) {
  ByteReader reader(bytes);
  const auto others = reader.take<decltype(buckets)>();
  if ((buckets & others).any()) {
    throw Error(
        "Spark handed the same people to two tasks, so their caps would not hold. Check for "
        "extensions that change how Spark shuffles.");
  }
  buckets |= others;
  people += reader.take<std::int64_t>();
  add_counts(reader, counts);
  for (std::size_t left = reader.take_size(); left > 0; --left) {
    const auto rows = reader.take<std::int64_t>();
    people_by_rows[rows] += reader.take<std::int64_t>();
  }
  std::vector<Renumbering> numbers;
  numbers.reserve(indexes.size());
  for (GroupIndex& index : indexes) numbers.emplace_back(reader, index);
  for (std::size_t at = 0; at < questions.size(); ++at) {
    const View& view = questions[at].view;
    const CellReader cells{
        reader, numbers[view.grouping],
        view.value.kind == Value::kTextKey ? &numbers[view.value.grouping] : nullptr};
    std::visit([&](auto& tally) { add_cells(cells, tally); }, tallies[at]);
  }
  require_intact(reader.at_end());
}

}  // namespace privet::stats::cluster
