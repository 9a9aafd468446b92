// Dataset files. What is accepted can be stored in a ledger or a model, and read back.
#include <nlohmann/json.hpp>

#include "harness.h"
#include "privet/base/toml.h"
#include "privet/data/dataset_file.h"

namespace privet::fuzz {
namespace {

// A `categories_file` is opened, and must not lead out of the fuzzer's folder.
bool may_name_another_folder(std::string_view input) {
  const std::string text = json_text(parse_toml(input));
  return text.find("categories_file") != std::string::npos && text.find('/') != std::string::npos;
}

std::string stored(const data::Dataset& dataset) {
  std::vector<std::string> names;
  names.reserve(dataset.columns.size());
  for (const data::Column& column : dataset.columns) names.push_back(column.name);
  return json_text(data::declarations_json(dataset, names));
}

}  // namespace

void try_input(std::string_view input) {
  if (may_name_another_folder(input)) return;
  const data::Dataset dataset = data::read_dataset_file(saved("dataset.toml", input)).dataset;
  require_accepted([&] {
    const std::string text = stored(dataset);
    const data::Dataset again = data::declarations_from_json(parse_json(text, "the copy"));
    require(stored(again) == text, "stored declarations read back");
    for (const data::Column& column : dataset.columns) {
      require(std::ranges::equal(column.labels(), again.column(column.name).labels()),
              "codes keep their labels");
      if (column.labels().empty()) continue;
      require(data::code_of(column, column.labels().front()) == 0, "a label finds its code");
    }
  });
}

}  // namespace privet::fuzz
