// The commands that help to write a dataset file: template and check.
#include <nlohmann/json.hpp>

#include "privet/cli/commands.h"
#include "privet/cli/table.h"
#include "privet/data/check.h"
#include "privet/formats/dataset_template.h"
#include "privet/report/wording.h"
#include "privet/stats/cluster/driver.h"

namespace privet::cli {
namespace {

constexpr const char* kNotice = "These figures are exact and are not for publication.";

ExitCode run_template(const Options& options, Caller& caller) {
  const formats::DatasetTemplate made = formats::dataset_template(*options.text("file"));
  if (!made.note.empty()) caller.tell(made.note);
  caller.answer({{"columns", made.columns}, {"text", made.text}},
                [&](const Json&) { return made.text; });
  return kDone;
}

Json check_json(const data::Dataset& dataset, const data::CheckResult& result) {
  Json json = {{"private", false},
               {"notice", kNotice},
               {"rows", result.counts.rows},
               {"people", result.units},
               {"privacy_unit", dataset.privacy_unit}};
  if (dataset.public_size) json["public_size"] = *dataset.public_size;
  Json& columns = json["columns"] = Json::array();
  for (const data::CellCounts& counts : result.counts.columns) {
    const data::Column& column = dataset.columns[columns.size()];
    columns.push_back({{"name", column.name},
                       {"type", column.kind_name()},
                       {"missing", counts.missing},
                       {"invalid", counts.invalid},
                       {"clamped", counts.clamped},
                       {"other", counts.other}});
  }
  Json& caps = json["caps"] = Json::array();
  for (const data::CapLoss& loss : result.caps) {
    caps.push_back({{"max_rows", loss.max_rows},
                    {"rows_lost", loss.rows_lost},
                    {"people_capped", loss.people_capped},
                    {"declared", dataset.max_rows == loss.max_rows}});
  }
  return json;
}

std::string check_text(const Json& answer) {
  const std::int64_t rows = answer["rows"];
  std::string text = fmt::format("{}\n\n{} rows", kNotice, rows);
  if (answer["privacy_unit"] != "row")
    text += fmt::format(" of {} people", answer["people"].dump());
  std::vector<Row> columns = {{"column", "type", "missing", "invalid", "clamped", "other"}};
  for (const Json& column : answer["columns"]) {
    columns.push_back(report::plain_each(column));
  }
  text += "\n\n" + table_text(columns);
  if (answer["caps"].empty()) return text;
  std::vector<Row> caps = {{"max_rows", "rows lost", "share", "people capped"}};
  for (const Json& cap : answer["caps"]) {
    caps.push_back(
        {cap["max_rows"].dump() + (cap["declared"] == true ? " (declared)" : ""),
         cap["rows_lost"].dump(),
         fmt::format("{:.1f}%", 100 * cap["rows_lost"].get<double>() / static_cast<double>(rows)),
         cap["people_capped"].dump()});
  }
  return text + "\n" + table_text(caps) +
         "\nA cap or a bound chosen from these figures depends on the data, outside the "
         "guarantee.\n"
         "Declare one that is known beforehand, or leave it out and privet buys it.\n";
}

ExitCode run_check(const Options&, Caller& caller) {
  const data::Dataset dataset = caller.dataset("dataset");
  ThreadPool pool;
  const data::CheckResult result = stats::cluster::cluster_of(dataset) != nullptr
                                       ? stats::cluster::check(dataset)
                                       : data::check(dataset, pool);
  data::require_public_size(dataset, result.units);
  caller.answer(check_json(dataset, result), check_text);
  return kDone;
}

}  // namespace

Commands dataset_commands() {
  return {
      {"template",
       "Print a dataset file to fill in, from a file's header alone",
       "privet template visits.csv > visits.toml",
       {{{Flag::kArgument, "file", "", "A CSV, TSV, Parquet, IDX or NPY file, or a glob"}}},
       run_template},
      {"check",
       "Read the source against the dataset file, free and not for publication",
       "privet check visits.toml",
       {{{Flag::kArgument, "dataset", "", "The dataset file"}}},
       run_check},
  };
}

}  // namespace privet::cli
