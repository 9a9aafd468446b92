// The norm and rounding bounds, on inputs that are built to break them.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "nn/harness.h"
#include "privet/nn/workspace.h"
#include "support/vector_targets.h"

namespace privet::nn {
namespace {

using namespace privet::testing;

// With no weights a row's output gradient is exactly minus its target, so the reference's gradient
// is the one that the claims speak of.
class ZeroRegression {
 public:
  explicit ZeroRegression(Inputs inputs)
      : network_(parse_model("linear", inputs, Task::kRegression, 1)),
        parameters_(network_.parameter_count()) {}

  Summed sum(const std::vector<Unit>& units, const Weighting& weighting) const {
    Summed summed = sum_units(network_, parameters_, units, weighting);
    summed.sum = by_name(network_, summed.sum);
    return summed;
  }
  std::vector<double> gradient(const Unit& unit) const {
    return reference_gradient(network_.architecture(), network_.to_tensors(parameters_), unit);
  }
  double rounding_error(const std::vector<Unit>& units, double clip) const {
    const Summed summed = sum(units, clip_to(clip));
    std::vector<double> exact;
    for (std::size_t u = 0; u < units.size(); ++u)
      add_scaled(gradient(units[u]), summed.factors[u], exact);
    return distance(summed.sum, exact);
  }

