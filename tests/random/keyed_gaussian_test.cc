#include "privet/random/keyed_gaussian.h"

#include "privet/random/gaussian.h"
#include "random/checks.h"
#include "support/keystream.h"

namespace privet::random {
namespace {

TEST(ChaCha20, AgreesWithOpenSsl) {
  BitSource bits = BitSource::insecure(1);
  for (int i = 0; i < 256; ++i) {
    ChaChaKey key;
    bits.fill(key);
    const std::uint64_t counter = bits.word() >> i % 64;
    const std::uint64_t nonce = bits.word() >> i / 4;
    ASSERT_EQ(chacha20(key, counter, nonce), testing::openssl_chacha20(key, counter, nonce)) << i;
  }
}

TEST(BellCurve, KeepsItsErrorBound) {
  for (int i = -3000; i <= 3000; ++i) {
    const double x = i / 500.0;
    const Rational exact = precisely(mpfr_exp, -Rational(x) * x / 2);
    ASSERT_TRUE(abs(bell_curve(x) - exact) <= exact * 0x1p-42) << x;
  }
}

TEST(SideOfCurve, IsRightOutsideItsSlackAndSilentWithinIt) {
  const Ziggurat& ziggurat = Ziggurat::get();
  Rational bottom = 0;
  for (std::size_t layer = 0; layer < Ziggurat::kLayers - 1; ++layer) {
    const Rational height = Rational(Ziggurat::kArea) / ziggurat.width(layer);
    const double across = (1 + ziggurat.core(layer)) / 2 * (layer % 2 == 0 ? 1 : -1);
    const std::uint64_t word = first_word((Rational(across) + 1) / 2) | layer;
    const Rational x = Rational(across) * ziggurat.width(layer);
    const Rational curve = precisely(mpfr_exp, -x * x / 2);
    const auto side_at = [&](double gap) {
      return side_of_curve(ziggurat, word, first_word((curve + curve * gap - bottom) / height));
    };
    ASSERT_EQ(side_at(-0x1p-35), Verdict::kSettled) << layer;
    ASSERT_EQ(side_at(-0x1p-37), Verdict::kSideInDoubt) << layer;
    ASSERT_EQ(side_at(0x1p-37), Verdict::kSideInDoubt) << layer;
    ASSERT_EQ(side_at(0x1p-35), Verdict::kOver) << layer;
    bottom += height;
  }
}

// At this sigma every point is in doubt. Half of them are in the tail, where most are thrown away.
TEST(KeyedGaussian, FinishesAPointAsTheHostSamplerWouldWithTheSameWords) {
  const Rational sigma = Rational(0x1p49) / 3;
  BitSource inputs = BitSource::insecure(2);
  int in_tail = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    const std::uint64_t word = seed % 2 == 0 ? inputs.word() : inputs.word() >> 29 << 12;
    auto [bits, twin] = twins(seed);
    bits.word();  // So the key ends with the fifth word, which the twin takes as the height.
    KeyedGaussian keyed(sigma, std::move(bits));
    for (int i = 0; i < 4; ++i) twin.word();
    bool took_height = false;
    const Point point = judge_point(Ziggurat::get(), keyed.points().rounding, word, [&] {
      took_height = true;
      return keyed.points().key.back();
    });
    if (!took_height) twin.word();
    if (point.verdict == Verdict::kOver) continue;
    ASSERT_NE(point.verdict, Verdict::kSettled);
    ASSERT_EQ(keyed.finish(point),
              static_cast<double>(RoundedGaussian(sigma).draw_from(twin, word)));
    in_tail += point.verdict == Verdict::kSideInDoubt ? 1 : 0;
  }
  EXPECT_EQ(in_tail, 1000);
}

}  // namespace
}  // namespace privet::random
