#include "privet/data/column_json.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "privet/base/errors.h"
#include "privet/data/dates.h"
#include "privet/data/keys.h"
#include "privet/data/numbers.h"
#include "privet/data/text.h"

namespace privet::data {
namespace {

constexpr std::size_t kMaxColumns = 20'000;
constexpr std::size_t kMaxLabels = 5'000'000;  // In all columns together.
constexpr std::size_t kMaxDimensions = 8;
const std::initializer_list<std::string_view> kPeriods = {"day", "week", "month", "quarter",
                                                          "year"};

double point_from(const Json& value, bool date, std::string_view key) {
  if (date) {
    if (const auto day = iso_date(value.is_string() ? value.get<std::string>() : "")) return *day;
    throw InputError("`{}` takes dates here, such as 2020-12-31", key);
  }
  if (value.is_number() || value == "inf" || value == "-inf") return number_from_json(value);
  throw InputError("`{}` takes numbers here, with no quotes", key);
}

Json points_json(std::span<const double> points, bool dates) {
  Json list = Json::array();
  for (const double point : points)
    list.push_back(dates ? Json(date_text(point)) : json_number(point));
  return list;
}

std::optional<Bounds> bounds_from(const Keys& keys, bool dates) {
  const Json* list = keys.list("bounds");
  if (list == nullptr) return std::nullopt;
  if (list->size() != 2) throw InputError("`bounds` must be [lower, upper]");
  const Bounds bounds{point_from(list->front(), dates, "bounds"),
                      point_from(list->back(), dates, "bounds")};
  if (!std::isfinite(bounds.upper - bounds.lower)) throw InputError("`bounds` must be finite");
  if (bounds.lower >= bounds.upper) {
    throw InputError("`bounds` must be [lower, upper], with the lower below the upper");
  }
  return bounds;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> labels;
  for (const auto line : absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipEmpty())) {
    std::string label = label_from(std::string(line), "categories_file");
    if (label.size() >= 2 && label.front() == '"' && label.back() == '"') {
      label = trim(label.substr(1, label.size() - 2));
    }
    if (!label.empty()) labels.push_back(std::move(label));
    if (labels.size() > kMaxCategories) break;
  }
  return labels;
}

void add_aliases(const Json& aliases, const absl::flat_hash_map<std::string, std::int32_t>& codes,
                 CategoryColumn& column) {
  for (const auto& item : aliases.items()) {
    const std::string alias = label_from(item.key(), "aliases");
    const auto target = codes.find(label_from(item.value(), "aliases"));
    if (target == codes.end()) {
      throw InputError("the alias '{}' must point to a declared category", alias);
    }
    if (const auto same = codes.find(alias); same != codes.end() && same != target) {
      throw InputError("the alias '{}' is a category too; keep one of them", alias);
    }
    if (alias.empty()) throw InputError("an alias cannot be empty; empty cells are missing");
    column.aliases.emplace(alias, target->second);
  }
}

CategoryColumn category_from(const Keys& keys, const CategoryFileReader& read_categories) {
  keys.allow_only({"categories", "categories_file", "aliases", "other", "required", "type"});
  CategoryColumn column;
  const Json* listed = keys.list("categories");
  const auto file = keys.text("categories_file");
  if (listed != nullptr && file)
    throw InputError("give `categories` or `categories_file`, not both");
  column.labels = file ? lines_of(read_categories(*file)) : keys.labels("categories");
  if (column.labels.empty() || column.labels.size() > kMaxCategories) {
    throw InputError("list from 1 to {} `categories`, or use type = \"text\"", kMaxCategories);
  }
  const Json* other = keys.find("other");
  column.numeric = listed != nullptr && std::ranges::all_of(*listed, [&](const Json& label) {
                     return label.is_number() || (other != nullptr && label == *other);
                   });
  absl::flat_hash_map<std::string, std::int32_t> codes;
  codes.reserve(column.labels.size());
  for (const std::string& label : column.labels) {
    if (!codes.emplace(label, codes.size()).second) {
      throw InputError("the category '{}' is listed twice", label);
    }
  }
  if (other != nullptr) {
    const auto [entry, is_new] = codes.emplace(label_from(*other, "other"), codes.size());
    if (is_new) column.labels.push_back(entry->first);
    column.other = entry->second;
  }
  if (codes.contains("")) throw InputError("a category cannot be empty; empty cells are missing");
  if (const Json* aliases = keys.table("aliases")) add_aliases(*aliases, codes, column);
  return column;
}

ArrayColumn array_from(const Keys& keys) {
  keys.allow_only({"shape", "bounds", "required"});
  ArrayColumn column{{}, bounds_from(keys, false)};
  double elements = 1;
  for (const Json& extent : *keys.list("shape")) {
    column.shape.push_back(extent.is_number_integer() ? extent.get<std::int64_t>() : 0);
    elements *= std::max(static_cast<double>(column.shape.back()), 0.0);
  }
  if (column.shape.empty() || column.shape.size() > kMaxDimensions ||
      !(elements >= 1 && elements <= kMaxArrayElements)) {
    throw InputError("`shape` takes 1 to {} whole numbers above 0, whose product is at most {}",
                     kMaxDimensions, kMaxArrayElements);
  }
  return column;
}

DateColumn date_from(const Keys& keys) {
  keys.allow_only({"type", "bounds", "format", "required"});
  DateColumn column{bounds_from(keys, true), keys.text("format").value_or("")};
  if (!column.format.empty() && !is_date_format(column.format)) {
    throw InputError(
        "`format` needs a year, and is made of %Y %y %m %b %d %j %H %M %S and the like");
  }
  return column;
}

DerivedColumn derived_from(const Keys& keys, const Column& from) {
  keys.allow_only({"from", "edges", "width", "period"});
  std::vector<BinRule> rules;
  if (const Json* list = keys.list("edges")) {
    std::vector<double> edges;
    for (const Json& edge : *list) {
      edges.push_back(point_from(edge, from.as<DateColumn>() != nullptr, "edges"));
    }
    rules.emplace_back(std::move(edges));
  }
  if (const Json* width = keys.find("width")) {
    rules.emplace_back(BinWidth{point_from(*width, false, "width")});
  }
  if (const auto period = keys.choice("period", kPeriods)) {
    rules.emplace_back(static_cast<Period>(*period));
  }
  if (rules.size() != 1) throw InputError("`from` needs one of `edges`, `width` and `period`");
  return derive(from, std::move(rules.front()));
}

decltype(Column::kind) kind_from(const Keys& keys, const CategoryFileReader& read_categories) {
  if (keys.find("shape") != nullptr) return array_from(keys);
  keys.choice("type", {"number", "date", "text", "category"});
  const Json* bounds = keys.list("bounds");
  std::string type = keys.text("type").value_or("");
  if (type.empty() &&
      (keys.find("categories") != nullptr || keys.find("categories_file") != nullptr)) {
    type = "category";
  } else if (type.empty() && bounds != nullptr) {
    const bool dates = !bounds->empty() && iso_date(label_from(bounds->front(), "bounds"));
    type = dates ? "date" : "number";
  }
  if (type == "category") return category_from(keys, read_categories);
  if (type == "date") return date_from(keys);
  if (type == "text") {
    keys.allow_only({"type", "required"});
    return TextColumn{};
  }
  if (type == "number") {
    keys.allow_only({"type", "bounds", "required"});
    return NumberColumn{bounds_from(keys, false)};
  }
  keys.allow_only({"bounds", "categories", "categories_file", "type", "from", "shape", "required",
                   "aliases", "other", "format", "edges", "width", "period"});
  throw InputError("say what it holds, with `bounds`, `categories`, `type` or `from`");
}

void add_categories(const Column& column, const CategoryColumn& category, Json& json) {
  Json& list = json["categories"] = Json::array();
  for (std::int32_t code = 0; code < std::ssize(category.labels); ++code) {
    // Answers give a number past 2^53 as text, which here would make the whole column text.
    const bool is_number = category.numeric && code != category.other;
    Json label = label_json(column, code);
    list.push_back(is_number && label.is_string() ? parse_json(category.labels[code], "a category")
                                                  : std::move(label));
  }
  Json::object_t aliases;
  for (const auto& [alias, code] : category.aliases)
    aliases.emplace_back(alias, category.labels[code]);
  if (!aliases.empty()) json["aliases"] = std::move(aliases);
  if (category.other) json["other"] = label_json(column, *category.other);
}

}  // namespace

