#include "privet/stats/post_processing.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "privet/data/numbers.h"

namespace privet::stats {
namespace {

constexpr const char* kNote = "post_processing";

bool has_size(std::string_view statistic) {
  return statistic != "quantile" && statistic != "median";
}

double size_of(const Json& row) {
  for (const char* field : {"count", "denominator"}) {
    if (row.contains(field)) return row[field];
  }
  return row["value"];
}

std::span<Json> releases_of(Json& answer) {
  if (answer.contains("releases")) return answer["releases"].get_ref<Json::array_t&>();
  return {&answer, 1};
}

PostProcessing take_note(Json& release) {
  const Json note = release.value(kNote, Json::object());
  release.erase(kNote);
  PostProcessing noted{note.contains("nonnegative"), std::nullopt};
  if (note.contains("suppress_below")) noted.suppress_below = note["suppress_below"].get<double>();
  return noted;
}

void change_rows(Json& release, const PostProcessing& asked) {
  if (!release.contains("rows")) return;
  auto& rows = release["rows"].get_ref<Json::array_t&>();
  if (asked.nonnegative) {
    for (Json& row : rows) {
      for (const char* field : {"value", "low", "high"}) {
        if (row[field] < 0) row[field] = 0;
      }
    }
    release["nonnegative"] = true;
  }
  if (asked.suppress_below && has_size(release["statistic"].get<std::string>())) {
    const double least = *asked.suppress_below;
    release["suppressed"] =
        std::erase_if(rows, [&](const Json& row) { return size_of(row) < least; });
    release["suppress_below"] = json_number(least);
  }
}

using Cells = std::vector<const Json*>;

template <typename Value>
std::vector<Value> values_of(const Cells& cells) {
  std::vector<Value> values;
  values.reserve(cells.size());
  for (const Json* cell : cells) values.push_back(cell->get<Value>());
  return values;
}

std::vector<std::string> texts_of(const Cells& cells) {
  std::vector<std::string> texts;
  texts.reserve(cells.size());
  for (const Json* cell : cells) {
    texts.push_back(cell->is_string() ? cell->get<std::string>() : data::number_text(*cell));
  }
  return texts;
}

// Categories that are numbers become text where one of them is a word, as `other` may be.
data::TableColumn column_of(std::string name, const Cells& cells, bool is_key) {
  if (cells.empty() ? is_key : std::ranges::any_of(cells, &Json::is_string)) {
    return {std::move(name), texts_of(cells)};
  }
  if (is_key && std::ranges::all_of(cells, &Json::is_number_integer)) {
    return {std::move(name), values_of<std::int64_t>(cells)};
  }
  return {std::move(name), values_of<double>(cells)};
}

}  // namespace

PostProcessing PostProcessing::from(const Options& options) {
  return {options.has("nonnegative"), options.number("suppress-below")};
}

void PostProcessing::require_fit(std::string_view statistic) const {
  if (suppress_below && !has_size(statistic)) {
    throw InputError(
        "--suppress-below judges a row by its noisy count, and a {} has none. Release the counts "
        "of the same groups, and leave out the small ones.",
        statistic);
  }
}

PostProcessing PostProcessing::with(const PostProcessing& other) const {
  return {nonnegative || other.nonnegative, std::max(suppress_below, other.suppress_below)};
}

void PostProcessing::note_in(Json& release) const {
  if (nonnegative) release[kNote]["nonnegative"] = true;
  if (suppress_below) release[kNote]["suppress_below"] = *suppress_below;
}

void PostProcessing::apply(Json& answer) const {
  for (Json& release : releases_of(answer)) change_rows(release, with(take_note(release)));
}

void forget_post_processing(Json& answer) {
  for (Json& release : releases_of(answer)) release.erase(kNote);
}

data::Table table_of(const Json& release) {
  const Json& rows = release["rows"];
  std::vector<std::string> fields = {"value", "low", "high"};
  if (!rows.empty()) {
    fields.clear();
    for (const auto& field : rows.front().items()) {
      if (field.key() != "key") fields.push_back(field.key());
    }
  }
  data::Table table;
  const auto add = [&](const std::string& name, const std::string& field, bool is_key) {
    Cells cells;
    cells.reserve(rows.size());
    for (const Json& row : rows) cells.push_back(&(is_key ? row.at("key") : row).at(field));
    table.push_back(column_of(name, cells, is_key));
  };
  for (const std::string key : release["keys"]) {
    const bool clashes = std::ranges::find(fields, key) != fields.end();
    add(clashes ? key + "_key" : key, key, true);
  }
  for (const std::string& field : fields) add(field, field, false);
  return table;
}

}  // namespace privet::stats
