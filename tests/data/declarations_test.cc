#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "privet/data/dataset_file.h"
#include "support/refusal.h"
#include "support/temporary_folder.h"

namespace privet::data {
namespace {

using privet::testing::refusal;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kEveryKey = R"(
source = ["a.csv", "b/*.csv"]
privacy_unit = "patient_id"
neighbours = "replace-one"
public_size = 12_000
max_rows = 4
missing = ["?", -1]
header = ["age", "sex"]
encoding = "latin-1"
separator = "\t"
decimal = ","
on_invalid = "missing"
[columns]
band = { from = "age", edges = [0, 18, 65, inf] }
age = { bounds = [0, 100], required = true }
sex = { categories = ["female", "male"], aliases = { f = "female" } }
payor = { categories_file = "payors.txt", other = "other" }
ward = { categories = [1, 2.5], other = "rest" }
clinic = { type = "text" }
cost = { type = "number" }
seen = { type = "date", bounds = [2020-11-15, 2021-01-04], format = "%d/%m/%Y" }
month = { from = "seen", period = "month" }
week = { from = "seen", width = 25 }
scan = { shape = [2, 3], bounds = [0, 255] }
)";

class Declarations : public ::testing::Test {
 protected:
  Dataset read() const {
    folder_.write("payors.txt", "\uFEFFself pay\r\n\r\n \"state\" \r\n");
    return read_dataset_file(folder_.write("visits.toml", kEveryKey)).dataset;
  }

