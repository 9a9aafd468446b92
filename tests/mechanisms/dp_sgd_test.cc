#include "privet/mechanisms/dp_sgd.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "random/checks.h"
#include "support/seeded_charge.h"

namespace privet::mechanisms {
namespace {

using Units = std::vector<std::uint32_t>;

struct Trial {
  double rate = 0.5;
  double noise = 1;
  std::int64_t steps = 1000;
  std::size_t units = 10;
  DpSgdSettings settings{ClipNorm(1), 10, {.parameters = 5}, {1, 512}, 1};

  DpSgd start(std::uint64_t seed = 1) const {
    const accounting::SampledGaussian event{SampleRate(rate), NoiseMultiplier(noise)};
    auto receipts = testing::seeded_charge({{event, steps}}, seed).open_stage(0);
    return {std::move(receipts[0]), settings, {units, {}}};
  }
};

std::vector<float> released(DpSgd& mechanism, const Trial& trial) {
  ThreadPool pool(trial.settings.workers);
  std::vector<float> gradient(trial.settings.arithmetic.parameters, std::nanf(""));
  mechanism.release(pool, [&](std::size_t offset, std::span<const float> block) {
    std::ranges::copy(block, &gradient[offset]);
  });
  return gradient;
}

Units members(const BoundedMicrobatches& batch) {
  Units units;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    units.insert(units.end(), batch[i].begin(), batch[i].end());
  }
  std::ranges::sort(units);
  return units;
}

Units first_units(std::size_t count) {
  Units units(count);
  std::iota(units.begin(), units.end(), 0);
  return units;
}

TEST(BoundedMicrobatches, KeepEveryUnitWithinTheBoundHoweverLargeTheBatch) {
  const RowsOf rows_of = [](std::uint32_t unit) { return 1 + unit % 7; };
  BoundedMicrobatches batch({.count = 3, .max_rows = 7}, rows_of);
  auto bits = random::BitSource::insecure(1);
  for (const std::size_t count : {0, 1, 5, 2000}) {
    batch.deal(bits, first_units(count));
    EXPECT_EQ(members(batch), first_units(count));
    for (std::size_t i = 0; i < batch.size(); ++i) {
      std::size_t rows = 0;
      for (const std::uint32_t unit : batch[i]) rows += rows_of(unit);
      EXPECT_THAT(rows, ::testing::AllOf(::testing::Ge(1), ::testing::Le(7)));
      EXPECT_TRUE(std::ranges::is_sorted(batch[i]));
    }
  }
}

TEST(BoundedMicrobatches, SplitByChanceAndNotByPlace) {
  // Three units with room for two: whichever is left alone must be any of them alike.
  BoundedMicrobatches batch({.count = 1, .max_rows = 2}, {});
  auto bits = random::BitSource::insecure(2);
  const auto alone = random::tally(3, 6000, [&] {
    batch.deal(bits, first_units(3));
    EXPECT_EQ(batch.size(), 2);
    return batch[batch[0].size() == 1 ? 0 : 1][0];
  });
  EXPECT_TRUE(random::fits(alone, {1, 1, 1}));
  EXPECT_FALSE(random::fits(alone, {1, 1, 1.5}));
}

TEST(ClipMargin, FollowsItsFormula) {
  const auto [step, norm] = clip_margin(ClipNorm(3), NoiseMultiplier(2), {10'000, 4, 0.01});
  EXPECT_EQ(step, 0x1p-22);
  EXPECT_DOUBLE_EQ(norm, (3 * (1 - 0x1p-20) - 0x1p-22 * 100 * 3) / 1.01);
}

TEST(ClipMargin, KeepsTheNoiseWithinTheSamplerAndNeverGoesNegative) {
  for (const double clip : {1e-6, 1.0, 1e9}) {
    for (const double noise : {0.0, 1e-3, 8.0, 1e4, 1e30}) {
      const auto margin = clip_margin(ClipNorm(clip), NoiseMultiplier(noise), {1 << 28, 256, 0.01});
      EXPECT_LE(noise * clip / margin.grid_step, random::RoundedGaussian::kMaxFillSigma);
      EXPECT_LE(clip / margin.grid_step, 0x1p24);
      EXPECT_GE(margin.unit_norm, 0);
      EXPECT_LT(margin.unit_norm, clip);
    }
  }
}

TEST(GridSum, RoundsEachTermAndAddsExactlyWhoeverTookIt) {
  constexpr std::size_t kLength = 37;
  const std::vector<double> terms = {0x1p49, 0.3, -0x1p49, 0.3, 0.3, 1.7, -0.1};
  random::on_every_target([&] {
    for (const int workers : {1, 2, 5}) {
      GridSum sum(kLength, 0.5, workers);
      std::ranges::fill(sum.next_term(0), 99.0);
      sum.clear();
      for (std::size_t i = 0; i < terms.size(); ++i) {
        std::ranges::fill(sum.next_term(static_cast<int>(i) % workers), terms[i]);
      }
      const std::vector<std::int32_t> noise(48, 10);
      std::vector<float> out(48);
      sum.read(0, {noise.data(), kLength}, 0.25, out.data());
      out.resize(kLength);
      EXPECT_THAT(out, ::testing::Each((1 + 1 + 1 + 3 + 10) * 0.25F));
    }
  });
}

TEST(DpSgd, NoiseHasTheAccountedDistributionInItsTailsToo) {
  Trial trial{.rate = 0.25, .noise = 4};
  trial.settings = {ClipNorm(0.1), 1000, {.parameters = 100'003}, {1, 512}, 2};
  DpSgd mechanism = trial.start();
  const random::Bins bins{-4.5, 0.5, 18};
  random::Counts counts(bins.count);
  for (int step = 0; step < 10; ++step) {
    mechanism.next_batch();
    for (const float value : released(mechanism, trial)) ++counts[bins.of(value / (0.4 / 250))];
  }
  const auto normal = [&](double deviation) {
    return bins.chances([=](double x) { return std::erfc(x / deviation / std::sqrt(2.0)); });
  };
  EXPECT_TRUE(random::fits(counts, normal(1)));
  EXPECT_FALSE(random::fits(counts, normal(0.98)));
  EXPECT_GT(counts.front() + counts.back(), 0);  // 63 are expected past four deviations.
}

TEST(DpSgd, NoNoiseServesTwoBlocksOrTwoSteps) {
  Trial trial;
  trial.settings.arithmetic.parameters = 4 * DpSgd::kBlock;
  trial.settings.workers = 2;
  DpSgd mechanism = trial.start();
  std::vector<float> noise;
  for (int step = 0; step < 2; ++step) {
    mechanism.next_batch();
    std::ranges::copy(released(mechanism, trial), std::back_inserter(noise));
  }
  const auto agreement = [&](std::size_t one, std::size_t other) {
    std::size_t i = 0;
    return random::tally(2, DpSgd::kBlock, [&] {
      ++i;
      return (noise[one * DpSgd::kBlock + i - 1] > 0) == (noise[other * DpSgd::kBlock + i - 1] > 0);
    });
  };
  for (std::size_t one = 0; one < 8; ++one) {
    for (std::size_t other = 0; other <= one; ++other) {
      EXPECT_EQ(static_cast<bool>(random::fits(agreement(one, other), {1, 1})), one != other);
    }
  }
}

TEST(DpSgd, SamplesAtTheRateOfTheReceipt) {
  const Trial trial{.rate = 0.2, .units = 100};
  DpSgd mechanism = trial.start();
  double sampled = 0;
  while (mechanism.steps_left() > 0) {
    sampled += static_cast<double>(members(mechanism.next_batch()).size());
  }
  EXPECT_TRUE(random::fits({sampled, 100'000 - sampled}, {0.2, 0.8}));
  EXPECT_FALSE(random::fits({sampled, 100'000 - sampled}, {0.22, 0.78}));
}

TEST(DpSgd, DividesByTheExpectedBatchWhateverTheData) {
  for (const std::size_t units : {3, 4}) {
    const Trial trial{.noise = 0, .units = units};
    DpSgd mechanism = trial.start();
    mechanism.next_batch();
    std::ranges::fill(mechanism.next_sum(0), 1.0);
    EXPECT_THAT(released(mechanism, trial), ::testing::Each(1 / 5.0F));
  }
}

TEST(DpSgd, AnEmptyBatchGetsTheNoiseAndTheCountOfAnyOther) {
  const Trial empty{.rate = 0.01, .units = 0};
  const Trial full{.rate = 0.01, .units = 10'000};
  DpSgd one = empty.start();
  DpSgd other = full.start();
  EXPECT_EQ(one.next_batch().size(), 0);
  EXPECT_EQ(other.next_batch().size(), 1);
  const std::vector<float> noise = released(one, empty);
  EXPECT_THAT(noise, ::testing::Each(::testing::Ne(0)));
  EXPECT_EQ(noise, released(other, full));
  EXPECT_EQ(one.steps_left(), empty.steps - 1);
}

TEST(DpSgd, MicrobatchesAndWorkersChangeNeitherBatchesNorNoise) {
  Trial plain{.units = 200};
  plain.settings.arithmetic.parameters = 3 * DpSgd::kBlock + 5;
  Trial shared = plain;
  shared.settings.microbatches = {7, 4};
  shared.settings.workers = 3;
  DpSgd one = plain.start();
  DpSgd other = shared.start();
  for (int step = 0; step < 5; ++step) {
    EXPECT_EQ(members(one.next_batch()), members(other.next_batch()));
    EXPECT_EQ(released(one, plain), released(other, shared));
  }
  EXPECT_EQ(one.steps_left(), other.steps_left());
}

TEST(DpSgd, LetsOutNoMoreThanWasPaidFor) {
  const Trial trial{.steps = 2};
  DpSgd mechanism = trial.start();
  EXPECT_THROW(released(mechanism, trial), std::logic_error);
  mechanism.next_batch();
  released(mechanism, trial);
  EXPECT_THROW(released(mechanism, trial), std::logic_error);  // Fresh noise on the same sum.
  EXPECT_THROW(mechanism.next_sum(0), std::logic_error);
  mechanism.next_batch();
  EXPECT_THROW(mechanism.next_batch(), std::logic_error);
}

TEST(DpSgd, SamplesBeforeItIsPaidButStepsOnlyOnTheReceiptForItsEvent) {
  const accounting::SampledGaussian event{SampleRate(1), NoiseMultiplier(2)};
  const auto receipt = [](const accounting::SampledGaussian& paid) {
    return std::move(testing::seeded_charge({{paid, 3}}, 1).open_stage(0)[0]);
  };
  auto bits = random::BitSource::insecure(2);
  DpSgd mechanism(event, bits, Trial().settings, {10, {}});
  EXPECT_EQ(members(mechanism.draw_batch()), first_units(10));
  EXPECT_THROW(mechanism.begin_step(), std::logic_error);
  EXPECT_THROW(mechanism.pay(receipt({SampleRate(0.5), NoiseMultiplier(2)})), std::logic_error);
  mechanism.pay(receipt(event));
  EXPECT_EQ(mechanism.steps_left(), 3);
  EXPECT_THROW(mechanism.pay(receipt(event)), std::logic_error);
}

TEST(DpSgd, SumsThatTheCallerKeepsGiveTheSameRelease) {
  constexpr std::size_t kLength = 9 * DpSgd::kBlock + 3;
  Trial trial;
  trial.settings.arithmetic.parameters = kLength;
  random::on_every_target([&] {
    DpSgd own = trial.start();
    DpSgd callers = trial.start();
    own.begin_step();
    callers.begin_step();
    std::vector<float> sum(kLength);
    std::vector<double> earlier(kLength);
    for (int term = 0; term < 3; ++term) {
      add_on_grid(sum, callers.grid_step(), earlier.data());
      std::ranges::generate(
          sum, [x = 0.1F + static_cast<float>(term)]() mutable { return std::sin(++x) / 1000; });
      std::ranges::copy(sum, own.next_sum(0).begin());
    }
    const auto in_turn = [](std::size_t count, DpSgd::Body body) {
      for (std::size_t index = 0; index < count; ++index) body(0, index);
    };
    callers.release(in_turn, sum, earlier);
    EXPECT_EQ(sum, released(own, trial));
    EXPECT_THROW(callers.release(in_turn, sum, earlier), std::logic_error);
  });
}

TEST(DpSgd, RefusesNoiseWithoutAClip) {
  Trial trial;
  trial.settings.clip_norm.reset();
  EXPECT_THROW(trial.start(), std::logic_error);
}

TEST(DpSgd, NoFactorTakesAUnitPastItsNorm) {
  const Trial trial;
  const double limit =
      clip_margin(ClipNorm(1), NoiseMultiplier(1), trial.settings.arithmetic).unit_norm;
  std::vector<double> norms = {0, 0.5, std::nan(""), std::numeric_limits<double>::infinity(),
                               1e300};
  for (int i = 0; i < 9000; ++i) norms.push_back(limit * std::pow(1.0001, i * (i / 100.0 + 1e-3)));
  std::vector<float> factors(norms.size());
  trial.start().clip_factors(norms, factors);
  EXPECT_THAT(std::vector(factors.begin(), factors.begin() + 5),
              ::testing::ElementsAre(1, 1, 0, 0, 0));
  for (std::size_t i = 5; i < norms.size(); ++i) {
    ASSERT_LE(factors[i] * norms[i], limit);
    if (norms[i] < 1e30) {
      ASSERT_GT(factors[i] * norms[i], limit * (1 - 1e-6));
    }
  }
}

}  // namespace
}  // namespace privet::mechanisms
