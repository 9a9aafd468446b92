#include "privet/formats/dataset_template.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "privet/data/array_file.h"
#include "privet/data/text.h"
#include "privet/formats/csv_header.h"
#include "privet/formats/csv_syntax.h"
#include "privet/formats/file_source.h"

namespace privet::formats {
namespace {

namespace fs = std::filesystem;
using data::in_quotes;

constexpr std::string_view kForm =
    R"(# All of this file is public. Fill it in from what is known without the data, never from the data.
# Paths are relative to this file.
{source}
ledger = {ledger}

# Required: the column that identifies a person, or "row" if nobody has more than one row.
privacy_unit = ""
# public_size = 10000    # a number of people that may be published; a round figure serves
# max_rows = 4           # rows kept per person; bought with budget when absent
# missing = ["?"]        # beside empty, NA, N/A, NaN and NULL
{reading}
# Take the # off each column that you need, and put one of these in its braces:
#   bounds = [0, 100]                                   numbers, clamped to these
#   categories = ["a", "b"], other = "other"            known keys
#   type = "date", bounds = [2020-01-01, 2020-12-31]    dates
#   type = "number"                                     numbers whose bounds are bought with budget
#   type = "text"                                       keys that are not known; needs a delta
[columns]
{columns})";

std::string key_text(const std::string& name) {
  const auto is_bare = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  return std::ranges::all_of(name, is_bare) ? name : in_quotes(name);
}

// Fills in the columns and the note, and gives the keys that say how to read the file.
std::string describe_csv(const fs::path& file, DatasetTemplate& result) {
  const CsvHeader header = guess_header(csv_start(file));
  if (header.cells.empty()) throw InputError("'{}' has no header line", file.string());
  for (const std::string& cell : header.cells) {
    if (data::is_utf8(cell) && cell.find('\0') == std::string::npos) continue;
    throw InputError(
        "line {} of '{}' is not UTF-8. Save the file as UTF-8, or write the dataset file by hand "
        "and set `encoding`.",
        header.line, file.string());
  }
  if (looks_like_names(header.cells)) {
    result.columns = header.cells;
    result.note = fmt::format(
        "The names are those of line {}. If that line is a row of data, do not keep them: list the "
        "real names under `header`.",
        header.line);
    return fmt::format("# {}\n", result.note);
  }
  for (std::size_t number = 1; number <= header.cells.size(); ++number) {
    result.columns.push_back(fmt::format("column_{}", number));
  }
  result.note = fmt::format(
      "Line {} holds numbers or dates, so it is taken for data and not shown. Put the real names "
      "in "
      "`header`; if that line is the header after all, delete the key.",
      header.line);
  std::string keys =
      fmt::format("# {}\nheader = [\"{}\"]\n", result.note, fmt::join(result.columns, "\", \""));
  if (header.separator != ',' && header.separator != kNoSeparator) {
    keys += fmt::format("separator = {}\n",
                        header.separator == '\t' ? R"("\t")" : in_quotes({&header.separator, 1}));
  }
  return keys;
}

std::string ledger_name(fs::path file) {
  if (file.extension() == ".gz") file.replace_extension();
  std::string stem = file.stem().string();
  std::erase_if(stem, [](char c) { return c == '*' || c == '?'; });
  return (stem.empty() ? "dataset" : stem) + ".ledger";
}

}  // namespace

DatasetTemplate dataset_template(const fs::path& file) {
  const fs::path first = file_source({}, {file.string()}, Origin::kDataset)->files().front();
  const FileKind kind = kind_of(first);
  DatasetTemplate result;
  std::string reading;
  std::string shape;
  if (kind == FileKind::kArray) {
    result.columns = {"values"};
    const data::ArrayFile array(first);
    if (!array.row_shape().empty())
      shape = fmt::format("shape = [{}] ", fmt::join(array.row_shape(), ", "));
  } else if (kind == FileKind::kParquet) {
    result.columns = parquet_names(first);
    if (!std::ranges::all_of(result.columns, data::is_utf8)) {
      throw InputError("a column's name in '{}' is not UTF-8; write the file again",
                       first.string());
    }
  } else {
    reading = describe_csv(first, result);
  }
  std::string columns;
  std::set<std::string> seen = {""};
  for (std::string& name : result.columns) {
    name = std::string(data::trim(name));
    if (seen.insert(name).second) columns += fmt::format("# {} = {{ {}}}\n", key_text(name), shape);
  }
  const std::string source = kind == FileKind::kArray
                                 ? "source.values = " + in_quotes(first.string())
                                 : "source = " + in_quotes(file.string());
  result.text = fmt::format(kForm, fmt::arg("source", source),
                            fmt::arg("ledger", in_quotes(ledger_name(file))),
                            fmt::arg("reading", reading), fmt::arg("columns", columns));
  return result;
}

}  // namespace privet::formats
