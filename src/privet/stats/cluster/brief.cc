#include "privet/stats/cluster/brief.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "privet/stats/cluster/bytes.h"

namespace privet::stats::cluster {
namespace {

using mechanisms::GridCounts;
using mechanisms::GroupMoments;

void put_texts(std::string& bytes, std::span<const std::string> texts) {
  put_size(bytes, texts.size());
  for (const std::string& text : texts) put_text(bytes, text);
}

std::vector<std::string> take_texts(ByteReader& reader) {
  std::vector<std::string> texts;
  for (std::size_t left = reader.take_size(); left > 0; --left)
    texts.emplace_back(reader.take_text());
  return texts;
}

void put_grouping(std::string& bytes, const Grouping& grouping) {
  put_size(bytes, grouping.keys().size());
  for (const KeyColumn& key : grouping.keys()) {
    put_text(bytes, key.name);
    put_size(bytes, key.edges.size());
    for (const double edge : key.edges) put(bytes, edge);
  }
}

Grouping take_grouping(ByteReader& reader, const data::Dataset& dataset) {
  std::vector<KeyColumn> keys(reader.take_size());
  for (KeyColumn& key : keys) {
    key.name = reader.take_text();
    reader.take(reader.take_size(), key.edges);
  }
  return {dataset, std::move(keys)};
}

void put_view(std::string& bytes, const View& view) {
  put(bytes, view.filter, view.grouping, view.value.kind);
  put_text(bytes, view.value.column);
  put_text(bytes, view.value.match);
  put(bytes, view.value.grouping, view.caps.rows, view.caps.groups, view.caps.distinct);
}

// Here and below, what stands in braces is taken from left to right.
View take_view(ByteReader& reader) {
  return {reader.take<std::size_t>(),
          reader.take<std::size_t>(),
          {reader.take<Value::Kind>(), std::string(reader.take_text()),
           std::string(reader.take_text()), reader.take<std::size_t>()},
          {reader.take<std::int64_t>(), reader.take<std::int64_t>(), reader.take<bool>()}};
}

void put_empty_tally(std::string& bytes, const Tally& tally) {
  put_size(bytes, tally.index());
  if (const auto* moments = std::get_if<GroupMoments>(&tally)) {
    put(bytes, moments->order(), moments->grid());
  } else if (const auto* counts = std::get_if<GridCounts>(&tally)) {
    put(bytes, counts->grid().lower(), counts->grid().upper(), counts->grid().most_points());
  }
}

template <std::size_t candidate = 0>
Tally take_empty_tally(ByteReader& reader, std::size_t kind) {
  if constexpr (candidate + 1 < std::variant_size_v<Tally>) {
    if (kind != candidate) return take_empty_tally<candidate + 1>(reader, kind);
  }
  using Kind = std::variant_alternative_t<candidate, Tally>;
  if constexpr (std::is_same_v<Kind, GroupMoments>) {
    return Kind{reader.take<GroupMoments::Order>(), reader.take<mechanisms::Grid>()};
  } else if constexpr (std::is_same_v<Kind, GridCounts>) {
    return Kind({reader.take<double>(), reader.take<double>(), reader.take<std::int64_t>()});
  } else {
    return Kind();
  }
}

}  // namespace

std::string Brief::bytes(const data::Dataset& dataset, const Layout& layout) {
  std::vector<std::string> used = layout.columns;
  for (const data::Filter& filter : layout.filters)
    std::ranges::copy(filter.columns(), std::back_inserter(used));
  std::string bytes;
  put_text(bytes, json_text(data::declarations_json(dataset, used)));
  put_texts(bytes, layout.columns);
  put_size(bytes, layout.filters.size());
  for (const data::Filter& filter : layout.filters) put_texts(bytes, filter.texts());
  put_size(bytes, layout.groupings.size());
  for (const Grouping& grouping : layout.groupings) put_grouping(bytes, grouping);
  return bytes;
}

Brief::Brief(std::string_view bytes) {
  ByteReader reader(bytes);
  dataset = data::declarations_from_json(parse_json(reader.take_text(), "the declarations"));
  layout.columns = take_texts(reader);
  for (std::size_t left = reader.take_size(); left > 0; --left)
    layout.filters.push_back(data::parse_filter(dataset, take_texts(reader)));
  for (std::size_t left = reader.take_size(); left > 0; --left)
    layout.groupings.push_back(take_grouping(reader, dataset));
  require_intact(reader.at_end());
}

std::string Pass::bytes() const {
  std::string bytes;
  put(bytes, most_bytes);
  for (const Question& question : questions) {
    put_view(bytes, question.view);
    put_empty_tally(bytes, question.tally);
  }
  return bytes;
}

Pass Pass::from(std::string_view bytes) {
  ByteReader reader(bytes);
  Pass pass{{}, reader.take<std::size_t>()};
  while (!reader.at_end())
    pass.questions.push_back({take_view(reader), take_empty_tally(reader, reader.take_size())});
  return pass;
}

}  // namespace privet::stats::cluster
