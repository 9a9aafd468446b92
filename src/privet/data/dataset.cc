#include "privet/data/dataset.h"

#include <algorithm>

#include "privet/data/source.h"
#include "privet/data/text.h"

namespace privet::data {

namespace fs = std::filesystem;

const Column& Dataset::column(std::string_view name) const {
  auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end()) {
    found =
        std::ranges::find(columns, folded(name), [](const Column& c) { return folded(c.name); });
  }
  if (found != columns.end()) return *found;
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& declared : columns) names.push_back(declared.name);
  throw InputError("the column '{}' is not declared; add it under [columns] in the dataset file{}",
                   name, names.empty() ? "" : ", or use one of " + name_list(names));
}

std::vector<fs::path> files_of(const Dataset& dataset) {
  std::vector<fs::path> files = dataset.source ? dataset.source->files() : std::vector<fs::path>{};
  files.insert(files.end(), dataset.category_files.begin(), dataset.category_files.end());
  if (!dataset.path.empty()) files.push_back(dataset.path);
  if (!dataset.ledger.empty()) files.push_back(dataset.ledger);
  return files;
}

void require_not_part_of(const Dataset& dataset, const fs::path& output) {
  if (output.empty()) return;
  const fs::path target = resolved(output);
  for (const fs::path& file : files_of(dataset)) {
    std::error_code absent;
    if (resolved(file) != target && !fs::equivalent(file, output, absent)) continue;
    throw InputError("writing '{}' would overwrite a file of the dataset; choose another name",
                     output.string());
  }
  if (dataset.source && dataset.source->would_read(target)) {
    throw InputError(
        "'{}' matches the dataset's `source`, so it would later be read as data; "
        "choose another name or folder",
        output.string());
  }
}

std::string fingerprint(const Dataset& dataset) {
  if (!dataset.source) return "";
  std::vector<std::string> stored;
  if (dataset.has_people()) stored.push_back(dataset.privacy_unit);
  for (const Column& column : dataset.columns) {
    if (column.as<DerivedColumn>() == nullptr) stored.push_back(column.name);
  }
  return dataset.source->fingerprint_of(stored, RowOrder::kSame);
}

}  // namespace privet::data