 private:
  Network network_;
  std::vector<float> parameters_;
};

Unit opposed_rows(std::size_t inputs, std::size_t pairs, float size) {
  Unit unit;
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    const std::vector<float> x(inputs, 0.7F + 0.01F * static_cast<float>(pair));
    unit.push_back({x, {}, size});
    unit.push_back({x, {}, 1 - size});
  }
  return unit;
}

TEST(ShortcutNorm, IsNeverBelowBruteForceWhenRowsCancel) {
  // Few rows of many inputs take Gram matrices, and the others the explicit gradient.
  for (const auto& [inputs, pairs] : {std::pair{600, 1}, {600, 2}, {3, 1}, {600, 32}}) {
    const ZeroRegression model(Inputs{{static_cast<std::size_t>(inputs)}});
    for (const float size : {2.0F, 100.0F, 10000.0F, 1e7F}) {
      const Unit unit = opposed_rows(inputs, pairs, size);
      const double exact = norm(model.gradient(unit));
      on_every_target([&] {
        const Summed summed = model.sum({unit}, only(0));
        EXPECT_GE(summed.norms[0], exact);
        EXPECT_GE(summed.norms[0], norm(summed.sum));
      });
    }
  }
}

// No floor hides a Gram matrix's shortfall here, and the bias is too small a part to cover it.
TEST(ShortcutNorm, IsNeverBelowBruteForceWhenRowsAgree) {
  constexpr std::size_t kInputs = 600;
  const ZeroRegression model(Inputs{{kInputs}});
  Random random = seeded();
  std::uniform_real_distribution<float> value(100, 200);
  for (int trial = 0; trial < 40; ++trial) {
    Unit unit(2, {std::vector<float>(kInputs), {}, 1});
    for (auto& [x, indices, target] : unit) std::ranges::generate(x, [&] { return value(random); });
    EXPECT_GE(model.sum({unit}, only(0)).norms[0], norm(model.gradient(unit)));
  }
}

TEST(ShortcutNorm, CountsTheBiasOnceForAllRows) {
  const ZeroRegression model(Inputs{{2}});
  // The weights' gradients cancel, and the bias's add up.
  const Unit unit = {{{0.1F, 0}, {}, 1}, {{-0.1F, 0}, {}, 1}};
  EXPECT_NEAR(model.sum({unit}, only(0)).norms[0], 1, 2e-3);
}

TEST(ShortcutNorm, SquaresTheCountOfARepeatedIndex) {
  const ZeroRegression model(Inputs{{0}, 5, 4});
  const Example row{{}, {3, 1, 3, 3}, 1};
  for (const Unit& unit : {Unit{row}, Unit{row, row, row}}) {
    EXPECT_NEAR(model.sum({unit}, only(0)).norms[0], std::sqrt(9 + 1 + 1), 1e-4);
  }
}

// The output layer's weights are 1, so all positions, or all mentions, get one gradient.
TEST(ShortcutNorm, AddsUpAWeightThatIsUsedManyTimes) {
  const LayerSpec convolution{.type = LayerType::kConvolution, .size = 1, .kernel = 1, .stride = 1};
  const LayerSpec embedding{.type = LayerType::kEmbedding, .size = 1};
  const std::pair<Architecture, Example> cases[] = {
      {{{{1, 2, 2}}, {convolution}, Task::kRegression, 1}, {{1, 1, 1, 1}, {}, -1}},
      {{{{1, 1, 2}}, {convolution}, Task::kRegression, 1}, {{10000, -9999}, {}, -1}},
      {{{{0}, 3, 4}, {embedding}, Task::kRegression, 1}, {{}, {2, 2, 2, 2}, -1}}};
  for (const auto& [architecture, example] : cases) {
    const Network network(architecture);
    std::vector<float> parameters(network.parameter_count());
    const PlacedLayer& output = network.layers().back();
    std::fill_n(&parameters[output.offset], output.weights, 1.0F);
    const double exact =
        norm(reference_gradient(architecture, network.to_tensors(parameters), {example}));
    const double bound = sum_units(network, parameters, {{example}}, only(0)).norms[0];
    EXPECT_GE(bound, exact);
    EXPECT_LE(bound, 1.0001 * exact);
  }
}

TEST(ShortcutNorm, SurvivesSquaresThatUnderflow) {
  const ZeroRegression model(Inputs{{20}});
  for (const float x : {1e-30F, 1.0F, 1e11F}) {
    for (const float target : {1e-44F, 1e-30F, 1e-22F, 1e-19F}) {
      for (const std::size_t rows : {1, 2}) {
        const Unit unit(rows, {std::vector(20, x), {}, target * static_cast<float>(rows)});
        on_every_target(
            [&] { EXPECT_GE(model.sum({unit}, only(0)).norms[0], norm(model.gradient(unit))); });
      }
    }
  }
}

TEST(ShortcutNorm, DropsAUnitThatCouldOverflow) {
  const ZeroRegression model(Inputs{{20}});
  for (const auto& [x, target] :
       {std::pair{3e38F, 1e-30F}, {1e13F, 1.0F}, {1e-30F, 3e38F}, {1e10F, 1e10F}}) {
    for (const std::size_t rows : {1, 2}) {
      const Summed summed = model.sum({Unit(rows, {std::vector(20, x), {}, target})}, only(0));
      EXPECT_TRUE(std::isinf(summed.norms[0]));
      EXPECT_EQ(norm(summed.sum), 0);
    }
  }
}

// Equal terms round the same way again and again, and half a step of the running sum is lost most.
TEST(RoundingBound, HoldsAndIsNotIdleOnTermsThatAllRoundOneWay) {
  const ZeroRegression model(Inputs{{1}});
  constexpr std::size_t kRows = 512;
  constexpr double kClip = 1.001e6;
  on_every_target([&] {
    double worst = 0;
    for (const float excess : {1.0F, 3.0F, 7.0F, 15.0F, 31.0F}) {
      const float x = 0x1p19F * (1 + excess * 0x1p-23F);
      worst = std::max(worst, model.rounding_error(std::vector(kRows, Unit{{{x}, {}, 1}}), kClip));
    }
    EXPECT_LE(worst, kRoundingPerRow * kRows * kClip);
    EXPECT_GE(worst, kRoundingPerRow * kRows * kClip / 20);
  });
}

TEST(RoundingBound, HoldsWhenEveryUnitCancelsWithinItself) {
  const ZeroRegression model(Inputs{{3}});
  std::vector<Unit> units(100);
  for (std::size_t u = 0; u < units.size(); ++u)
    units[u] = opposed_rows(3, 1, 1e6F + 7 * static_cast<float>(u));
  on_every_target([&] { EXPECT_LE(model.rounding_error(units, 1), kRoundingPerRow * 200); });
}

TEST(RoundingBound, HoldsAtTheSmallestClipWithTheLargestNorms) {
  const ZeroRegression model(Inputs{{2}});
  const std::vector units(8, Unit{{{1e12F, 3e11F}, {}, 1e6F}});
  on_every_target(
      [&] { EXPECT_LE(model.rounding_error(units, 0x1p-60), kRoundingPerRow * 8 * 0x1p-60); });
}

TEST(RoundingBound, NeighboursDifferByTheClipAndTheMargin) {
  Random random = seeded();
  constexpr double kClip = 1e-3;
  for (const LayerType type : kLayerTypes) {
    const Network network(random_architecture(random, type));
    const std::vector<float> parameters = random_parameters(random, network);
    std::vector units(120, random_unit(random, network.architecture(), 2));
    const Summed without = sum_units(network, parameters, units, clip_to(kClip));
    units.insert(units.begin(), {units[0][0]});
    const Summed with = sum_units(network, parameters, units, clip_to(kClip));
    EXPECT_NEAR(distance(with.sum, without.sum) / kClip, 1, rounding_margin(241));
  }
}

}  // namespace
}  // namespace privet::nn
