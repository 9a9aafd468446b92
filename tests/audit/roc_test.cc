#include "privet/audit/roc.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "audit/draws.h"
#include "privet/accounting/normal.h"

namespace privet::audit {
namespace {

using ::testing::DoubleEq;
using ::testing::ElementsAre;

TEST(Roc, IsTheDiagonalWhenAllScoresAreEqual) {
  std::vector<Scored> records(300, {7, true});
  records.resize(1000, {7, false});
  const Roc roc(records);
  EXPECT_EQ(roc.auc(), 0.5);
  EXPECT_DOUBLE_EQ(roc.tpr(0.1), 0.1);
  EXPECT_EQ(roc.thinned().size(), 2);
}

TEST(Roc, GoesByRanksSoThatAnOutlierChangesNothing) {
  testing::Random engine = testing::seeded();
  std::vector<Scored> records = gaussian_scores(500, 500, 1, engine);
  const Roc before(records);
  std::ranges::max_element(records, {}, &Scored::score)->score = 1e30;
  std::ranges::min_element(records, {}, &Scored::score)->score =
      -std::numeric_limits<double>::infinity();
  const Roc after(records);
  EXPECT_EQ(after.auc(), before.auc());
  EXPECT_EQ(after.tpr(0.01), before.tpr(0.01));
  const Histogram histogram = histogram_of(records);
  EXPECT_GT(histogram.edges.front(), -5);
  EXPECT_LT(histogram.edges.back(), 5);
  EXPECT_EQ(std::reduce(histogram.members.begin(), histogram.members.end()), 500);
}

TEST(Roc, AreaIsTheShareOfPairsInOrderWithTiesAsHalves) {
  testing::Random engine = testing::seeded();
  std::vector<Scored> records = gaussian_scores(70, 130, 0.7, engine);
  for (Scored& record : records) record.score = std::round(record.score);
  double in_order = 0;
  for (const Scored& a : records) {
    for (const Scored& b : records) {
      if (a.member && !b.member) in_order += a.score == b.score ? 0.5 : a.score > b.score ? 1 : 0;
    }
  }
  EXPECT_DOUBLE_EQ(Roc(records).auc(), in_order / (70 * 130));
}

TEST(Roc, TakesTheLowestThresholdThatKeepsTheRate) {
  const Roc roc({{9, true}, {8, false}, {7, true}, {6, true}, {5, false}, {4, true}});
  EXPECT_EQ(roc.tpr(0.001), 0.25);
  EXPECT_EQ(roc.tpr(0.5), 0.75);
  EXPECT_EQ(roc.tpr(1), 1);
}

// At a true rate of 5%, more than 27 misses in 200 have a chance below 1e-6.
TEST(Roc, IntervalsCoverTheTruthAndNotANearMiss) {
  const auto tpr = [](double shift) {
    return accounting::normal_tail(accounting::normal_tail_inverse(0.01) - shift);
  };
  const auto auc = [](double shift) { return accounting::normal_tail(-shift / std::sqrt(2)); };
  const auto misses = [](Interval interval, double x) {
    return x < interval.low || x > interval.high;
  };
  testing::Random engine = testing::seeded();
  int tpr_misses = 0, auc_misses = 0, wrong_tpr_misses = 0, wrong_auc_misses = 0;
  for (int run = 0; run < 200; ++run) {
    const Roc roc(gaussian_scores(1000, 1000, 2, engine));
    tpr_misses += misses(roc.tpr_interval(0.01), tpr(2));
    auc_misses += misses(roc.auc_interval(), auc(2));
    wrong_tpr_misses += misses(roc.tpr_interval(0.01), tpr(2.5));
    wrong_auc_misses += misses(roc.auc_interval(), auc(2.15));
  }
  EXPECT_LE(tpr_misses, 27);
  EXPECT_LE(auc_misses, 27);
  EXPECT_GT(wrong_tpr_misses, 27);
  EXPECT_GT(wrong_auc_misses, 27);
}

TEST(Roc, ThinsToFewCornersThatKeepTheLowRates) {
  testing::Random engine = testing::seeded();
  const Roc roc(gaussian_scores(50'000, 50'000, 1, engine));
  const std::vector<Roc::Corner> corners = roc.thinned();
  EXPECT_LT(corners.size(), 300);
  EXPECT_EQ(corners.back().members, 50'000);
  for (const std::int64_t accused : {1, 5, 50, 500}) {
    const auto corner =
        std::ranges::upper_bound(corners, accused, {}, &Roc::Corner::non_members) - 1;
    const double found = 50'000 * roc.tpr(static_cast<double>(accused) / 50'000 + 1e-12);
    EXPECT_NEAR(static_cast<double>(corner->members), found, found / 10);
  }
}

TEST(Histogram, HasFiniteBinsForAnyScores) {
  constexpr double kMost = std::numeric_limits<double>::max();
  for (const auto& [low, high] :
       {std::pair(0.0, 0.0), {1e30, 1e30}, {-kMost, kMost}, {0, 5e-324}}) {
    const Histogram histogram = histogram_of(std::vector<Scored>{{low, false}, {high, true}});
    EXPECT_TRUE(std::isfinite(histogram.edges.back() - histogram.edges.front()));
    EXPECT_LT(histogram.edges[0], histogram.edges[1]);
    EXPECT_EQ(std::reduce(histogram.non_members.begin(), histogram.non_members.end()), 1);
  }
}

TEST(Exposure, CountsTheNonMembersThatScoreAsHigh) {
  const std::vector<Scored> records = {{9, true}, {2, true}, {3, false}, {2, false}, {1, false}};
  EXPECT_THAT(exposures(records),
              ElementsAre(2, DoubleEq(std::log2(4.0 / 3)), 1, DoubleEq(std::log2(4.0 / 3)), 0));
}

}  // namespace
}  // namespace privet::audit
