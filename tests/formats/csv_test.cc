#include <gmock/gmock.h>
#include <hwy/targets.h>
#include <rapidcheck/gtest.h>

#include "formats/files.h"
#include "privet/data/text.h"
#include "privet/formats/csv_marks.h"
#include "privet/formats/csv_syntax.h"
#include "support/seeded.h"

namespace privet::formats {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::refusal;
using testing::rows_of;

class Csv : public Files {
 protected:
  Words read(const std::string& bytes, const std::string& keys = "") const {
    folder_.write("t.csv", bytes);
    return rows_of(open("source = 't.csv'\nprivacy_unit = 'row'\n" + keys +
                        "\n[columns]\nage = { bounds = [0, 100] }\ncity = { type = 'text' }"));
  }
  std::string refused(const std::string& bytes, const std::string& keys = "") const {
    return refusal([&] { read(bytes, keys); });
  }
};

TEST_F(Csv, FilesAsPeopleSaveThemGiveTheCleanResult) {
  const std::string clean = "age,note,city\n1.5,x,Köln\n20,y,\"a, b\"\n";
  for (
      const std::string& bytes : {
          clean,
          gzipped(clean),
          gzipped(clean.substr(0, 20)) + gzipped(clean.substr(20)),
          "\uFEFF" + clean,
          "age,note,city\r\n1.5,x,Köln\r\n20,y,\"a, b\""s,
          "age,note,city\r1.5,x,Köln\r20,y,\"a, b\"\r"s,
          "CITY;Age\nKöln;1,5\na, b;2e+01\n"s,
          "age\tcity\n1,5\tKöln\n20\ta, b\n"s,
          "age|city|\n1.5|Köln|\n20|a, b|\n"s,
          " \"age\" , city \n 1.5 , Köln \n\"20\" ,  \"a, b\"  \n"s,
          "\"Report, by age\nsep=,\n\nage,,\n" + clean,
          "age,note,city\n\n,,\n1.5,5\" disk,Köln\n  \n,\n\"\",\"\",\"\"\n20,\"two\nlines \"\"q\"\"\",\"a, b\"\n\n"s,
          "age,note,city\n1.5,\xE9,Ko\u0308ln\n20,y,\"a, b\"\n"s,
      }) {
    EXPECT_THAT(read(bytes), ElementsAre("1.5|Köln", "20|a, b")) << bytes;
  }
}

TEST_F(Csv, EncodingsComeFromTheKeyOrAByteOrderMark) {
  const std::string latin = "age,city\n1,Köln\n2,K\xF6ln\n";
  EXPECT_THAT(refused(latin),
              AllOf(HasSubstr("line 3 of"), HasSubstr("'city'"), HasSubstr("`encoding`")));
  EXPECT_THAT(read("age,city\n2,K\xF6ln\n", "encoding = 'latin1'"), ElementsAre("2|Köln"));
  std::string wide;
  for (const char c : "age\tcity\n2\tK\xF6ln\n"s) wide += {c, '\0'};
  EXPECT_THAT(read("\xFF\xFE" + wide), ElementsAre("2|Köln"));
  EXPECT_THAT(refused(wide), HasSubstr("`encoding`"));
  EXPECT_THAT(refused("age,city\n2,\x81\n", "encoding = 'windows-1252'"), HasSubstr("line 2 of"));
}

TEST_F(Csv, ADeclaredHeaderTakesNoSeparatorFromTheRows) {
  const std::string keys = "header = ['city', 'age']\n";
  EXPECT_THAT(read("a,1\n", keys), ElementsAre("1|a"));
  EXPECT_THAT(read("City,Age\na,1\n", keys), ElementsAre("1|a"));
  EXPECT_THAT(refused("age,city\n1,a\n", keys), HasSubstr("line 1 of"));
  EXPECT_THAT(refused("a;1\n", keys), HasSubstr("`separator`"));
  EXPECT_THAT(read("a;1\n", keys + "separator = ';'"), ElementsAre("1|a"));
}

TEST_F(Csv, ErrorsCountTitlesBlankLinesAndQuotedBreaksAcrossBlocks) {
  std::string start = "Title\r\n\r\nage,city\r\n";
  constexpr int kRepeats = 20'000;
  for (int repeat = 0; repeat < kRepeats; ++repeat) start += "1,\"a\r\nb\"\r\n,\r\n\r\n";
  EXPECT_EQ(read(start).size(), kRepeats);
  const std::map<std::string, std::string> cases = {
      {"secret,a\n", "column 'age': the cell is not a number"},
      {"\"1,234\",secret\n", "decimal = "},
      {"secret\n", "column 'city': the row is short"},
      {"1,secret,c\n", "more than the header's 2 cells"},
      {"1,\"secret\n2,b\n", "quote"},
      {"1,\"secret\n2,\"b\"\n", "quote"}};
  for (const auto& [row, cause] : cases) {
    EXPECT_THAT(refused(gzipped(start + row)),
                AllOf(HasSubstr(fmt::format("line {} of", 4 + 4 * kRepeats)), HasSubstr(cause),
                      Not(HasSubstr("secret"))));
  }
}

TEST_F(Csv, BadFilesAreRefusedWithTheCause) {
  EXPECT_THAT(refused(""), HasSubstr("is empty"));
  EXPECT_THAT(refused("t\nage,town\n1,secret\n"),
              AllOf(HasSubstr("line 2"), HasSubstr("no column 'city'")));
  EXPECT_THAT(refused("1,secret\n"), AllOf(HasSubstr("`header`"), Not(HasSubstr("secret"))));
  EXPECT_THAT(refused("age,city,age\n"), HasSubstr("more than once"));
  EXPECT_THAT(refused("PK\x03\x04"), HasSubstr("spreadsheet"));
  const std::string whole = gzipped("age,city\n1,a\n");
  EXPECT_THAT(refused(whole.substr(0, whole.size() - 3)), HasSubstr("cut short"));
  EXPECT_THAT(refused("age,city\n1,\"" + std::string(40 << 20, 'x')), HasSubstr("16 MiB"));
}

TEST_F(Csv, ALoneColumnKeepsItsQuotedEmptyCells) {
  folder_.write("t.csv", "x\n1,5\n\n\"\"\n2\n");
  EXPECT_THAT(rows_of(open("source = 't.csv'\nprivacy_unit = 'row'\ncolumns.x.type = 'number'")),
              ElementsAre("1.5", "-", "2"));
}

struct Split {
  std::vector<Words> records;
  std::size_t length = 0;
  bool is_bad = false;

