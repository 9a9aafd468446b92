#include "privet/audit/findings.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "audit/draws.h"
#include "privet/audit/scores.h"
#include "support/refusal.h"

namespace privet::audit {
namespace {

Claim claim_of(const char* epsilon, const char* delta = "0") {
  return {{Decimal(epsilon), Decimal(delta)}};
}

// In the order given, unlike `audit_scores`.
Findings assess_in_order(const std::vector<Scored>& records, const Claim& claim, int seed) {
  std::vector<double> scores;
  std::vector<bool> members;
  for (const Scored& record : records) {
    scores.push_back(record.score);
    members.push_back(record.member);
  }
  random::BitSource bits = random::BitSource::insecure(seed);
  return assess({&scores, 1}, members, claim, bits);
}

// At a true rate of 5%, more than 27 in 200 have a chance below 1e-6.
constexpr int kRuns = 200;
constexpr int kMostFalseAlarms = 27;

template <typename Trial>
int count_of(const Trial& trial) {
  testing::Random engine = testing::seeded();
  int count = 0;
  for (int run = 0; run < kRuns; ++run) count += trial(engine, run) ? 1 : 0;
  return count;
}

TEST(Findings, RandomScoresSeldomAccuseButAFaintSignalDoes) {
  const auto accusations = [](double shift) {
    return count_of([&](auto& engine, int) {
      return audit_scores(gaussian_scores(1000, 1000, shift, engine), {}).epsilon_lower > 0;
    });
  };
  EXPECT_LE(accusations(0), kMostFalseAlarms);
  EXPECT_GT(accusations(0.2), kMostFalseAlarms);
}

TEST(Findings, NeitherUnequalGroupsNorTiesNorOrderAccuse) {
  for (const auto& [members, non_members] : {std::pair(1800, 200), {200, 1800}}) {
    const int accusations = count_of([&](auto& engine, int run) {
      std::vector<Scored> records = gaussian_scores(members, non_members, 0, engine);
      for (Scored& record : records) record.score = std::round(record.score / 2);
      return assess_in_order(records, {}, run).epsilon_lower > 0;
    });
    EXPECT_LE(accusations, kMostFalseAlarms);
  }
}

// Every guess on randomised response is as good as its epsilon allows, so no case is tighter.
TEST(Findings, RandomisedResponseIsRefutedOnlyBelowItsEpsilon) {
  const auto refutations = [](const char* claimed) {
    return count_of([&](auto& engine, int run) {
      std::bernoulli_distribution truthful(1 / (1 + std::exp(-1.0)));
      std::vector<Scored> records;
      records.reserve(3000);
      for (int i = 0; i < 3000; ++i)
        records.push_back({truthful(engine) == (i < 2000) ? 1.0 : 0.0, i < 2000});
      return assess_in_order(records, claim_of(claimed), run).verdict() == Verdict::kRefuted;
    });
  };
  EXPECT_LE(refutations("1"), kMostFalseAlarms);
  EXPECT_GT(refutations("0.9"), kMostFalseAlarms);
}

// One shuffle for every file would be lucky at some sizes, such as this one, whatever the scores.
TEST(Findings, TiedScoresInFilesOfOneSizeAreSeldomRefuted) {
  constexpr int kGroup = 2100;
  const int refutations = count_of([](auto& engine, int) {
    std::bernoulli_distribution truthful(1 / (1 + std::exp(-1.0)));
    std::vector<Scored> records;
    records.reserve(std::size_t{2} * kGroup);
    for (int i = 0; i < 2 * kGroup; ++i)
      records.push_back({truthful(engine) == (i < kGroup) ? 1.0 : 0.0, i < kGroup});
    return audit_scores(records, claim_of("1")).verdict() == Verdict::kRefuted;
  });
  EXPECT_LE(refutations, kMostFalseAlarms);
}

// Cuts that were chosen on other records fall a little way into the middle tie, by chance. Each
// total below varies by some 5%, so they are a half apart far less often than once in a million.
TEST(Findings, GuessAsWellWhicheverGroupComesFirstInATie) {
  const auto errors = [](bool members_first) {
    std::vector<double> scores(400, 2);
    scores.resize(3600, 1);
    scores.resize(4000, 0);
    std::vector<bool> members(400, true);
    members.resize(2000, members_first);
    members.resize(3600, !members_first);
    members.resize(4000, false);
    random::BitSource bits = random::BitSource::insecure(1);
    double total = 0;
    for (int trial = 0; trial < 600; ++trial) {
      const Tally tally = guess({&scores, 1}, members, Delta(0), bits).tally;
      total += static_cast<double>(tally.guesses - tally.correct);
    }
    return total;
  };
  EXPECT_NEAR(std::log(errors(true) / errors(false)), 0, std::log(1.5));
}

TEST(Findings, EqualScoresProveNothing) {
  for (std::size_t size = 200; size < 260; ++size) {
    std::vector<Scored> records(size, {1, true});
    records.resize(2 * size, {1, false});
    EXPECT_EQ(audit_scores(records, {}).guesses.tally.guesses, 0);
  }
}

TEST(Findings, AnIdealGaussianAtEpsilonFourProvesWellOverTwo) {
  testing::Random engine = testing::seeded();
  const Findings findings =
      audit_scores(gaussian_scores(100'000, 100'000, 0.925, engine), claim_of("4", "1e-5"));
  EXPECT_GT(findings.epsilon_lower, 2.2);
  EXPECT_EQ(findings.verdict(), Verdict::kConsistent);
}

TEST(Findings, DoNotDependOnTheOrderOfAFile) {
  testing::Random engine = testing::seeded();
  std::vector<Scored> records = gaussian_scores(500, 700, 1, engine);
  const double before = audit_scores(records, {}).epsilon_lower;
  std::ranges::shuffle(records, engine);
  EXPECT_GT(before, 0);
  EXPECT_EQ(audit_scores(records, {}).epsilon_lower, before);
}

TEST(Findings, UseTheScoringThatWorksOnHeldOutRecords) {
  testing::Random engine = testing::seeded();
  std::vector<std::vector<double>> scorings;
  for (const double shift : {0.0, 2.0, 0.3}) {
    scorings.emplace_back();
    for (const Scored& record : gaussian_scores(1000, 1000, shift, engine)) {
      scorings.back().push_back(record.score);
    }
  }
  std::vector<bool> members(1000, true);
  members.resize(2000, false);
  random::BitSource bits = random::BitSource::insecure(1);
  const Guesses guesses = guess(scorings, members, Delta(0), bits);
  EXPECT_EQ(guesses.scoring, 1);
  EXPECT_EQ(guesses.tally.canaries + guesses.held_out, 2000);
}

TEST(Verdict, IsTheFirstThatHolds) {
  testing::Random engine = testing::seeded();
  const std::vector<Scored> leaky = gaussian_scores(2000, 2000, 2, engine);
  const std::vector<Scored> few = gaussian_scores(40, 40, 20, engine);
  EXPECT_EQ(audit_scores(leaky, claim_of("1")).verdict(), Verdict::kRefuted);
  EXPECT_EQ(audit_scores(leaky, {}).verdict(), Verdict::kLeaks);
  EXPECT_EQ(audit_scores(leaky, claim_of("6")).verdict(), Verdict::kConsistent);
  EXPECT_EQ(audit_scores(leaky, claim_of("10")).verdict(), Verdict::kInconclusive);
  EXPECT_EQ(audit_scores(few, claim_of("0.1")).verdict(), Verdict::kRefuted);
  EXPECT_EQ(audit_scores(gaussian_scores(40, 40, 0, engine), claim_of("1")).verdict(),
            Verdict::kInconclusive);
}

TEST(Verdict, IsInconclusiveWithoutAControlWhereAGrossFaultWouldGoUnseen) {
  testing::Random engine = testing::seeded();
  const auto audited = [&](int each, double shift, const Claim& claim) {
    return audit_scores(gaussian_scores(each, each, shift, engine), claim);
  };
  // Gaussian noise for this claim sets the two groups 0.268 apart.
  const Claim claim = claim_of("1", "1e-5");
  EXPECT_EQ(audited(80, 0.268, claim).doubt, Doubt::kLowPower);
  EXPECT_EQ(audited(80, 4 * 0.268, claim).verdict(), Verdict::kInconclusive);
  EXPECT_EQ(audited(2000, 0.268, claim).verdict(), Verdict::kConsistent);
  EXPECT_EQ(audited(2000, 4 * 0.268, claim).verdict(), Verdict::kRefuted);
  EXPECT_EQ(audited(2000, 0, claim_of("0.01", "0")).doubt, Doubt::kLowPower);
  EXPECT_EQ(audited(80, 0, claim_of("1", "0")).doubt, Doubt::kNone);
}

TEST(Verdict, IsInconclusiveWhenTheControlIsNotCaughtEither) {
  testing::Random engine = testing::seeded();
  const Findings caught = audit_scores(gaussian_scores(1000, 1000, 0.5, engine), {});
  const Findings missed = audit_scores(gaussian_scores(1000, 1000, 0, engine), {});
  Findings findings = audit_scores(gaussian_scores(1000, 1000, 0, engine), claim_of("1"));
  findings.weigh(caught);
  EXPECT_EQ(findings.verdict(), Verdict::kConsistent);
  findings.weigh(missed);
  EXPECT_EQ(findings.verdict(), Verdict::kInconclusive);

  const Findings faint = audit_scores(gaussian_scores(100'000, 100'000, 0.06, engine), {});
  EXPECT_GT(Roc(faint.records).auc_deviations(), 10);  // Certain, though too faint to count.
  EXPECT_FALSE(finds_members(faint));
}

TEST(Verdict, IsNeverConsistentForWantOfAClaimOrOfScores) {
  testing::Random engine = testing::seeded();
  EXPECT_NE(audit_scores(gaussian_scores(1000, 1000, 0, engine), {}).verdict(),
            Verdict::kConsistent);
  std::vector<Scored> equal(200, {1, true});
  equal.resize(400, {1, false});
  EXPECT_EQ(audit_scores(equal, claim_of("1")).verdict(), Verdict::kInconclusive);
}

TEST(Findings, NeedBothGroups) {
  EXPECT_THAT(testing::refusal([] { return audit_scores({{1, true}, {2, true}}, {}); }),
              ::testing::HasSubstr("no non-members"));
  EXPECT_EQ(audit_scores({{1, true}, {0, false}}, {}).verdict(), Verdict::kInconclusive);
}

}  // namespace
}  // namespace privet::audit