std::vector<Column> columns_from_json(const Json& table,
                                      const CategoryFileReader& read_categories) {
  if (table.size() > kMaxColumns) throw InputError("declare at most {} columns", kMaxColumns);
  std::vector<Column> columns(table.size());
  absl::flat_hash_map<std::string, const Column*> stored;
  std::size_t labels = 0;
  const auto read = [&](const Json& declaration, Column& column) {
    if (!declaration.is_object())
      throw InputError("it must be a table, as in {{ bounds = [0, 9] }}");
    const Keys keys(declaration);
    if (const auto from = keys.text("from")) {
      const auto found = stored.find(*from);
      if (found == stored.end())
        throw InputError("`from` must name a declared number or date column");
      column.kind = derived_from(keys, *found->second);
    } else {
      column.kind = kind_from(keys, read_categories);
      column.required = keys.flag("required");
      stored.emplace(column.name, &column);
    }
    labels += column.labels().size();
    if (labels > kMaxLabels)
      throw InputError("all columns together pass {} categories", kMaxLabels);
  };
  for (const bool derived : {false, true}) {
    for (std::size_t index = 0; const auto& item : table.items()) {
      Column& column = columns[index++];
      if (item.value().contains("from") != derived) continue;
      column.name = item.key();
      try {
        if (trim(column.name).empty()) throw InputError("it needs a name");
        read(item.value(), column);
      } catch (const InputError& error) {
        throw InputError("column '{}': {}", column.name, error.what());
      }
    }
  }
  return columns;
}

Json column_json(const Column& column, const Column* from) {
  Json json = Json::object();
  const auto* date = column.as<DateColumn>();
  if (const auto* category = column.as<CategoryColumn>()) {
    add_categories(column, *category, json);
  } else if (const auto* array = column.as<ArrayColumn>()) {
    json["shape"] = array->shape;
  } else if (const auto* derived = column.as<DerivedColumn>()) {
    json["from"] = derived->from;
    if (const auto* period = std::get_if<Period>(&derived->rule)) {
      json["period"] = kPeriods.begin()[static_cast<int>(*period)];
    } else if (const auto* width = std::get_if<BinWidth>(&derived->rule)) {
      json["width"] = json_number(width->value);
    } else {
      json["edges"] = points_json(derived->edges, from->as<DateColumn>() != nullptr);
    }
  } else {
    json["type"] = column.kind_name();
  }
  if (const auto bounds = column.bounds()) {
    json["bounds"] = points_json(std::array{bounds->lower, bounds->upper}, date != nullptr);
  }
  if (date != nullptr && !date->format.empty()) json["format"] = date->format;
  if (column.required) json["required"] = true;
  return json;
}

}  // namespace privet::data
