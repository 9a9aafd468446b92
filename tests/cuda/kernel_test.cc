// The kernel's own code, run on the host.
#include <sys/mman.h>

#include <algorithm>
#include <numbers>
#include <set>
#include <span>
#include <stdexcept>

#include "privet/base/errors.h"
#include "privet/cuda/noise_kernel.h"
#include "privet/mechanisms/dp_sgd.h"
#include "privet/random/exact_point.h"
#include "random/checks.h"
#include "support/keystream.h"
#include "support/seeded_charge.h"

namespace privet::cuda {
namespace {

using random::BitSource;
using random::KeyedGaussian;
using random::KeyedPoints;
using random::Ziggurat;
using Values = std::vector<double>;

KeyedGaussian keyed(const Rational& sigma) { return {sigma, BitSource::insecure(1)}; }

Values noise_of(Launcher& launcher, const Rational& sigma, std::size_t size) {
  constexpr double kUntouched = 0.5;
  Values noise(size + kValuesPerBlock, kUntouched);
  launcher.run(nullptr, keyed(sigma), {.size = size, .total = noise.data()});
  EXPECT_EQ(std::ranges::count(std::span(noise).subspan(size), kUntouched), kValuesPerBlock);
  noise.resize(size);
  return noise;
}

Values noise_of(const Rational& sigma, std::size_t size) {
  Host host;
  Launcher launcher(host);
  return noise_of(launcher, sigma, size);
}

// The draws of the documented layout, from OpenSSL's keystream and in exact arithmetic. Digits past
// a first word are taken in the order of the draws, as the host takes them.
struct Reference {
  explicit Reference(Rational steps) : sigma(std::move(steps)) { bits.fill(key); }

  double draw(std::uint64_t index) {
    const std::uint64_t group = index / 2048 * 256 + index % 256;
    std::uint64_t word = testing::openssl_chacha20(key, group, 0)[index / 256 % 8];
    for (std::uint64_t nonce = 1;; ++nonce) {
      random::ExactPoint point(bits, word);
      const auto more = testing::openssl_chacha20(key, index, nonce);
      if (std::abs(Ziggurat::across(word)) < Ziggurat::get().core(Ziggurat::layer_of(word)) ||
          point.is_under_curve(more[0])) {
        return static_cast<double>(point.round_times(sigma));
      }
      ++thrown_away;
      word = more[1];
    }
  }