  bool operator==(const Split&) const = default;
};

Split by_rules(std::string_view text) {
  Split split;
  while (split.length < text.size() && !split.is_bad) {
    const auto record = read_record(text, split.length, ',');
    split.is_bad = !record;
    if (!record) break;
    if (text[split.length] != '\n' && text[split.length] != '\r') {
      Words& cells = split.records.emplace_back();
      for (const std::string& cell : record->cells) cells.emplace_back(data::trim(cell));
    }
    split.length = record->end;
  }
  return split;
}

// Adds the whole records of what is left of `text`, but for empty lines.
void add_by_marks(std::string_view text, bool is_last, Split& split) {
  text.remove_prefix(split.length);
  const WholeRecords whole = find_whole_records(text, ',', is_last);
  const CellIndex index = index_cells(whole.marks);
  std::string store;
  for (std::size_t record = 0; record < index.records; ++record) {
    const std::uint32_t first = index.firsts[record];
    const std::uint32_t end = index.firsts[record + 1];
    if (index.starts[end] == index.starts[first] + 1) continue;
    Words& cells = split.records.emplace_back();
    for (const auto* start = &index.starts[first]; start != &index.starts[end]; ++start) {
      const std::string_view cell = text.substr(start[0], start[1] - start[0] - 1);
      cells.emplace_back(data::trim(content_of(cell, store)));
    }
  }
  split.length += whole.length;
  split.is_bad = whole.bad_quote.has_value();
}

TEST(CsvMarks, GiveTheRecordsOfTheRulesWhereverTheTextIsCut) {
  // Each text draws on the first few: so some are tidy, some padded, and some wrong.
  const Words cells = {
      "",          "a",      "\"\"", "\"a,\n\"\"\"", "\"\"\"\r\"", std::string(70, 'x'),
      " \"a,\"\t", "5\" \"", " ",    "\"",           "\"a\"b"};
  const Words ends = {",", ",", ",", "\n", "\r\n", "\r"};
  auto random = privet::testing::seeded();
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (int trial = 0; trial < 600; ++trial) {
      const std::size_t kinds = 1 + random() % cells.size();
      std::string text;
      for (auto left = random() % 60; left > 0; --left) {
        text += cells[random() % kinds];
        if (left > 1 || trial % 2 == 0) text += ends[random() % ends.size()];
      }
      Split split;
      add_by_marks(text.substr(0, random() % (text.size() + 1)), false, split);
      add_by_marks(text, true, split);
      ASSERT_TRUE(split == by_rules(text)) << hwy::TargetName(target) << ": " << text;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

RC_GTEST_FIXTURE_PROP(Csv, AnyTextGivesTheSlowReadersRowsOrARefusal, ()) {
  const auto piece = rc::gen::element<std::string>("a", "b", " ", "\"", "\"\"", "\"a\"", ",", "\n",
                                                   "\r", "\"\n\"");
  std::string body;
  for (int row = *rc::gen::inRange(1, 4); row > 0; --row) {
    body += "1,";
    for (const auto& text : *rc::gen::resize(4, rc::gen::container<Words>(piece))) body += text;
    body += "\n";
  }
  std::optional<std::size_t> expected = 0;
  for (std::size_t start = 0; expected && start < body.size();) {
    const auto record = read_record(body, start, ',');
    if (record) start = record->end;
    if (record && record->is_blank()) continue;
    expected = record && record->cells.size() == 2 ? std::optional(*expected + 1) : std::nullopt;
  }
  const auto rows = [&] { return read("age,city\n" + body, "on_invalid = 'missing'").size(); };
  if (expected) {
    RC_ASSERT(rows() == *expected);
  } else {
    RC_ASSERT_THROWS_AS(rows(), InputError);
  }
}

}  // namespace
}  // namespace privet::formats
