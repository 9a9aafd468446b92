// CSV and Parquet files, plain or gzipped, from their first bytes to typed columns.
#include <cmath>
#include <nlohmann/json.hpp>

#include "harness.h"
#include "privet/base/toml.h"
#include "privet/data/scan.h"
#include "privet/data/text.h"
#include "privet/formats/dataset_template.h"
#include "privet/formats/file_source.h"

namespace privet::fuzz {
namespace {

// Sensitivities rest on this.
void require_as_declared(const data::Column& column, const data::Batch& batch, std::size_t index) {
  if (column.as<data::TextColumn>() != nullptr) {
    for (const std::string_view text : batch.texts(index)) {
      require(data::is_utf8(text) && data::trim(text) == text, "text is trimmed UTF-8");
    }
  } else if (!column.labels().empty()) {
    for (const std::int32_t code : batch.codes(index)) {
      require(code >= data::kMissingCode && code < std::ssize(column.labels()), "a code exists");
    }
  } else {
    const auto bounds = column.bounds();
    for (const double value : batch.numbers(index)) {
      require(bounds ? !(value < bounds->lower || value > bounds->upper) : !std::isinf(value),
              "a number is within its bounds");
    }
  }
}

void scan_visits(const std::filesystem::path& file, const data::Spelling& spelling) {
  static const data::Dataset kDeclared = data::parse_declarations(kVisits);
  data::Dataset dataset = kDeclared;
  dataset.source = formats::file_source({}, {file}, formats::Origin::kDataset);
  dataset.spelling = spelling;
  data::ScanRequest request;
  for (const data::Column& column : dataset.columns) request.columns.push_back(column.name);
  ThreadPool pool(1);
  data::scan(dataset, request, pool, [&](int, const data::Batch& batch) {
    for (std::size_t index = 0; index < dataset.columns.size(); ++index) {
      require_as_declared(dataset.columns[index], batch, index);
    }
  });
}

}  // namespace

void try_input(std::string_view input) {
  const std::filesystem::path file = saved("table.csv", input);
  std::string form;
  accepted([&] { form = formats::dataset_template(file).text; });
  require_accepted([&] { parse_toml(form); });

  data::Spelling spelling;
  spelling.missing = {"?", "-999", "1900-01-01"};
  if (!accepted([&] { scan_visits(file, spelling); })) {
    spelling.invalid_is_missing = true;
    spelling.encoding = "windows-1252";
    spelling.decimal = ',';
    if (input.find("age") == std::string_view::npos) {
      spelling.header = {"id", "age", "cost", "sex", "grade", "home town", "seen", "born"};
    }
    accepted([&] { scan_visits(file, spelling); });
  }
}

}  // namespace privet::fuzz
