#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cmath>

#include "privet/data/dates.h"
#include "privet/data/numbers.h"
#include "privet/data/parsers.h"
#include "privet/data/table.h"
#include "privet/data/text.h"
#include "support/refusal.h"
#include "support/rows.h"
#include "support/seeded.h"

namespace privet::data {
namespace {

using privet::testing::refusal;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using enum DecimalMark;
using Cells = std::vector<std::string>;

template <typename Values = Cells>
Cells read(const std::string& declaration, Values values, const std::string& keys = "") {
  Dataset dataset = parse_declarations("privacy_unit = 'row'\n" + keys + "\n[columns]\nx = {" +
                                       declaration + "}");
  dataset.source = table_source({{"x", std::move(values)}});
  return privet::testing::rows_of(dataset);
}

std::string describe(Cell<double> cell, bool date = false) {
  if (cell.status == kGood) return date ? date_text(cell.value) : number_text(cell.value);
  return cell.status == kAmbiguous ? "ambiguous" : "invalid";
}

// The letters next to the digits, and a byte that carries into the next one, are in the mix.
TEST(Numbers, ShortOnesHaveTheBitsThatTheLibraryGives) {
  const std::string letters = "0123456789012345678901234567890123456789....--/:e\xFF";
  auto random = privet::testing::seeded();
  for (int trial = 0; trial < 50'000; ++trial) {
    std::string text(1 + random() % 10, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    const auto expected = plain_number(text);
    for (const DecimalMark mark : {kPoint, kComma}) {
      if (mark == kComma) std::ranges::replace(text, '.', ',');
      const Cell cell = read_number(text, mark);
      ASSERT_EQ(cell.status, expected ? kGood : kInvalid) << text;
      if (!expected) continue;
      ASSERT_EQ(std::bit_cast<std::int64_t>(cell.value), std::bit_cast<std::int64_t>(*expected))
          << text;
    }
  }
}

TEST(Numbers, AreReadInEveryFormThatHasOneMeaning) {
  const std::map<std::string, std::string> forms = {{"1e+05", "100000"},
                                                    {"+5", "5"},
                                                    {".5", "0.5"},
                                                    {"1,5", "1.5"},
                                                    {"0,125", "0.125"},
                                                    {"1234,567", "1234.567"},
                                                    {"1,234.5", "1234.5"},
                                                    {"1.234,5", "1234.5"},
                                                    {"1,234,567", "1234567"},
                                                    {"1 234", "1234"},
                                                    {"1\u00A0234,5", "1234.5"},
                                                    {"1'234.5", "1234.5"},
                                                    {"\u22123", "-3"},
                                                    {"TRUE", "1"},
                                                    {"1e999", "inf"},
                                                    {"1,5E+3", "1500"},
                                                    {"12,34,567", "1234567"},
                                                    {"1,2,3", "invalid"},
                                                    {"1 2", "invalid"},
                                                    {"5 kg", "invalid"},
                                                    {"0x10", "invalid"},
                                                    {"+-1", "invalid"},
                                                    {"1.2.3", "invalid"},
                                                    {"-", "invalid"},
                                                    {"10\u00B2", "invalid"}};
  for (const DecimalMark mark : {kLikelyPoint, kLikelyComma}) {
    for (const auto& [text, value] : forms)
      EXPECT_EQ(describe(read_number(text, mark)), value) << text;
  }
}

TEST(Numbers, AMarkBeforeThreeDigitsIsSettledByTheDeclarationsOrRefused) {
  EXPECT_EQ(describe(read_number("1,234", kLikelyPoint, Bounds{0, 100})), "ambiguous");
  EXPECT_EQ(describe(read_number("1.234", kLikelyPoint)), "1.234");
  EXPECT_EQ(describe(read_number("1,234", kLikelyComma)), "1.234");
  EXPECT_EQ(describe(read_number("1.234", kLikelyComma)), "ambiguous");
  EXPECT_EQ(describe(read_number("1.234", kLikelyComma, Bounds{0, 100})), "1.234");
  EXPECT_EQ(describe(read_number("1.234", kLikelyComma, Bounds{0, 5000})), "ambiguous");
  EXPECT_EQ(describe(read_number("1,234", kPoint)), "1234");
  EXPECT_EQ(describe(read_number("1.234", kComma)), "1234");
  EXPECT_EQ(describe(read_number("1.5", kComma)), "invalid");
}

RC_GTEST_PROP(Numbers, AFloatReadsAsItsShortestText,
              (std::uint32_t bits, std::int16_t hundredths)) {
  for (const float value :
       {std::bit_cast<float>(bits * 2654435761U), static_cast<float>(hundredths) / 100}) {
    if (std::isnan(value)) continue;
    RC_ASSERT(as_written(value) == *plain_number(fmt::format("{}", value)));
  }
}

TEST(Dates, AreReadWhereAllUsualFormsAgree) {
  for (const char* text :
       {"2020-03-14", "2020/3/14", "20200314", "14/03/2020", "3/14/2020", "14.03.2020",
        "14 Mar 2020", "14-MAR-2020", "March 14, 2020", "2020-03-14T23:59:00-05:00",
        "3/14/2020 9:05 PM", "Saturday, March 14, 2020"}) {
    EXPECT_EQ(describe(read_date(text, ""), true), "2020-03-14") << text;
  }
  for (const char* text : {"03/04/2020", "3.4.2020", "14/03/20"}) {
    EXPECT_EQ(describe(read_date(text, "")), "ambiguous") << text;
  }
  for (const char* text :
       {"2021-02-29", "2020-13-01", "43904", "2020-03", "2020-03-14 x", "soon"}) {
    EXPECT_EQ(describe(read_date(text, "")), "invalid") << text;
  }
  EXPECT_EQ(describe(read_date("03/04/2020", "%d/%m/%Y"), true), "2020-04-03");
  EXPECT_EQ(describe(read_date("03/04/20", "%d/%m/%Y")), "invalid");
  EXPECT_EQ(describe(read_date("04/13/2020", "%d/%m/%Y")), "invalid");
}

TEST(Cells, OneRowCannotPoisonTheOthers) {
  EXPECT_THAT(
      read("bounds = [0, 1]", Cells{"1", "", " NA", "n/a", "NaN", "null", "inf", "-inf", "7"}),
      ElementsAre("1", "-", "-", "-", "-", "-", "1", "0", "1"));
  EXPECT_THAT(read("type = 'number'", std::vector{HUGE_VAL, kNoNumber}),
              ElementsAre("1.7976931348623157e+308", "-"));
}

TEST(Cells, ADateThatSettlesTheOrderDoesNotSettleItForAnother) {
  for (const char* keys : {"", "on_invalid = 'missing'"}) {
    EXPECT_THAT(
        refusal([&] { read("type = 'date'", Cells{"13/04/2020", "03/04/2020"}, keys); }),
        AllOf(HasSubstr("row 2, column 'x'"), HasSubstr("`format`"), Not(HasSubstr("03/04"))));
  }
}

TEST(Cells, DeclaredMarkersMatchByTextAndByValue) {
  const std::string keys = "missing = ['?', -999, 'Unknown']";
  EXPECT_THAT(read("bounds = [0, 9]", Cells{"?", "-999.0", "UNKNOWN", "-998"}, keys),
              ElementsAre("-", "-", "-", "0"));
  EXPECT_THAT(read("bounds = [0, 9]", std::vector<std::int64_t>{-999, 3}, keys),
              ElementsAre("-", "3"));
  EXPECT_THAT(read("categories = ['NA', '?']", Cells{"NA", "?", "", "-999.0"}, keys),
              ElementsAre("NA", "?", "-", "-"));
}

TEST(Categories, MatchWhateverTheCaseAccentStorageOrNumberForm) {
  EXPECT_THAT(read("categories = ['Köln', \"O'Neil\"], aliases = { k = 'Köln' }",
                   Cells{" KÖLN\u00A0", "Ko\u0308ln", "K", "o\u2019neil"}),
              ElementsAre("Köln", "Köln", "Köln", "O'Neil"));
  EXPECT_THAT(read("categories = [0, 1]", Cells{"1.0", "1,0", "0e0", "01", "true"}),
              ElementsAre("1", "1", "0", "1", "1"));
  EXPECT_THAT(read("categories = [0, 1]", std::vector{1.0, -0.0, kNoNumber}),
              ElementsAre("1", "0", "-"));
}

TEST(Categories, CodesWrittenAsTextStayApart) {
  EXPECT_THAT(read("categories = ['250.1', '7', 'ab', 'AB'], other = 'other'",
                   Cells{"250.10", "07", "7.0", "AB", "Ab", ""}),
              ElementsAre("other", "other", "7", "AB", "other", "-"));
}

TEST(Categories, AnUndeclaredValueIsNotShown) {
  EXPECT_THAT(refusal([] { read("categories = ['a']", Cells{"a", "secret"}); }),
              AllOf(HasSubstr("row 2"), HasSubstr("other = "), HasSubstr("Do not copy"),
                    Not(HasSubstr("secret"))));
  EXPECT_THAT(read("categories = ['a']", Cells{"secret"}, "on_invalid = 'missing'"),
              ElementsAre("-"));
}

TEST(Cells, AnotherEncodingDoesNotSlipIntoOther) {
  for (const char* declaration : {"categories = ['é'], other = 'other'", "type = 'text'"}) {
    EXPECT_THAT(refusal([&] { read(declaration, Cells{"\xE9"}); }), HasSubstr("`encoding`"));
  }
}

TEST(Cells, PaddingAfterZeroBytesMakesNoOtherKey) {
  using namespace std::string_literals;
  EXPECT_THAT(read("type = 'text'", {"p1\0\0"s, "p1\0\0 "s, "p1 \0 \0"s, "\0 "s}),
              ElementsAre("p1", "p1", "p1", "-"));
}

TEST(Cells, RequiredRefusesMissingAndInvalid) {
  EXPECT_THAT(refusal([] { read("bounds = [0, 1], required = true", Cells{"NA"}); }),
              HasSubstr("required"));
  EXPECT_THAT(refusal([] {
                read("bounds = [0, 1], required = true", Cells{"x"}, "on_invalid = 'missing'");
              }),
              HasSubstr("not a number"));
}

RC_GTEST_PROP(People, ANumberHasTheIdOfItsText, (std::int64_t number)) {
  RC_ASSERT(person_id(number) == person_id(std::to_string(number)));
  RC_ASSERT(person_id(number) != person_id(fmt::format("0{}", number)));
}

RC_GTEST_PROP(Cells, AnyBytesGiveAValueOrAStatus, (const std::string& text)) {
  const Cell number = read_number(trim(text), kLikelyComma);
  RC_ASSERT((number.status == kGood) != std::isnan(number.value));
  const Cell date = read_date(trim(text), "");
  RC_ASSERT((date.status == kGood) != std::isnan(date.value));
  RC_ASSERT(trim(trim(text)) == trim(text));
}

}  // namespace
}  // namespace privet::data
