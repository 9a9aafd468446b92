#include "privet/data/dataset_file.h"

#include <absl/container/flat_hash_set.h>

#include <nlohmann/json.hpp>

#include "privet/base/files.h"
#include "privet/base/toml.h"
#include "privet/data/column_json.h"
#include "privet/data/keys.h"
#include "privet/data/text_stream.h"

namespace privet::data {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMaxFileBytes = 32 << 20;
constexpr std::uintmax_t kMaxCategoryBytes = 64 << 20;  // In all files together.

Spelling spelling_from(const Keys& keys) {
  Spelling spelling;
  spelling.missing = keys.labels("missing");
  spelling.header = keys.labels("header");
  if (const auto name = keys.text("encoding")) spelling.encoding = checked_encoding(*name);
  if (const auto index = keys.choice("separator", {",", ";", "\t", "|"})) {
    spelling.separator = ",;\t|"[*index];
  }
  if (const auto index = keys.choice("decimal", {".", ","})) spelling.decimal = ".,"[*index];
  spelling.invalid_is_missing = keys.choice("on_invalid", {"error", "missing"}) == 1U;
  return spelling;
}

void add_spelling(const Spelling& spelling, Json& json) {
  if (!spelling.missing.empty()) json["missing"] = spelling.missing;
  if (!spelling.header.empty()) json["header"] = spelling.header;
  if (!spelling.encoding.empty()) json["encoding"] = spelling.encoding;
  if (spelling.separator) json["separator"] = std::string(1, *spelling.separator);
  if (spelling.decimal) json["decimal"] = std::string(1, *spelling.decimal);
  if (spelling.invalid_is_missing) json["on_invalid"] = "missing";
}

void read_unit(const Keys& keys, Dataset& dataset) {
  const Json* unit = keys.find("privacy_unit");
  if (unit == nullptr || (unit->is_string() && unit->get<std::string>().empty())) {
    throw InputError(
        "set `privacy_unit`, above [columns], to the column that identifies a person, or to "
        "\"row\" if nobody has more than one row");
  }
  dataset.privacy_unit = *keys.text("privacy_unit");
  if (const auto relation = keys.text("neighbours"))
    dataset.neighbours = parse_neighbours(*relation);
  dataset.public_size = keys.count("public_size");
  dataset.max_rows = keys.count("max_rows");
  if (dataset.neighbours == Neighbours::kReplaceOne && !dataset.public_size) {
    throw InputError("neighbours = \"replace-one\" needs the exact `public_size`");
  }
  if (!dataset.has_people() && dataset.max_rows > 1) {
    throw InputError("`max_rows` needs a `privacy_unit` that names the column of IDs");
  }
}

// Paths are relative to `folder`; with none, a key that names a file is refused.
Dataset dataset_from(const Json& json, const std::optional<fs::path>& folder) {
  const Keys keys(json);
  keys.allow_only({"source", "ledger", "privacy_unit", "neighbours", "public_size", "max_rows",
                   "missing", "header", "encoding", "separator", "decimal", "on_invalid",
                   "columns"});
  Dataset dataset;
  read_unit(keys, dataset);
  dataset.spelling = spelling_from(keys);
  const auto locate = [&](const std::string& name) {
    if (!folder) throw InputError("stored declarations cannot name a file");
    return *folder / name;
  };
  if (const auto name = keys.text("ledger")) dataset.ledger = locate(*name);
  if (const Json* table = keys.table("columns")) {
    for (const char* key :
         {"source", "ledger", "privacy_unit", "public_size", "max_rows", "missing", "neighbours",
          "header", "encoding", "separator", "decimal", "on_invalid"}) {
      if (table->contains(key) && !table->at(key).is_object()) {
        throw InputError("move the key `{}` above [columns]", key);
      }
    }
    std::uintmax_t bytes = 0;
    dataset.columns = columns_from_json(*table, [&](const std::string& name) {
      std::string text = read_file(dataset.category_files.emplace_back(locate(name)),
                                   "categories file", kMaxCategoryBytes);
      bytes += text.size();
      if (bytes <= kMaxCategoryBytes) return text;
      throw InputError("the categories files together pass {} bytes", kMaxCategoryBytes);
    });
  }
  return dataset;
}

void read_source(const Json* source, DatasetFile& file) {
  const auto name_in = [](const Json& value) {
    return *Keys(Json{{"source", value}}).text("source");
  };
  if (source == nullptr || source->empty()) {
    throw InputError("set `source`, above [columns], to the file that holds the rows");
  }
  if (!source->is_object()) {  // A single value iterates as a list of one.
    for (const Json& name : *source) file.tables.push_back(name_in(name));
    return;
  }
  for (const auto& item : source->items()) {
    file.arrays.emplace_back(item.key(), file.folder / name_in(item.value()));
  }
}

}  // namespace

DatasetFile read_dataset_file(const fs::path& path) {
  for (const char* suffix : {".csv", ".tsv", ".parquet", ".gz", ".npy"}) {
    if (path.extension() != suffix) continue;
    throw InputError("'{0}' is data; name its dataset file. 'privet template {0}' starts one.",
                     path.string());
  }
  const std::string text = read_file(path, "dataset file", kMaxFileBytes);
  try {
    const Json json = parse_toml(text);
    DatasetFile file{dataset_from(json, path.parent_path()), path.parent_path(), {}, {}};
    file.dataset.path = path;
    if (file.dataset.ledger.empty())
      file.dataset.ledger = fs::path(path).replace_extension(".ledger");
    read_source(Keys(json).find("source"), file);
    return file;
  } catch (const InputError& error) {
    throw InputError("in the dataset file '{}', {}", path.string(), error.what());
  }
}

DatasetFile dataset_file_from(const Json& keys, const fs::path& folder) {
  DatasetFile file{dataset_from(keys, folder), folder, {}, {}};
  if (const Json* source = Keys(keys).find("source")) read_source(source, file);
  return file;
}

Dataset parse_declarations(std::string_view toml) { return dataset_from(parse_toml(toml), ""); }

Dataset declarations_from_json(const Json& declarations) {
  if (!declarations.is_object()) throw InputError("the stored declarations are not a JSON object");
  return dataset_from(declarations, std::nullopt);
}

Json declarations_json(const Dataset& dataset, std::span<const std::string> columns) {
  Json json = {{"privacy_unit", dataset.privacy_unit}, {"neighbours", to_text(dataset.neighbours)}};
  if (dataset.public_size) json["public_size"] = *dataset.public_size;
  if (dataset.max_rows) json["max_rows"] = *dataset.max_rows;
  add_spelling(dataset.spelling, json);
  const auto origin = [&](const Column& column) {
    const auto* derived = column.as<DerivedColumn>();
    return derived != nullptr ? &dataset.column(derived->from) : nullptr;
  };
  absl::flat_hash_set<const Column*> used;
  for (const std::string& name : columns) {
    const Column& column = dataset.column(name);
    used.insert({&column, origin(column)});
  }
  Json::object_t table;
  table.reserve(used.size());
  for (const Column& column : dataset.columns) {
    if (used.contains(&column))
      table.emplace_back(column.name, column_json(column, origin(column)));
  }
  json["columns"] = std::move(table);
  return json;
}

}  // namespace privet::data
