// Inputs on which other libraries have crashed, leaked or gone wrong.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "privet/stats/reader.h"
#include "stats/study.h"
#include "support/frequency.h"

namespace privet::stats {
namespace {

using testing::answer_to;
using testing::dataset_of;
using testing::plan_of;

data::Dataset numbers(const std::string& bounds, std::vector<double> values) {
  return dataset_of("privacy_unit = 'row'\n[columns]\nx = { bounds = " + bounds + " }",
                    {{"x", std::move(values)}});
}

double value_of(const data::Dataset& dataset, const std::string& request) {
  return answer_to(plan_of(dataset, request))["rows"][0]["value"];
}

TEST(Faults, AMedianAlwaysAnswersWhateverOneRowHolds) {
  std::vector<double> values(1492, 0);
  values.push_back(1);
  const data::Dataset dataset = numbers("[0, 1]", values);
  for (const std::string epsilon : {"0.5", "1", "1e9", "inf"}) {
    EXPECT_EQ(value_of(dataset, "median x --epsilon " + epsilon), 0) << epsilon;
  }
  EXPECT_THAT(value_of(dataset, "median x --epsilon 1e-9"),
              ::testing::AllOf(::testing::Ge(0), ::testing::Le(1)));
}

TEST(Faults, OneRowCannotPoisonASum) {
  for (const auto& [last, total] :
       {std::pair{std::nan(""), 99}, {HUGE_VAL, 100}, {-HUGE_VAL, 99}}) {
    std::vector<double> values(99, 1);
    values.push_back(last);
    EXPECT_EQ(value_of(numbers("[0, 1]", values), "sum x --epsilon inf"), total);
  }
}

TEST(Faults, ASumIsExactFarFromZeroAndInAnyOrder) {
  const std::string bounds = "[1125899906842624, 1125899906842625]";
  std::vector<double> values(10'000);
  for (int row = 0; row < 10'000; ++row) values[row] = 0x1p50 + (row % 5) * 0.25;
  for (const int threads : {1, 3}) {
    random::BitSource::insecure(threads).shuffle(values);
    const data::Dataset dataset = numbers(bounds, values);
    const Plan plan = plan_of(dataset, "sum x --epsilon 1");
    Reader reader(dataset, plan.layout(), threads, random::BitSource::insecure(1));
    const Int128 steps =
        std::get<mechanisms::GroupMoments>(reader.read(plan.design().questions())[0])[0].sum;
    const double step = std::get<mechanisms::Encoding>(plan.design().measurements[0].method).step();
    EXPECT_EQ(to_big_int(steps) * Rational(step), Rational(0x1p50) * 10'000 + 5000);
    EXPECT_EQ(value_of(dataset, "mean x --epsilon 1e9"), 0x1p50 + 0.5);
    EXPECT_NEAR(value_of(dataset, "variance x --epsilon 1e9"), 0.125, 1e-9);
  }
}

TEST(Faults, KeysOfOnePersonComeOutNoMoreOftenThanDelta) {
  constexpr int kKeys = 100'000;
  std::vector<std::string> keys(kKeys);
  for (int key = 0; key < kKeys; ++key) keys[key] = std::to_string(key);
  const data::Dataset dataset =
      dataset_of("privacy_unit = 'row'\n[columns]\nk = { type = 'text' }\nx = { bounds = [0, 1] }",
                 {{"k", keys}, {"x", std::vector<double>(kKeys, 1)}});
  const auto released = [&](const std::string& statistic) {
    return answer_to(plan_of(dataset, statistic + " --by k --epsilon 1 --delta 0.005"));
  };
  const auto sums = static_cast<double>(released("sum x")["rows"].size());
  EXPECT_TRUE(testing::is_plausible(sums, kKeys, 0.005));
  EXPECT_FALSE(testing::is_plausible(sums, kKeys, 0.005 * std::exp(0.5)));

  const Json counts = released("count");
  const double chance = std::exp(1 - counts["threshold"].get<double>()) / (1 + std::exp(-1));
  EXPECT_LE(chance, 0.005);
  EXPECT_TRUE(testing::is_plausible(static_cast<double>(counts["rows"].size()), kKeys, chance));
  EXPECT_FALSE(testing::is_plausible(static_cast<double>(counts["rows"].size()), kKeys,
                                     chance * std::exp(1)));
}

TEST(Faults, OnePersonInAHundredGroupsIsCappedAcrossThreads) {
  constexpr int kManyRows = 200'000;
  std::vector<std::string> ids;
  std::vector<double> groups;
  for (int row = 0; row < kManyRows; ++row) {
    ids.emplace_back(row % 2 == 0 ? "one" : "other");
    groups.push_back(row / 2 % 100);
  }
  const data::Dataset dataset = dataset_of(
      "privacy_unit = 'id'\n[columns]\nx = { bounds = [0, 100] }\ng = { from = 'x', width = 1 }",
      {{"id", ids}, {"x", groups}});
  const auto total = [&](const std::string& caps) {
    const Json answer = answer_to(plan_of(dataset, "count --by g --epsilon inf " + caps), 1, 3);
    int sum = 0;
    for (const Json& row : answer["rows"]) sum += row["value"].get<int>();
    return sum;
  };
  EXPECT_EQ(total("--max-rows 7"), 14);
  EXPECT_EQ(total("--units --max-groups 5"), 10);
  EXPECT_EQ(total("--max-rows 100000 --max-groups 3"), 6000);
}

TEST(Faults, ImpossibleValuesAreClampedAndNeverNaN) {
  for (const std::vector<double>& values : {std::vector<double>{}, {2}, {2, 2, 10}}) {
    const data::Dataset dataset = numbers("[2, 10]", values);
    for (const auto& [statistic, least, most] : {std::tuple{"mean x", 2, 10},
                                                 {"variance x", 0, 16},
                                                 {"stddev x", 0, 4},
                                                 {"median x", 2, 10},
                                                 {"quantile x --q 0.01,0.99", 2, 10}}) {
      for (const std::string epsilon : {"1e-9", "0.1", "3", "1e9", "inf"}) {
        const Plan plan = plan_of(dataset, statistic + (" --epsilon " + epsilon));
        for (int seed = 0; seed < 3; ++seed) {
          const Json row = answer_to(plan, seed)["rows"][0];
          EXPECT_TRUE(least <= row["low"] && row["low"] <= row["value"] &&
                      row["value"] <= row["high"] && row["high"] <= most)
              << statistic << ' ' << epsilon << ' ' << row;
        }
      }
    }
  }
}

TEST(Faults, ForkedWorkersDrawDifferentNoise) {
  const data::Dataset dataset = numbers("[0, 1]", {1});
  const Plan plan = plan_of(dataset, "sum x --epsilon 1");
  const auto draw = [&] { return answer_to(plan, std::nullopt)["rows"][0]["value"].get<double>(); };
  std::set<double> answers = {draw()};
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  for (int worker = 0; worker < 3; ++worker) {
    double value = 0;
    if (::fork() == 0) {
      value = draw();
      ::_exit(::write(ends[1], &value, sizeof value) == sizeof value ? 0 : 1);
    }
    int status = 1;
    ::wait(&status);
    ASSERT_EQ(status, 0);
    ASSERT_EQ(::read(ends[0], &value, sizeof value), sizeof value);
    answers.insert(value);
  }
  for (const int end : ends) ::close(end);
  EXPECT_EQ(answers.size(), 4);
}

}  // namespace
}  // namespace privet::stats
