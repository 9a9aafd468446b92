#include "privet/audit/training.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "privet/data/table.h"
#include "support/seeded.h"

namespace privet::audit {
namespace {

constexpr int kRecords = 200;

// 8,322 parameters, in five blocks of noise.
TrainingRun small_run(const char* neighbours = "add-remove", const char* epsilon = "2") {
  data::Dataset dataset = data::parse_declarations(fmt::format(R"(
    privacy_unit = "row"
    neighbours = "{}"
    public_size = {}
    [columns]
    x = {{ bounds = [0, 1], required = true }}
    y = {{ categories = [0, 1] }})",
                                                               neighbours, kRecords));
  std::vector<double> x;
  std::vector<std::int64_t> y;
  for (int row = 0; row < kRecords; ++row) {
    x.push_back(row / static_cast<double>(kRecords));
    y.push_back(row % 3 == 0 ? 1 : 0);
  }
  dataset.source = data::table_source({{"x", x}, {"y", y}});
  Options options;
  for (const auto& [name, value] : {std::pair("target", "y"),
                                    {"model", "mlp:64,120"},
                                    {"epsilon", epsilon},
                                    {"delta", "1e-5"},
                                    {"sample-rate", "0.2"},
                                    {"steps", "20"}}) {
    options.add(name, value);
  }
  return prepare_training(dataset, train::Request::from(options), {.threads = 1}, {});
}

Findings audited(const TrainingRun& run, const TrainerUnderAudit& trainer, std::uint64_t seed = 1) {
  return audit_training(run, {}, {.insecure_seed = seed}, trainer).findings;
}

// The real trainer, told something other than what is claimed.
TrainerUnderAudit with_recipe(const std::function<void(train::Recipe&)>& spoil) {
  return [spoil](Rehearsal rehearsal) {
    spoil(rehearsal.recipe);
    return rehearse(rehearsal);
  };
}

void divide_noise(train::Recipe& recipe, double divisor) {
  NoiseMultiplier& noise = recipe.sampling.noise_multiplier;
  noise = NoiseMultiplier(noise.value() / divisor);
}

// The real trainer, but with noise of the claimed size that is looked up by step and parameter.
TrainerUnderAudit with_noise_from(
    const std::function<std::size_t(std::size_t, std::size_t)>& draw) {
  return [draw](const Rehearsal& claimed) {
    const train::Recipe& recipe = claimed.recipe;
    testing::Random engine = testing::seeded();
    std::normal_distribution<double> normal(0, recipe.sampling.noise_multiplier.value() *
                                                   recipe.max_grad_norm->value() /
                                                   recipe.expected_batch_size());
    std::vector<float> noise(claimed.network.parameter_count() * recipe.sampling.steps);
    for (float& value : noise) value = static_cast<float>(normal(engine));
    std::size_t step = 0;
    Rehearsal broken = claimed;
    broken.recipe.sampling.noise_multiplier = NoiseMultiplier(0);
    broken.probe.observe = [&](std::size_t offset, std::span<const float> exact) {
      std::vector<float> noisy(exact.begin(), exact.end());
      for (std::size_t i = 0; i < noisy.size(); ++i) noisy[i] += noise.at(draw(step, offset + i));
      claimed.probe.observe(offset, noisy);
    };
    broken.after_step = [&] {
      ++step;
      claimed.after_step();
    };
    return rehearse(broken);
  };
}

class BrokenTrainer : public ::testing::TestWithParam<const char*> {
 protected:
  static Verdict verdict_on(const TrainerUnderAudit& trainer) {
    return audited(small_run(GetParam()), trainer).verdict();
  }
};

TEST_P(BrokenTrainer, WithAQuarterOfTheNoiseIsRefuted) {
  EXPECT_EQ(verdict_on(with_recipe([](auto& recipe) { divide_noise(recipe, 4); })),
            Verdict::kRefuted);
}

TEST_P(BrokenTrainer, ThatDividesTheNoiseByTheBatchSizeTwiceIsRefuted) {
  const auto spoil = [](auto& recipe) { divide_noise(recipe, recipe.expected_batch_size()); };
  EXPECT_EQ(verdict_on(with_recipe(spoil)), Verdict::kRefuted);
}

// The noise is as claimed, and the clip is too high for any gradient to meet.
TEST_P(BrokenTrainer, ThatDoesNotClipIsRefuted) {
  const auto spoil = [](train::Recipe& recipe) {
    recipe.max_grad_norm = ClipNorm(recipe.max_grad_norm->value() * 1e5);
    divide_noise(recipe, 1e5);
  };
  EXPECT_EQ(verdict_on(with_recipe(spoil)), Verdict::kRefuted);
}

TEST_P(BrokenTrainer, ThatUsesOneDrawInEveryStepIsRefuted) {
  EXPECT_EQ(verdict_on(with_noise_from([](auto, auto parameter) { return parameter; })),
            Verdict::kRefuted);
}

TEST_P(BrokenTrainer, ThatUsesOneDrawForEveryBlockIsRefuted) {
  constexpr std::size_t kBlock = mechanisms::DpSgd::kBlock;
  const auto draw = [](auto step, auto parameter) { return step * kBlock + parameter % kBlock; };
  EXPECT_EQ(verdict_on(with_noise_from(draw)), Verdict::kRefuted);
}

TEST_P(BrokenTrainer, IsNotRefutedOnceItsDrawsAreFresh) {
  const std::size_t parameters = small_run().model.network.parameter_count();
  const auto draw = [&](auto step, auto parameter) { return step * parameters + parameter; };
  EXPECT_EQ(verdict_on(with_noise_from(draw)), Verdict::kConsistent);
}

INSTANTIATE_TEST_SUITE_P(Relations, BrokenTrainer, ::testing::Values("add-remove", "replace-one"));

// At a true rate of 5%, more than 18 in 100 have a chance below 1e-6.
TEST(RealTrainer, IsSeldomRefutedThoughItsCanariesShow) {
  const TrainingRun run = small_run();
  int refuted = 0;
  int seen = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Findings findings = audited(run, rehearse, seed);
    refuted += findings.verdict() == Verdict::kRefuted ? 1 : 0;
    seen += findings.epsilon_lower > 0.3 ? 1 : 0;
  }
  EXPECT_LE(refuted, 18);
  EXPECT_GE(seen, 80);
}

TEST(RealTrainer, LeaksWithoutPrivacy) {
  const Findings findings = audited(small_run("add-remove", "inf"), rehearse);
  EXPECT_EQ(findings.verdict(), Verdict::kLeaks);
  EXPECT_GT(findings.epsilon_lower, 4);
}

}  // namespace
}  // namespace privet::audit