  Rational sigma;
  BitSource bits = BitSource::insecure(1);
  random::ChaChaKey key{};
  int thrown_away = 0;
};

// The larger sigmas leave 2% and all of the draws to the host, which overflows the first list.
TEST(Kernel, DrawsWhatTheExactPathDrawsFromTheSameWords) {
  for (const double sigma : {2.0, 0x1p28, 0x1p42, 0x1p49}) {
    Reference reference(Rational(sigma) / 3);
    const Values noise = noise_of(reference.sigma, 30'001);
    for (std::size_t i = 0; i < noise.size(); ++i) ASSERT_EQ(noise[i], reference.draw(i)) << i;
    EXPECT_GT(reference.thrown_away, 20);
  }
}

TEST(Kernel, CoversEverySizeAndWritesNothingPastIt) {
  Host host;
  Launcher launcher(host);
  const Values longest = noise_of(launcher, 0x1p42, 5000);
  for (const int size : {1, 255, 256, 257, 2047, 2048, 2049, 4096, 4353}) {
    EXPECT_EQ(noise_of(launcher, 0x1p42, size), Values(longest.begin(), longest.begin() + size));
  }
}

TEST(Kernel, DoesNotWrapPastFourBillionValues) {
  constexpr std::uint64_t kFirst = std::uint64_t{1} << 32;
  constexpr std::uint64_t kSize = kFirst + std::uint64_t{20} * kValuesPerBlock;
  void* const memory = mmap(nullptr, kSize * sizeof(float), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  const Sums sums{.size = kSize, .mean = static_cast<float*>(memory)};
  Reference reference(1000);
  const KeyedGaussian noise = keyed(reference.sigma);
  unsigned long long open = 0;
  for (std::uint64_t block = kFirst / kValuesPerBlock; block < kSize / kValuesPerBlock; ++block) {
    for (unsigned thread = 0; thread < kThreads; ++thread) {
      draw_thread(noise.points(), Ziggurat::get(), sums, {nullptr, &open, 0}, block, thread);
    }
  }
  for (std::uint64_t i = kFirst; i < kSize; ++i) ASSERT_EQ(sums.mean[i], reference.draw(i)) << i;
  munmap(memory, kSize * sizeof(float));
}

// Each call of fits() has a false-alarm rate of 1e-9.
TEST(Kernel, DrawsIndependentNormalsTailsIncluded) {
  constexpr double kSigma = 1.3e8;
  const Values noise = noise_of(kSigma, 20'000'000);
  const random::Bins bins{-6 * kSigma, kSigma / 2, 24};
  random::Counts counts(bins.count);
  random::Counts last_bits(16);
  for (const double value : noise) {
    ++counts[bins.of(value)];
    ++last_bits[static_cast<std::int64_t>(value) & 15];
  }
  const auto normal = [&](double sigma) {
    return bins.chances([=](double x) { return std::erfc(x / sigma / std::numbers::sqrt2); });
  };
  EXPECT_TRUE(random::fits(counts, normal(kSigma)));
  EXPECT_FALSE(random::fits(counts, normal(kSigma * 1.007)));
  EXPECT_TRUE(random::fits(last_bits, random::Chances(16, 1)));
  std::fill_n(counts.begin(), 3, 0);  // As if nothing were drawn beyond 4.5 sigma.
  EXPECT_FALSE(random::fits(counts, normal(kSigma)));

  // The signs of disjoint pairs from neighbouring threads, from one thread, and from two blocks.
  for (const std::size_t gap : {1U, kThreads, kValuesPerBlock}) {
    random::Counts signs(4);
    for (std::size_t i = 0; i + gap < noise.size(); ++i) {
      if ((i & gap) == 0) ++signs[(noise[i] > 0 ? 2 : 0) + (noise[i + gap] > 0 ? 1 : 0)];
    }
    EXPECT_TRUE(random::fits(signs, {1, 1, 1, 1}));
    EXPECT_FALSE(random::fits(signs, {1.01, 0.99, 0.99, 1.01}));
  }
}

struct Unpatched : Host {
  void patch(Stream, unsigned, const Sums&, const OpenDraw*, std::uint64_t) override {}
};

TEST(Kernel, LeavesNanAndNeverABareSumWhereItCannotDecide) {
  Unpatched device;
  const Values earlier(10'000, 7);
  Values total(earlier.size());
  Launcher(device).run(nullptr, keyed(0x1p42),
                       {.size = total.size(), .earlier = earlier.data(), .total = total.data()});
  const Values noise = noise_of(0x1p42, total.size());
  for (std::size_t i = 0; i < total.size(); ++i) {
    ASSERT_TRUE(std::isnan(total[i]) || total[i] == 7 + noise[i]) << i;
  }
  EXPECT_GT(std::ranges::count_if(total, [](double value) { return std::isnan(value); }), 100);
}

// A device on which `before` and `after` interfere with each launch of the draws.
struct Meddled : Host {
  void draw(Stream stream, unsigned blocks, const KeyedPoints& points, const Ziggurat* ziggurat,
            const Sums& sums, const OpenList& open) override {
    KeyedPoints changed = points;
    before(changed, blocks);
    Host::draw(stream, blocks, changed, ziggurat, sums, open);
    after({open.draws, std::min<std::uint64_t>(*open.count, open.capacity)});
  }

  void (*before)(KeyedPoints&, unsigned& blocks) = [](KeyedPoints&, unsigned&) {};
  void (*after)(std::span<OpenDraw>) = [](std::span<OpenDraw>) {};
};

TEST(NoiseKernel, RefusesADeviceThatDiffersFromTheHost) {
  const auto start = [](const Meddled& device) { NoiseKernel(std::make_unique<Meddled>(device)); };
  Meddled device;
  device.after = [](std::span<OpenDraw> open) { std::ranges::reverse(open); };
  EXPECT_NO_THROW(start(device));

  device.before = [](KeyedPoints& points, unsigned&) { points.key[3] ^= 1; };
  EXPECT_THROW(start(device), Error);
  device.before = [](KeyedPoints&, unsigned& blocks) { --blocks; };
  EXPECT_THROW(start(device), Error);
  device.before = [](KeyedPoints& points, unsigned&) { points.rounding.sigma *= 1 + 0x1p-48; };
  EXPECT_THROW(start(device), Error);
  EXPECT_THROW(NoiseKernel(std::make_unique<Unpatched>()), Error);
}

constexpr std::size_t kParameters = 5000;

mechanisms::DpSgd start_run(double noise_multiplier, std::uint64_t seed = 1) {
  const accounting::SampledGaussian event{SampleRate(0.3), NoiseMultiplier(noise_multiplier)};
  auto receipts = testing::seeded_charge({{event, 100}}, seed).open_stage(0);
  return {std::move(receipts[0]),
          {ClipNorm(1), 10, {.parameters = kParameters}, {1, 512}, 2},
          {10, {}}};
}

mechanisms::StepNoise next_noise(mechanisms::DpSgd& run) {
  run.next_batch();
  return run.take_noise();
}

std::vector<float> released(mechanisms::DpSgd& run) {
  ThreadPool pool(2);
  std::vector<float> mean(kParameters);
  run.release(pool, [&](std::size_t offset, std::span<const float> block) {
    std::ranges::copy(block, &mean[offset]);
  });
  return mean;
}

TEST(NoiseKernel, RoundsAndDividesAsTheNativeTrainerDoes) {
  mechanisms::DpSgd native = start_run(0);
  mechanisms::DpSgd run = start_run(0);
  BitSource bits = BitSource::insecure(2);
  std::vector<float> latest(kParameters);
  Values earlier(kParameters);
  for (std::size_t i = 0; i < kParameters; ++i) {
    latest[i] =
        static_cast<float>((static_cast<double>(bits.below(4000)) / 4 - 500) * run.grid_step());
    earlier[i] = static_cast<double>(bits.below(1 << 26));
  }
  native.next_batch();
  std::ranges::copy(latest, native.next_sum(0).begin());
  std::ranges::transform(earlier, native.next_sum(0).begin(),
                         [&](double steps) { return steps * run.grid_step(); });
  std::vector<float> mean(kParameters);
  NoiseKernel(std::make_unique<Host>())
      .release(nullptr, next_noise(run),
               {kParameters, latest.data(), earlier.data(), 1 / run.grid_step(),
                run.mean_per_grid_step(), mean.data()});
  EXPECT_EQ(mean, released(native));
}

TEST(StepNoise, IsWhatReleaseWouldHaveAdded) {
  mechanisms::DpSgd native = start_run(1.5);
  mechanisms::DpSgd run = start_run(1.5);
  for (int step = 0; step < 3; ++step) {
    std::vector<std::int32_t> noise(kParameters);
    next_noise(run).fill(noise);
    native.next_batch();
    const std::vector<float> mean = released(native);
    for (std::size_t i = 0; i < kParameters; ++i) {
      ASSERT_EQ(mean[i], static_cast<float>(noise[i] * run.mean_per_grid_step()));
    }
  }
}

TEST(StepNoise, HasThePaidSigmaAndAKeyOfItsOwnInEveryStepOfEveryRun) {
  std::set<random::ChaChaKey> keys;
  for (const std::uint64_t seed : {1, 2}) {
    mechanisms::DpSgd run = start_run(1.5, seed);
    while (run.steps_left() > 0) {
      const KeyedGaussian noise = next_noise(run).keyed(kParameters);
      ASSERT_EQ(noise.points().rounding.sigma * run.grid_step(), 1.5);
      keys.insert(noise.points().key);
    }
  }
  EXPECT_EQ(keys.size(), 200);
}

TEST(StepNoise, ServesOneFreshBatchOnceAndWhole) {
  mechanisms::DpSgd run = start_run(1);
  EXPECT_THROW(run.take_noise(), std::logic_error);
  EXPECT_THROW(next_noise(run).keyed(kParameters + 1), std::logic_error);
  EXPECT_THROW(run.take_noise(), std::logic_error);
  EXPECT_THROW(released(run), std::logic_error);

  mechanisms::StepNoise noise = next_noise(run);
  std::vector<std::int32_t> values(kParameters);
  const auto fill = [&] { std::move(noise).fill(values); };
  fill();
  EXPECT_THROW(fill(), std::logic_error);
}

}  // namespace
}  // namespace privet::cuda