  privet::testing::TemporaryFolder folder_;
};

TEST_F(Declarations, KeepTheirOrderAndGivePublicLabels) {
  const Dataset dataset = read();
  EXPECT_EQ(dataset.columns.front().name, "band");
  EXPECT_EQ(dataset.ledger, folder_.path() / "visits.ledger");
  EXPECT_THAT(dataset.column("BAND").labels(), ElementsAre("[0, 18)", "[18, 65)", "[65, inf]"));
  EXPECT_THAT(dataset.column("payor").labels(), ElementsAre("self pay", "state", "other"));
  EXPECT_THAT(dataset.column("month").labels(), ElementsAre("2020-11", "2020-12", "2021-01"));
  EXPECT_THAT(dataset.column("week").labels(),
              ElementsAre("[2020-11-15, 2020-12-10)", "[2020-12-10, 2021-01-04]"));
  EXPECT_EQ(label_json(dataset.column("ward"), 1), 2.5);
  EXPECT_EQ(label_json(dataset.column("ward"), 2), "rest");
}

TEST_F(Declarations, ComeBackFromJsonThatHoldsNoPath) {
  const Dataset dataset = read();
  std::vector<std::string> names;
  names.reserve(dataset.columns.size());
  for (const Column& column : dataset.columns) names.push_back(column.name);
  const std::string stored = json_text(declarations_json(dataset, names));
  EXPECT_THAT(stored, Not(HasSubstr("payors.txt")));
  const Dataset back = declarations_from_json(parse_json(stored, "it"));
  EXPECT_EQ(json_text(declarations_json(back, names)), stored);
  for (const Column& column : dataset.columns) {
    EXPECT_TRUE(std::ranges::equal(back.column(column.name).labels(), column.labels()));
    EXPECT_EQ(back.column(column.name).bounds(), column.bounds());
  }
  EXPECT_EQ(back.spelling.separator, '\t');
  EXPECT_EQ(declarations_json(dataset, std::vector<std::string>{"month"})["columns"].size(), 2);
}

TEST(StoredDeclarations, KeepLargeCategoriesNumeric) {
  const Dataset dataset = parse_declarations(
      "privacy_unit = 'row'\ncolumns.x = {categories = [467440737095516155, 1e300], other = 0}");
  const std::string stored = json_text(declarations_json(dataset, std::vector<std::string>{"x"}));
  const Dataset back = declarations_from_json(parse_json(stored, "it"));
  EXPECT_TRUE(back.column("x").as<CategoryColumn>()->numeric);
  EXPECT_TRUE(std::ranges::equal(back.column("x").labels(), dataset.column("x").labels()));
}

TEST(StoredDeclarations, CannotReadAFile) {
  const char* text =
      R"({"privacy_unit": "row", "columns": {"x": {"categories_file": "list.txt"}}})";
  EXPECT_THAT(refusal([&] { declarations_from_json(parse_json(text, "it")); }),
              HasSubstr("cannot name a file"));
}

TEST(Bins, FollowDecimalsAndTheCalendar) {
  const DerivedColumn tenths = derive({"x", NumberColumn{Bounds{0, 0.45}}}, BinWidth{0.1});
  EXPECT_EQ(tenths.labels[tenths.code_of(0.3)], "[0.3, 0.4)");
  EXPECT_EQ(tenths.labels[tenths.code_of(0.45)], "[0.4, 0.45]");
  EXPECT_EQ(tenths.code_of(-0.01), kMissingCode);
  const Column seen{"seen", DateColumn{Bounds{18'623, 18'631}, ""}};  // 2020-12-27 to 2021-01-04
  EXPECT_THAT(derive(seen, Period::kWeek).labels, ElementsAre("2020-W52", "2020-W53", "2021-W01"));
  EXPECT_THAT(derive(seen, Period::kQuarter).labels, ElementsAre("2020-Q4", "2021-Q1"));
  EXPECT_EQ(derive(seen, Period::kYear).code_of(18'628), 1);
}

TEST(BadDeclarations, AreRefusedWithTheCause) {
  const std::vector<std::pair<std::string, std::string>> columns = {
      {"x = { bounds = [1, 0] }", "lower below"},
      {"x = { bounds = [0, inf] }", "finite"},
      {"x = { bounds = [nan, 1] }", "finite"},
      {"x = { bounds = [0] }", "[lower, upper]"},
      {"x = { bound = [0, 1] }", "'bound' is not known"},
      {"x = { bounds = [0, 1], other = 'o' }", "'other' is not known"},
      {"x = {}", "say what it holds"},
      {"x = 3", "must be a table"},
      {"x = { type = 'int' }", "`type` must be"},
      {"x = { categories = [] }", "list from 1"},
      {"x = { categories = [1, 1.0] }", "twice"},
      {"x = { categories = ['a'], aliases = { b = 'c' } }", "declared category"},
      {"x = { categories_file = 'absent.txt' }", "cannot read the categories file"},
      {"x = { from = 'x', width = 1 }", "`from` must name"},
      {"x = { type = 'number' }\ny = { from = 'x', width = 1 }", "need `bounds`"},
      {"x = { bounds = [0, 1e9] }\ny = { from = 'x', width = 1e-9 }", "limit"},
      {"x = { bounds = [0, 9] }\ny = { from = 'x', edges = [0, nan, 9] }", "each above"},
      {"x = { bounds = [0, 9] }\ny = { from = 'x', period = 'month' }", "date column"},
      {"x = { type = 'date', format = '%d/%m' }", "needs a year"},
      {"x = { shape = [65536, 65536] }", "product"},
      {"x = { shape = [-1, -1] }", "above 0"},
      {"max_rows = 3", "above [columns]"},
      {"x = {", "line 3"}};
  for (const auto& [text, cause] : columns) {
    EXPECT_THAT(refusal([&] { parse_declarations("privacy_unit = 'row'\n[columns]\n" + text); }),
                HasSubstr(cause));
  }
  std::string deep = "a";
  for (int part = 0; part < 100'000; ++part) deep += ".a";
  const std::vector<std::pair<std::string, std::string>> keys = {
      {"size = 3", "'size' is not known"},    {"neighbours = 'replace-one'", "public_size"},
      {"public_size = 0", "whole number"},    {"max_rows = 2", "column of IDs"},
      {"encoding = 'klingon'", "not known"},  {"encoding = 'utf-16//IGNORE'", "not known"},
      {"on_invalid = 'skip'", "\"missing\""}, {deep + " = 1", "parts"}};
  for (const auto& [text, cause] : keys) {
    EXPECT_THAT(refusal([&] { parse_declarations("privacy_unit = 'row'\n" + text); }),
                HasSubstr(cause));
  }
  EXPECT_THAT(refusal([] { parse_declarations(""); }), HasSubstr("privacy_unit"));
}

}  // namespace
}  // namespace privet::data
