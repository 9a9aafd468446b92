#include "privet/random/bit_source.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <stdexcept>

#include "privet/base/threads.h"
#include "privet/random/bernoulli.h"
#include "privet/random/gaussian.h"
#include "random/checks.h"

namespace privet::random {
namespace {

TEST(BitSource, IsTheKeystreamOfAes256) {
  // The blocks 0 and 1 under the zero key, from test case 13 of the GCM specification.
  BitSource bits = BitSource::insecure(0);
  for (const std::uint64_t expected :
       {0xdc95c078a2408989UL, 0xad48a21492842087UL, 0x530f8afbc74536b9UL, 0xa963b4f1c4cb738bUL}) {
    EXPECT_EQ(__builtin_bswap64(bits.word()), expected);
  }
}

TEST(BitSource, HandsOutEachWordOfTheKeystreamOnce) {
  auto [bits, twin] = twins(1);
  std::set<std::uint64_t> unused;
  for (int i = 0; i < 4000; ++i) unused.insert(twin.word());
  for (const std::size_t size : {0, 1, 5, 31, 32, 33, 64, 511, 2, 1501, 7, 1024}) {
    std::vector<std::uint64_t> words(size);
    bits.fill(words);
    words.push_back(bits.word());
    for (const std::uint64_t word : words) ASSERT_EQ(unused.erase(word), 1);
  }
}

TEST(BitSource, SplitsRepeatablyIntoSourcesThatShareNoWord) {
  auto [parent, twin] = twins(2);
  std::array sources{parent.split(),      parent.split(),      BitSource::insecure(3),
                     BitSource::secure(), BitSource::secure(), std::move(parent)};
  EXPECT_EQ(sources[0].word(), twin.split().word());
  std::set<std::uint64_t> seen;
  for (BitSource& source : sources) {
    for (int i = 0; i < 100; ++i) ASSERT_TRUE(seen.insert(source.word()).second);
  }
}

// Keys of 32 bits would give 18 pairs of equal words. True keys give one with a chance of 5e-9.
TEST(BitSource, HasTooManySecureKeysForOneToComeTwice) {
  std::vector<std::uint64_t> words(400'000);
  for (std::uint64_t& word : words) word = BitSource::secure().word();
  std::sort(words.begin(), words.end());
  EXPECT_EQ(std::adjacent_find(words.begin(), words.end()), words.end());
}

std::uint64_t in_a_child(const std::function<std::uint64_t()>& draw) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  const pid_t child = fork();
  std::uint64_t answer = 0;
  if (child == 0) {
    answer = draw();
    _exit(write(ends[1], &answer, sizeof answer) == sizeof answer ? 0 : 1);
  }
  close(ends[1]);
  EXPECT_EQ(read(ends[0], &answer, sizeof answer), 8);
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return answer;
}

// Draws once, then once in each of three children and once more in the parent.
std::size_t answers_after_forks(const std::function<std::uint64_t()>& draw) {
  draw();
  return std::set{in_a_child(draw), in_a_child(draw), in_a_child(draw), draw()}.size();
}

TEST(BitSource, GivesEachForkedWorkerItsOwnBits) {
  BitSource bits = BitSource::secure();
  BitSource part = bits.split();
  Streams streams(bits, 1, 1);
  BitSource& opened = streams.next(0, 0);
  const auto fill_noise = [&] {
    std::array<std::int32_t, 4> noise{};
    RoundedGaussian(1e8).fill(bits, noise);
    return static_cast<std::uint64_t>(noise[0]) << 32 ^ static_cast<std::uint32_t>(noise[1]);
  };
  EXPECT_EQ(answers_after_forks([&] { return bits.word(); }), 4);
  EXPECT_EQ(answers_after_forks([&] { return part.word(); }), 4);
  EXPECT_EQ(answers_after_forks([&] { return bits.split().word(); }), 4);
  EXPECT_EQ(answers_after_forks([&] { return opened.word(); }), 4);
  EXPECT_EQ(answers_after_forks([&] { return streams.next(0, 0).word(); }), 4);
  EXPECT_EQ(answers_after_forks(fill_noise), 4);

  BitSource seeded = BitSource::insecure(4);
  EXPECT_EQ(answers_after_forks([&] { return seeded.word(); }), 1);
}

TEST(BitSource, IsUniformBelowBoundsThatFavourAShortcut) {
  BitSource bits = BitSource::insecure(5);
  // Without rejection, a remainder would favour the first third, and a product one residue.
  constexpr std::uint64_t kBound = std::uint64_t{3} << 62;
  for (const Counts& counts : {tally(3, 20'000, [&] { return bits.below(kBound) >> 62; }),
                               tally(3, 20'000, [&] { return bits.below(kBound) % 3; })}) {
    EXPECT_TRUE(fits(counts, {1, 1, 1}));
    EXPECT_FALSE(fits(counts, {1.3, 1, 1}));
  }
  EXPECT_EQ(bits.below(1), 0);
  EXPECT_THROW(bits.below(0), std::invalid_argument);
}

TEST(BitSource, ShufflesIntoEveryOrderAlike) {
  BitSource bits = BitSource::insecure(6);
  const Counts counts = tally(6, 200'000, [&] {
    std::array items{0, 1, 2};
    bits.shuffle(items);
    return 2 * items[0] + (items[1] > items[2] ? 1 : 0);
  });
  EXPECT_TRUE(fits(counts, Chances(6, 1)));
  EXPECT_FALSE(fits(counts, {4, 5, 5, 5, 4, 4}));  // What swapping with any place would give.
}

TEST(Streams, NeverRepeatAndDoNotDependOnWorkersOrOrder) {
  constexpr std::size_t kLanes = 300;
  const auto run = [](int workers, bool backwards) {
    BitSource parent = BitSource::insecure(7);
    Streams streams(parent, kLanes, workers);
    ThreadPool pool(workers);
    std::vector<std::vector<std::uint64_t>> words(kLanes);
    for (int step = 0; step < 3; ++step) {
      pool.for_each(kLanes, [&](int worker, std::size_t index) {
        const std::size_t lane = backwards ? kLanes - 1 - index : index;
        // An odd length leaves half a cipher block behind, which the next stream must not see.
        std::vector<std::uint64_t> drawn(33 + lane % 2);
        BitSource& bits = streams.next(worker, lane);
        bits.fill(drawn);
        if (lane % 3 == 0) drawn.push_back(bits.word());
        words[lane].insert(words[lane].end(), drawn.begin(), drawn.end());
      });
    }
    return words;
  };
  const auto words = run(1, false);
  EXPECT_EQ(words, run(3, true));
  std::set<std::uint64_t> seen;
  for (const auto& lane : words) {
    for (const std::uint64_t word : lane) ASSERT_TRUE(seen.insert(word).second);
  }
}

TEST(Streams, NeverRepeatInAForkedChild) {
  BitSource parent = BitSource::secure();
  Streams streams(parent, 3, 1);
  BitSource& opened = streams.next(0, 2);
  const auto distinct_with_lane_zero = [&](std::uint64_t word) {
    return std::set{word, streams.next(0, 0).word()}.size();
  };
  EXPECT_EQ(in_a_child([&] { return distinct_with_lane_zero(opened.word()); }), 2);
  EXPECT_EQ(in_a_child([&] { return distinct_with_lane_zero(streams.next(0, 1).word()); }), 2);
}

TEST(Streams, RefuseAnUnknownLaneOrWorker) {
  BitSource parent = BitSource::insecure(8);
  Streams streams(parent, 2, 1);
  EXPECT_THROW(streams.next(0, 2), std::out_of_range);
  EXPECT_THROW(streams.next(1, 0), std::out_of_range);
}

TEST(Bernoulli, HasItsBias) {
  BitSource bits = BitSource::insecure(9);
  const auto expect_bias = [](double p, const std::function<bool()>& toss) {
    const Counts counts = tally(2, 200'000, toss);
    EXPECT_TRUE(fits(counts, {1 - p, p}));
    EXPECT_FALSE(fits(counts, {1 - p * 1.06, p * 1.06}));
  };
  const Rational third = Rational(1) / 3;
  expect_bias(0.3, [&] { return bernoulli(bits, 0.3); });
  expect_bias(std::exp(-1.0 / 3), [&] { return bernoulli_exp(bits, third); });
}

TEST(Bernoulli, IsCertainAtTheEnds) {
  BitSource bits = BitSource::insecure(10);
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(bernoulli(bits, 1.0) && bernoulli(bits, 2.0) && bernoulli_exp(bits, 0));
    ASSERT_FALSE(bernoulli(bits, 0.0) || bernoulli(bits, -1.0) || bernoulli(bits, 5e-324));
    ASSERT_FALSE(bernoulli_exp(bits, power_of_ten(400)));
  }
  EXPECT_THROW(bernoulli_exp(bits, -1), std::invalid_argument);
}

TEST(Bernoulli, AgreesWithMpfrAtAndAroundTheThreshold) {
  BitSource inputs = BitSource::insecure(11);
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    // Some thresholds are below 2^-64, and some factors are beyond the range of doubles.
    const Rational factor = Rational(1 + inputs.below(1000)) / 1001 << (seed % 5 == 0 ? 1100 : 0);
    const Rational x = Rational(inputs.below(50'000)) / 997 + (seed % 5 == 0 ? 763 : 0);
    const Rational threshold = factor * precisely(mpfr_exp, -x);
    const std::uint64_t word = first_word(threshold) ^ (seed % 2 << inputs.below(64));
    auto [bits, twin] = twins(seed);
    ASSERT_EQ(is_below_exp(bits, word, factor, x), continued(word, twin) < threshold) << seed;
  }
}

}  // namespace
}  // namespace privet::random
