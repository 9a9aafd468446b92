// The rows of a CSV file of two columns, and each of their cells as a value of every kind.
#include <cmath>

#include "harness.h"
#include "privet/data/arrow_column.h"
#include "privet/data/dataset.h"
#include "privet/data/parsers.h"
#include "privet/data/text.h"
#include "privet/formats/csv_block.h"
#include "privet/formats/csv_syntax.h"

namespace privet::fuzz {
namespace {

using namespace data;
using Rows = std::vector<std::vector<std::string>>;

void try_cell(std::string_view text) {
  static const Dataset kDataset = parse_declarations(kVisits);
  static const MissingMarkers kMarkers(kDataset.spelling.missing);
  static const CategoryColumn& kSex = *kDataset.column("sex").as<CategoryColumn>();
  static const CategoryIndex kIndex(kSex);

  for (const DecimalMark mark : {DecimalMark::kPoint, DecimalMark::kComma,
                                 DecimalMark::kLikelyPoint, DecimalMark::kLikelyComma}) {
    const Cell number = parse_number(text, {Bounds{0, 100}}, kMarkers, mark);
    require(number.status == kGood ? plain_number(number_text(number.value)) == number.value
                                   : std::isnan(number.value),
            "a number reads back");
  }
  for (const char* format : {"", "%d/%m/%Y", "%y%j %I:%M %p %z"}) {
    const Cell day = parse_date(text, {{}, format}, kMarkers);
    require(
        day.status != kGood || parse_date(date_text(day.value), {}, kMarkers).value == day.value,
        "a date reads back");
  }
  const Cell code = parse_category(text, kSex, kIndex, kMarkers, DecimalMark::kLikelyPoint);
  require(code.value >= kMissingCode && code.value < std::ssize(kSex.labels), "a code exists");

  // A key that is published and read again, or an ID that is, must stay the same key or person.
  std::deque<std::string> store;
  const std::string_view key = parse_text(text, kMarkers, store).value;
  require(is_utf8(key) && parse_text(key, kMarkers, store).value == key, "a text reads back");
}

Rows rows_by_marks(std::string text) {
  static const auto kFile = std::make_shared<formats::CsvFile>(
      formats::CsvFile{saved("empty.csv", ""), "", {.cells = {"a", "b"}}, {0, 1}});
  formats::WholeRecords whole = formats::find_whole_records(text, ',', /*is_last=*/true);
  text.resize(whole.length);
  if (text.empty()) return {};
  Owned<ArrowArrayStream> stream;
  Owned<ArrowSchema> schema;
  Owned<ArrowArray> batch;
  formats::CsvBlock{kFile, std::move(text), std::move(whole.marks)}.parse(&stream);
  stream.get_schema(&stream, &schema);
  stream.get_next(&stream, &batch);
  if (batch.release == nullptr) return {};
  Rows rows(batch.length);
  std::deque<std::string> store;
  for (const int index : {0, 1}) {
    ArrowColumn column;
    column.bind(*schema.children[index], *batch.children[index]);
    for (auto row = rows.begin(); const auto cell : column.texts({0, rows.size()}, store)) {
      (row++)->emplace_back(trim(cell));
    }
  }
  return rows;
}

Rows rows_by_rules(std::string_view text) {
  Rows rows;
  for (std::size_t start = 0; start < text.size();) {
    auto record = formats::read_record(text, start, ',');
    if (!record) break;
    start = record->end;
    if (record->is_blank()) continue;
    for (std::string& cell : record->cells) {
      try_cell(cell);
      cell = std::string(trim(cell));
    }
    rows.push_back(std::move(record->cells));
  }
  return rows;
}

}  // namespace

// If the quick reader strayed from the rules, one person's row could swallow another's.
void try_input(std::string_view input) {
  const Rows expected = rows_by_rules(input);
  require(rows_by_marks(std::string(input)) == expected, "both readers give the same cells");
}

}  // namespace privet::fuzz
