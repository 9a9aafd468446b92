// Choosing keys and quantiles. Each use of is_plausible has a false-alarm rate of 1e-9.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "privet/mechanisms/joint_quantiles.h"
#include "privet/mechanisms/key_selection.h"
#include "support/frequency.h"
#include "support/receipts.h"

namespace privet::mechanisms {
namespace {

using accounting::Generic;
using testing::is_plausible;
using testing::receipt_for;

constexpr std::uint32_t kKeys = 100'000;

GroupMoments keys_with(int rows_each) {
  std::vector<std::uint32_t> groups(kKeys);
  std::iota(groups.begin(), groups.end(), 0);
  GroupMoments counts;
  for (int row = 0; row < rows_each; ++row) counts.add({groups, {}, {}, {}});
  return counts;
}

// The chance that the optimal rule keeps a key of so many people.
double optimal_chance(int people, double epsilon, double delta) {
  double chance = 0;
  for (int n = 0; n < people; ++n) {
    chance = std::min(
        {std::exp(epsilon) * chance + delta, 1 - std::exp(-epsilon) * (1 - chance - delta), 1.0});
  }
  return chance;
}

TEST(SelectByVotes, KeepsKeysAtTheOptimalRateAndNotThatOfOneMorePerson) {
  for (const Neighbours neighbours : {Neighbours::kAddRemove, Neighbours::kReplaceOne}) {
    const int changed = neighbours == Neighbours::kAddRemove ? 1 : 2;
    const Generic event{changed, Rational(changed) / 200};
    for (const int people : {1, 3, 6, 8}) {
      const auto kept = static_cast<double>(
          select_by_votes(receipt_for(event), keys_with(people), neighbours).size());
      EXPECT_TRUE(is_plausible(kept, kKeys, optimal_chance(people, 1, 0.005))) << people;
      EXPECT_FALSE(is_plausible(kept, kKeys, optimal_chance(people + 1, 1, 0.005))) << people;
    }
    EXPECT_EQ(even_chance_votes(event, neighbours), 6);
  }
}

TEST(SelectByVotes, NeverKeepsAKeyWithoutVotesAndAlwaysOneWithMany) {
  GroupMoments votes;
  votes.add({std::vector<std::uint32_t>(500, 5000), {}, {}, {}});
  EXPECT_THAT(
      select_by_votes(receipt_for(Generic{1, Rational(1, 4)}), votes, Neighbours::kAddRemove),
      ::testing::ElementsAre(5000));
  EXPECT_THAT(
      select_by_votes(receipt_for(Generic{1, power_of_ten(-100)}), votes, Neighbours::kAddRemove),
      ::testing::ElementsAre(5000));
}

// The chance that discrete Laplace noise is `k` or more.
double laplace_tail(double k, double scale) {
  return std::exp(-k / scale) / (1 + std::exp(-1 / scale));
}

TEST(SelectByCounts, LetsOutKeysOfOnePersonAtTheRateOfTheLeastSafeThreshold) {
  const Generic failure{0, Rational(1, 100)};
  const double threshold = count_threshold({Noise::kLaplace, 1}, failure, 1, 1);
  EXPECT_LE(laplace_tail(threshold - 1, 1), 0.01);
  EXPECT_GT(laplace_tail(threshold - 2, 1), 0.01);
  const CountedGroups kept = select_by_counts(receipt_for(accounting::DiscreteLaplace{1, 1}),
                                              receipt_for(failure), keys_with(1), {1, 1}, 1, 1);
  const auto keys = static_cast<double>(kept.groups.size());
  EXPECT_TRUE(is_plausible(keys, kKeys, laplace_tail(threshold - 1, 1)));
  EXPECT_FALSE(is_plausible(keys, kKeys, laplace_tail(threshold - 2, 1)));
  EXPECT_TRUE(std::ranges::min(kept.counts) == threshold);
}

// Its rows were filtered out or capped away, so no delta has been paid for it.
TEST(SelectByCounts, NeverKeepsAKeyWithoutRows) {
  GroupMoments counts;
  counts.add({std::vector<std::uint32_t>(500, 5000), {}, {}, {}});
  EXPECT_THAT(select_by_counts(receipt_for(accounting::DiscreteLaplace{1, 1}),
                               receipt_for(Generic{0, Rational(1, 4)}), counts, {1, 1}, 1, 1)
                  .groups,
              ::testing::ElementsAre(5000));
}

TEST(SelectByCounts, RefusesAReceiptForASmallerSensitivity) {
  EXPECT_THROW(
      select_by_counts(receipt_for(accounting::DiscreteLaplace{1, 1}),
                       receipt_for(Generic{0, Rational(1, 4)}), GroupMoments(), {2, 2}, 2, 2),
      std::logic_error);
}

TEST(SelectByCounts, HasTheLeastThresholdThatIsSafeHoweverAPersonSpreadsRows) {
  constexpr double kDelta = 1e-5;
  for (const int rows : {2, 6}) {
    for (const double scale : {0.3, 2.0, 40.0}) {
      for (const int per_group : {1, rows}) {
        // worst[r]: the greatest total chance that r rows, split in any way, let some key out.
        const auto worst_at = [&](double threshold) {
          std::vector<double> worst(rows + 1);
          for (int r = 1; r <= rows; ++r) {
            for (int own = 1; own <= std::min(r, per_group); ++own) {
              worst[r] = std::max(worst[r], worst[r - own] + laplace_tail(threshold - own, scale));
            }
          }
          return worst[rows];
        };
        const double threshold =
            count_threshold({Noise::kLaplace, scale}, Generic{0, kDelta}, rows, per_group);
        EXPECT_LE(worst_at(threshold), kDelta);
        EXPECT_GT(worst_at(threshold - 1), kDelta);
      }
    }
  }
}

TEST(SelectByWeights, LetsOutOnePersonsKeysAtTheRateOfDelta) {
  constexpr std::uint32_t kEach = 9;
  constexpr std::uint32_t kHolders = 40'000;
  std::vector<std::uint32_t> groups(std::size_t{kEach} * kHolders);
  std::iota(groups.begin(), groups.end(), 0);
  std::vector<std::uint32_t> starts;
  for (std::uint32_t person = 0; person <= kHolders; ++person) starts.push_back(person * kEach);
  KeyWeights weights;
  weights.add({groups, {}, starts, {}});
  EXPECT_EQ(weights.weights()[0], KeyWeights::kOne / 3);

  // With this much noise, the person with the most keys is the worst case.
  for (const Neighbours neighbours : {Neighbours::kAddRemove, Neighbours::kReplaceOne}) {
    const Groups kept = select_by_weights(receipt_for(accounting::Gaussian{NoiseMultiplier(4)}),
                                          receipt_for(Generic{0, Rational(1, 10)}), weights,
                                          {neighbours, kEach, std::nullopt, std::nullopt});
    const auto keys = static_cast<double>(groups.size());
    EXPECT_TRUE(is_plausible(static_cast<double>(kept.size()), keys, 0.1 / kEach));
    EXPECT_FALSE(is_plausible(static_cast<double>(kept.size()), keys, 0.125 / kEach));
  }
}

TEST(SelectByWeights, HasAThresholdThatIsSafeForEveryNumberOfKeys) {
  for (const double sigma : {0.01, 0.5, 5.0}) {
    const double threshold =
        weight_threshold(accounting::Gaussian{NoiseMultiplier(sigma)}, Generic{0, 1e-6},
                         {Neighbours::kAddRemove, 1000, std::nullopt, std::nullopt});
    double worst = 0;
    for (int keys = 1; keys <= 1000; ++keys) {
      worst = std::max(
          worst, keys * std::erfc((threshold - 1 / std::sqrt(keys)) / sigma / std::sqrt(2)) / 2);
    }
    EXPECT_LE(worst, 1e-6);
    EXPECT_GT(worst, 0.95e-6);
  }
}

TEST(QuantileGrid, HoldsRoundValuesExactlyAndWeighsEachSpacingAlike) {
  const QuantileGrid grid(17, 90, 100'000);
  EXPECT_EQ(grid.step(), 0.001);
  for (const double value : {17.0, 37.0, 36.6, 41.125, 90.0})
    EXPECT_EQ(grid.value(grid.point(value)), value);
  EXPECT_EQ(grid.point(1e300), grid.last());
  EXPECT_EQ(grid.weight(grid.point(37), grid.point(37)), 1111);
  EXPECT_EQ(grid.weight(grid.point(37), grid.point(38) - 1), 4000);
  const QuantileGrid far(0x1p50, 0x1p50 + 1, 1000);
  EXPECT_EQ(far.value(far.point(0x1p50 + 0.25)), 0x1p50 + 0.25);
}

// The law that JointQuantiles claims for the quantiles 1/4 and 3/4 of a small grid, by brute force:
// the chance of each pair of tenths of the grid.
using Cell = std::pair<std::int64_t, std::int64_t>;
std::map<Cell, double> claimed_law(const QuantileGrid& grid, const std::vector<std::int64_t>& rows,
                                   double epsilon, Neighbours neighbours) {
  const auto miss = [&](std::int64_t point, double q) {
    const auto below = std::ranges::count_if(rows, [&](std::int64_t row) { return row < point; });
    const auto up_to = std::ranges::count_if(rows, [&](std::int64_t row) { return row <= point; });
    const double target = q * static_cast<double>(rows.size());
    return std::max(static_cast<double>(below) - target, target - static_cast<double>(up_to)) /
           (neighbours == Neighbours::kAddRemove ? 0.75 : 1);
  };
  std::map<Cell, double> law;
  double total = 0;
  for (std::int64_t a = 0; a <= grid.last(); ++a) {
    for (std::int64_t b = 0; b <= grid.last(); ++b) {
      const double weight = static_cast<double>(grid.weight(a, a) * grid.weight(b, b)) *
                            std::exp(-epsilon / 2 * std::max(miss(a, 0.25), miss(b, 0.75)));
      law[{a / 10, b / 10}] += weight;
      total += weight;
    }
  }
  for (auto& [cell, chance] : law) chance /= total;
  return law;
}

TEST(JointQuantiles, DrawsTheClaimedLawAndNotThatOfALargerEpsilon) {
  constexpr int kDraws = 20'000;
  const QuantileGrid grid(0, 100, 100);
  const std::vector<std::int64_t> rows = {3, 20, 20, 20, 20, 34, 41, 55, 68, 77, 77, 90, 100};
  Ranks ranks;
  for (const std::int64_t point : std::set(rows.begin(), rows.end()))
    ranks.append(point, std::ranges::count(rows, point));
  const std::vector<RankTarget> targets = {{Rational(1, 4)}, {Rational(3, 4)}};
  for (const Neighbours neighbours : {Neighbours::kAddRemove, Neighbours::kReplaceOne}) {
    JointQuantiles quantiles(receipt_for(accounting::Exponential{Rational(3, 2)}), grid, targets,
                             {neighbours, 1, 1, std::nullopt});
    std::map<Cell, double> drawn;
    for (int draw = 0; draw < kDraws; ++draw) {
      const auto points = quantiles.draw(ranks);
      ++drawn[{points[0] / 10, points[1] / 10}];
    }
    const auto fits = [&](double epsilon) {
      return std::ranges::all_of(
          claimed_law(grid, rows, epsilon, neighbours),
          [&](const auto& cell) { return is_plausible(drawn[cell.first], kDraws, cell.second); });
    };
    EXPECT_TRUE(fits(1.5));
    EXPECT_FALSE(fits(1.9));
  }
}

TEST(JointQuantiles, ClaimsALawThatNoAddedOrReplacedRowMovesByMoreThanEpsilon) {
  const QuantileGrid grid(0, 100, 100);
  const std::vector<std::int64_t> rows = {5, 15, 15, 35, 45, 65, 85};
  for (const Neighbours neighbours : {Neighbours::kAddRemove, Neighbours::kReplaceOne}) {
    const auto law = claimed_law(grid, rows, 1, neighbours);
    double widest = 0;
    for (const std::int64_t row : {0, 15, 50, 100}) {
      std::vector<std::int64_t> other = rows;
      if (neighbours == Neighbours::kReplaceOne) other.erase(other.begin());
      other.push_back(row);
      std::vector<double> losses;
      for (const auto& [cell, chance] : claimed_law(grid, other, 1, neighbours))
        losses.push_back(std::log(chance / law.at(cell)));
      widest = std::max(widest, std::ranges::max(losses) - std::ranges::min(losses));
    }
    EXPECT_LE(widest, 1 + 1e-9);
    EXPECT_GT(widest, 0.9);
  }
}

TEST(JointQuantiles, SlowsItsRateByTheCapAndByAChangeOfGroup) {
  const accounting::Exponential event{1};
  const Rational half(1, 2);
  EXPECT_EQ(rank_scale(event, half, {Neighbours::kAddRemove, 1, 1, {}}), 1);
  EXPECT_EQ(rank_scale(event, half, {Neighbours::kAddRemove, 3, 5, {}}), 3);
  EXPECT_EQ(rank_scale(event, half, {Neighbours::kReplaceOne, 3, 1, {}}), 6);
  EXPECT_EQ(rank_scale(event, Rational(1, 4), {Neighbours::kReplaceOne, 3, 5, {}}), 9);
}

}  // namespace
}  // namespace privet::mechanisms
