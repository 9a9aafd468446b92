// The kernels on sizes that the layers' tests are too small to reach, on every instruction set.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "privet/kernels/activations.h"
#include "privet/kernels/norms.h"
#include "privet/kernels/product.h"
#include "support/seeded.h"
#include "support/vector_targets.h"

namespace privet::kernels {
namespace {

using namespace privet::testing;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// What lies past the values is NaN, so a kernel that uses it shows.
std::vector<float> random_values(std::size_t count, Random& random) {
  std::vector<float> values(count + kLine, kNan);
  std::generate_n(values.begin(), count,
                  [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
  return values;
}

struct Product {
  Product(std::size_t rows, std::size_t depth, std::size_t width, Random& random)
      : columns(width),
        a(random_values(rows * depth, random)),
        b(random_values(depth * columns, random)),
        a_rows(strided_offsets(rows, depth)),
        a_depth(strided_offsets(depth, 1)) {}

  Left left() const { return {a.data(), a_rows, a_depth}; }
  Panels<const float> right() const { return tight_panels(b.data(), a_depth.size(), columns); }
  std::size_t size() const { return a_rows.size() * columns; }

  std::vector<double> exact() const {
    std::vector<double> result(size());
    for (std::size_t j = 0; j < columns; ++j) {
      const float* const column = right().at(0, j);
      const std::size_t stride = right().stride_at(j);
      for (std::size_t i = 0; i < a_rows.size(); ++i) {
        const float* const row = &a[a_rows[i]];
        double sum = 0;
        for (std::size_t k = 0, depth = a_depth.size(); k < depth; ++k)
          sum += double{row[k]} * column[k * stride];
        result[i * columns + j] = sum;
      }
    }
    return result;
  }

  std::size_t columns;
  std::vector<float> a, b;
  std::vector<std::size_t> a_rows, a_depth;
};

TEST(Product, MatchesDoublePrecisionAndWritesNothingElse) {
  Random random = seeded();
  std::vector<std::array<std::size_t, 3>> shapes = {{100, 1030, 19}, {3, 2500, 70}};
  for (std::size_t columns = 1; columns <= 135; ++columns)
    shapes.push_back({1 + random() % 14, 1 + random() % 70, columns});
  for (const auto& [rows, depth, columns] : shapes) {
    const Product product(rows, depth, columns, random);
    const std::vector<float> bias = random_values(columns, random);
    const std::vector<double> exact = product.exact();
    const double tolerance = 1e-7 * static_cast<double>(depth + 4);
    on_every_target([&] {
      std::vector<float> out(product.size() + kLine, 5);
      std::vector<double> wide(out.size(), 5);
      multiply(product.left(), product.right(), bias.data(), row_major(out.data(), product.columns),
               Write::kAdd);
      multiply_widened(product.left(), product.right(), row_major(wide.data(), product.columns));
      for (std::size_t i = 0; i < out.size(); ++i) {
        const bool inside = i < exact.size();
        ASSERT_NEAR(out[i], inside ? 5 + exact[i] + bias[i % product.columns] : 5, 2 * tolerance);
        ASSERT_NEAR(wide[i], inside ? exact[i] : 5, tolerance);
      }
    });
  }
}

TEST(Product, GivesARowTheSameBitsAmongRowsOfNan) {
  Random random = seeded();
  for (const std::size_t columns : {1, 2, 10, 37, 80}) {
    const std::size_t depth = 1100;
    Product product(2, depth, columns, random);
    std::fill_n(&product.a[depth], depth, kNan);
    const auto row_at = [&](std::size_t place, std::size_t rows) {
      product.a_rows.assign(rows, depth);
      product.a_rows[place] = 0;
      std::vector<float> out(product.size());
      multiply(product.left(), product.right(), nullptr, row_major(out.data(), columns),
               Write::kOverwrite);
      return std::vector(out.data() + place * columns, out.data() + (place + 1) * columns);
    };
    on_every_target([&] {
      for (const std::size_t rows : {2, 3, 4, 5, 6, 7, 11, 85})
        EXPECT_EQ(row_at(random() % rows, rows), row_at(0, 1));
    });
  }
}

// After a 1, each of these is lost in a float32 sum.
TEST(Product, WidenedErrorDoesNotGrowWithTheDepth) {
  std::vector<float> terms(5000, 0x1p-24F);
  terms[0] = 1;
  const std::vector<float> ones(terms.size() + kLine, 1);
  const std::vector<std::size_t> depth = strided_offsets(terms.size(), 1);
  on_every_target([&] {
    for (const std::size_t roundings : {kFewestWidenedRoundings, kLine, kWidenedRoundings}) {
      double sum = 0;
      multiply_widened({terms.data(), Offsets(depth).first(1), depth}, row_major(ones.data(), 1),
                       row_major(&sum, 1), roundings);
      EXPECT_NEAR(sum, 1 + 4999 * 0x1p-24, static_cast<double>(roundings) * 0x1p-24);
    }
  });
}

TEST(Product, KeepsWithinItsRoundingsOrDeclines) {
  std::vector<float> terms(600, 0x1p-24F);
  terms[0] = 1;
  const std::vector<float> ones(terms.size() + kLine, 1);
  const std::vector<std::size_t> depth = strided_offsets(terms.size(), 1);
  const Left left{terms.data(), Offsets(depth).first(1), depth};
  on_every_target([&] {
    float sum = 0;
    EXPECT_FALSE(multiply_within(left, row_major(ones.data(), 1), row_major(&sum, 1), 47));
    EXPECT_TRUE(multiply_within(left, row_major(ones.data(), 1), row_major(&sum, 1), 50));
    EXPECT_NEAR(sum, 1 + 599 * 0x1p-24, 50 * 0x1p-24);
  });
}

TEST(Norms, BoundSquaresThatFloat32WouldLose) {
  for (const std::size_t count : {1, 7, 65, 1023, 4095, 100'000}) {
    for (const float first : {1.0F, 1e-15F, 1e-25F, 1e15F}) {
      // The small squares are just under half a step of a sum that holds a large one.
      std::vector<float> values(count + kLine, kNan);
      double exact = 0;
      for (std::size_t i = 0; i < count; ++i) {
        values[i] = i % 4096 < 64 ? first : first * 0x0.ffp-12F;
        exact += double{values[i]} * values[i];
      }
      on_every_target([&] {
        const double bound = squared_norm_bound(std::span(values).first(count));
        EXPECT_GE(bound, exact);
        EXPECT_LE(bound, exact * (1 + 2 * kDotError) + static_cast<double>(count) * 0x1p-99);
      });
    }
  }
}

TEST(Activations, MatchTheLibraryAndKeepNan) {
  constexpr std::size_t kCount = 4000;
  const Matrix in(1, kCount), out(1, kCount);
  float* const x = in.data();
  for (std::size_t i = 0; i < kCount; ++i) x[i] = static_cast<float>(i) / 160 - 12.5F;
  std::ranges::copy(std::array{kNan, 1e-20F, -1e-6F, 3e38F, -3e38F, 1e10F}, x);
  const auto expect = [&](Activation activation, double (*exact)(double), double absolute) {
    activate(activation, in.view(), out.view());
    EXPECT_TRUE(std::isnan(out.data()[0]));
    for (std::size_t i = 1; i < kCount; ++i) {
      ASSERT_NEAR(out.data()[i], exact(x[i]), absolute + 5e-7 * std::abs(exact(x[i]))) << x[i];
    }
  };
  on_every_target([&] {
    expect(Activation::kRelu, [](double v) { return std::max(v, 0.0); }, 0);
    expect(Activation::kTanh, [](double v) { return std::tanh(v); }, 0);
    expect(
        Activation::kGelu, [](double v) { return v * std::erfc(-v / std::numbers::sqrt2) / 2; },
        3e-7);
  });
}

TEST(Activations, SoftplusMatchesTheLibraryAndKeepsNan) {
  std::vector<float> in = {kNan, 3e38F, -3e38F, 0};
  for (int step = -401; step < 400; ++step) in.push_back(static_cast<float>(step) / 10);
  on_every_target([&] {
    std::vector<float> out = in;
    out.resize(whole_lines(in.size()));
    softplus(std::span(out).first(in.size()));
    EXPECT_TRUE(std::isnan(out[0]));
    for (std::size_t i = 1; i < in.size(); ++i) {
      const double exact = in[i] > 50 ? in[i] : std::log1p(std::exp(double{in[i]}));
      ASSERT_NEAR(out[i], exact, 1e-12 + 3e-6 * exact) << in[i];
    }
  });
}

TEST(Activations, SoftmaxTakesHugeLogitsAndKeepsNanInItsRow) {
  const Matrix rows(3, 3);
  std::ranges::copy(std::array{1000.0F, 999.0F, -3e38F}, rows.view()[0]);
  std::ranges::copy(std::array{0.0F, kNan, 0.0F}, rows.view()[1]);
  on_every_target([&] {
    const Matrix out(3, 3), scratch(1, 9);
    softmax(rows.view(), out.view(), scratch.data());
    EXPECT_NEAR(out.view()[0][0], 1 / (1 + std::exp(-1.0)), 2e-7);
    EXPECT_EQ(out.view()[0][2], 0);
    EXPECT_TRUE(std::isnan(out.view()[1][0]));
    EXPECT_FLOAT_EQ(out.view()[2][0], 1.0F / 3);
  });
}

}  // namespace
}  // namespace privet::kernels
