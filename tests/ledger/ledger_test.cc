#include "privet/ledger/ledger.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <set>
#include <stdexcept>

#include "privet/ledger/database.h"
#include "support/refusal.h"
#include "support/temporary_folder.h"

namespace privet::ledger {
namespace {

namespace fs = std::filesystem;
using accounting::Events;
using ::testing::HasSubstr;
using testing::refusal;

Budget budget(const char* epsilon, const char* delta = "0") {
  return {Decimal(epsilon), Decimal(delta)};
}

Settings settings(const char* epsilon, const char* delta = "0",
                  Composition composition = Composition::kBasic) {
  Settings result;
  result.total = budget(epsilon, delta);
  result.composition = composition;
  return result;
}

Events laplace(const char* epsilon) {
  return {{accounting::DiscreteLaplace{Decimal(epsilon).rational()}}};
}

Stage laplace_stage(const char* epsilon) { return {"answer", budget(epsilon), laplace(epsilon)}; }
Stage later_stage(const Budget& share) { return {"later", share, std::nullopt}; }
Events steps(std::int64_t count) {
  return {{accounting::SampledGaussian{SampleRate(0.01), NoiseMultiplier(4)}, count}};
}

Charge pay(Ledger& ledger, Stages stages, const Request& request = {"count", "{}", {}, {}, {}}) {
  return ledger.charge(request, ledger.quote(std::move(stages))).value();
}

// How many such requests the ledger accepts before it refuses.
int requests_until_refused(Ledger& ledger, const Stage& stage) {
  const Cost price = ledger.filter().price({stage});
  Cost used = ledger.used();
  for (int accepted = 0; accepted < 100'000; ++accepted, used = used + price) {
    try {
      ledger.filter().require_affordable(used, price);
    } catch (const BudgetExceeded&) {
      return accepted;
    }
  }
  throw std::logic_error("the ledger never refuses");
}

class LedgerTest : public ::testing::Test {
 protected:
  Ledger create(const Settings& fixed) const { return Ledger::create(path, fixed); }

  // An entry that bought a size, began a run of 100 steps, and may still score its model.
  static Charge begin_training(Ledger& ledger) {
    Charge charge =
        pay(ledger, {laplace_stage("0.1"), later_stage(budget("1", "1e-6")), laplace_stage("0.1")});
    charge.open_stage(0);
    charge.open_stage(1, steps(100));
    charge.save_plan("{}", 1);
    return charge;
  }

  testing::TemporaryFolder folder;
  fs::path path = folder.path() / "test.ledger";
};

TEST_F(LedgerTest, ABudgetCanBeSpentExactlyAndNoFurther) {
  Ledger ledger = create(settings("1"));
  std::ignore = pay(ledger, {laplace_stage("0.1")});
  EXPECT_THAT(refusal<BudgetExceeded>([&] { return ledger.quote({laplace_stage("0.9000001")}); }),
              HasSubstr("Ask for 0.9 or less"));
  std::ignore = pay(ledger, {laplace_stage("0.9")});
  EXPECT_EQ(Ledger::open(path).used().stated, budget("1"));
  EXPECT_THROW(ledger.quote({laplace_stage("1e-12")}), BudgetExceeded);
}

TEST_F(LedgerTest, DeltaRunsOutToo) {
  Ledger ledger = create(settings("10", "1e-6"));
  std::ignore = pay(ledger, {later_stage(budget("1", "6e-7"))});
  EXPECT_THAT(
      refusal<BudgetExceeded>([&] { return ledger.quote({later_stage(budget("1", "5e-7"))}); }),
      HasSubstr("delta 5e-7, and 4e-7 is left"));
}

TEST_F(LedgerTest, AQuoteDoesNotReserveTheBudget) {
  Ledger first = create(settings("1"));
  Ledger second = Ledger::open(path);
  Quote quote = first.quote({laplace_stage("0.6")});
  std::ignore = pay(second, {laplace_stage("0.6")});
  EXPECT_THROW(first.charge({}, std::move(quote)), BudgetExceeded);
  EXPECT_EQ(first.history().entries.size(), 1U);
}

TEST_F(LedgerTest, AQuoteDoesNotSurviveAReplacedLedger) {
  Ledger loose = create(settings("inf"));
  Quote quote = loose.quote({{"answer", budget("inf"), Events{{accounting::NonPrivate{}}}}});
  create(settings("1"));
  EXPECT_THAT(refusal([&] { return loose.charge({}, std::move(quote)); }), HasSubstr("replaced"));
}

TEST_F(LedgerTest, StagesAreChargedTogetherOrNotAtAll) {
  Settings limited = settings("2");
  limited.max_per_request = Decimal("1");
  Ledger ledger = create(limited);
  EXPECT_THAT(refusal<BudgetExceeded>(
                  [&] { return ledger.quote({laplace_stage("0.5"), later_stage(budget("0.6"))}); }),
              HasSubstr("allows 1 a request"));
  std::ignore = pay(ledger, {laplace_stage("0.4"), later_stage(budget("0.6"))});
  EXPECT_EQ(ledger.used().stated, budget("1"));
}

TEST_F(LedgerTest, ReceiptsCoverOnlyWhatWasPaidFor) {
  Ledger ledger = create(settings("5"));
  EXPECT_THROW(ledger.quote({{"answer", budget("0.5"), laplace("0.51")}}), std::logic_error);
  Charge charge = pay(ledger, {laplace_stage("0.5"), later_stage(budget("1"))});
  EXPECT_THROW(charge.open_stage(0, laplace("0.4")), std::logic_error);
  EXPECT_THROW(charge.open_stage(1), std::logic_error);
  EXPECT_THROW(charge.open_stage(1, laplace("1.01")), std::logic_error);
  auto receipts = charge.open_stage(1, laplace("1"));
  EXPECT_THROW(charge.open_stage(1, laplace("1")), std::logic_error);
  EXPECT_EQ(std::move(receipts.at(0)).redeem().event, laplace("1")[0].event);
  EXPECT_THROW(std::move(receipts.at(0)).redeem(), std::logic_error);

  ASSERT_TRUE(charge.store({"{}", {}}));
  EXPECT_EQ(ledger.by_number(1)->stages.at(1).events, laplace("1"));
}

TEST_F(LedgerTest, AForkedProcessCannotUseAReceipt) {
  Ledger ledger = create(settings("1"));
  auto receipts = pay(ledger, {laplace_stage("1")}).open_stage(0);
  const pid_t child = ::fork();
  if (child == 0) {
    try {
      std::move(receipts.at(0)).redeem();
    } catch (const std::logic_error&) {
      ::_exit(0);
    }
    ::_exit(1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_NO_THROW(std::move(receipts.at(0)).redeem());
}

TEST_F(LedgerTest, AnEntryHasOneAnswerAndANameOneEntry) {
  Ledger ledger = create(settings("3"));
  const Request request{"count", "{}", "monthly", "for the board", "abc"};
  Charge first = pay(ledger, {laplace_stage("1")}, request);
  EXPECT_FALSE(ledger.charge(request, ledger.quote({laplace_stage("1")})).has_value());
  const std::string model("a\0b", 3);
  EXPECT_TRUE(ledger.resume(1).store({"[2]", model}));
  EXPECT_FALSE(first.store({"[1]", {}}));
  EXPECT_EQ(ledger.answer(1)->json, "[2]");
  EXPECT_EQ(ledger.answer(1)->attachment, model);
  EXPECT_EQ(ledger.by_name("monthly")->request.note, "for the board");
  EXPECT_EQ(ledger.used().stated, budget("1"));
}

TEST_F(LedgerTest, AnEntryRemembersTheSourceThatItsAnswerCameFrom) {
  Ledger ledger = create(settings("3"));
  Charge first = pay(ledger, {laplace_stage("1")}, {"count", "{}", "monthly", {}, "monday"});
  EXPECT_TRUE(ledger.resume(1, std::nullopt, "tuesday").store({"[2]", {}}));
  EXPECT_FALSE(first.store({"[1]", {}}));
  EXPECT_EQ(ledger.by_number(1)->request.source_fingerprint, "tuesday");
}

TEST_F(LedgerTest, ResumedRunsShareTheStepsPaidFor) {
  Ledger ledger = create(settings("3", "1e-5"));
  begin_training(ledger).mark_steps(30);
  Charge first = ledger.resume(1);
  Charge second = Ledger::open(path).resume(1);
  EXPECT_EQ(std::move(first.open_stage(1).at(0)).redeem().count, 70);
  first.mark_steps(40);
  EXPECT_THROW(second.mark_steps(31), BudgetExceeded);
  EXPECT_THROW(std::ignore = second.store({"{}", {}}, 70), BudgetExceeded);
  EXPECT_FALSE(ledger.by_number(1)->answered);
  EXPECT_TRUE(first.store({"{}", {}}, 30));
  EXPECT_EQ(ledger.by_number(1)->progress->steps_used, 100);
}

TEST_F(LedgerTest, WhatWentIntoASavedPlanIsNeverDrawnAgain) {
  Ledger ledger = create(settings("3", "1e-5"));
  std::ignore = begin_training(ledger);
  Charge resumed = ledger.resume(1);
  EXPECT_THROW(resumed.open_stage(0), std::logic_error);
  EXPECT_THROW(resumed.open_stage(1, steps(101)), std::logic_error);
  EXPECT_EQ(resumed.open_stage(2).size(), 1U);
}

TEST_F(LedgerTest, ARunThatMissedTheSavedPlanLetsNothingOut) {
  Ledger ledger = create(settings("3", "1e-5"));
  Charge first = pay(ledger, {{"steps", budget("1", "1e-6"), steps(100)}});
  Charge second = ledger.resume(1);
  first.open_stage(0);
  second.open_stage(0);
  first.save_plan("{}", 0);
  EXPECT_THROW(second.save_plan("{}", 0), BudgetExceeded);
  EXPECT_THROW(std::ignore = second.store({"{}", {}}, 100), BudgetExceeded);
}

TEST_F(LedgerTest, OnlyANonPrivateLedgerTakesInfinityOrASeed) {
  const Stage exact{"answer", budget("inf"), Events{{accounting::NonPrivate{}}}};
  Ledger ledger = create(settings("1e12"));
  EXPECT_THAT(refusal([&] { return ledger.quote({exact}); }), HasSubstr("no noise"));
  EXPECT_THAT(refusal([&] { return ledger.charge({}, ledger.quote({laplace_stage("1")}), 7); }),
              HasSubstr("--insecure-seed"));
  EXPECT_TRUE(ledger.history().entries.empty());

  Ledger open = Ledger::in_memory();
  const auto first_word = [&](std::optional<std::uint64_t> seed) {
    return open.charge({}, open.quote({exact}), seed)->free_bits().word();
  };
  EXPECT_EQ(first_word(7), first_word(7));
  EXPECT_NE(first_word(std::nullopt), first_word(std::nullopt));
}

TEST_F(LedgerTest, AResumeTakesNoSeedOnAPrivateLedger) {
  Ledger ledger = create(settings("1"));
  std::ignore = pay(ledger, {laplace_stage("1")});
  EXPECT_THAT(refusal([&] { return ledger.resume(1, 7); }), HasSubstr("--insecure-seed"));
}

TEST_F(LedgerTest, NoTwoReceiptsShareTheirBits) {
  Ledger ledger = create(settings("4"));
  const Stage twice{"answer", budget("2"), Events(2, laplace("1")[0])};
  Charge first = pay(ledger, {twice, twice});
  Charge resumed = ledger.resume(1);
  std::set<std::uint64_t> words = {first.free_bits().word()};
  for (Charge* charge : {&first, &resumed}) {
    for (const std::size_t stage : {0, 1}) {
      for (Receipt& receipt : charge->open_stage(stage)) {
        words.insert(std::move(receipt).redeem().bits.word());
      }
    }
  }
  EXPECT_EQ(words.size(), 9U);
}

// A test cannot cut the power, and a killed process loses nothing that the kernel has.
TEST_F(LedgerTest, CommitsWaitForTheDiskAndTheFolder) {
  constexpr int kExtra = 3;
  create(settings("1"));
  EXPECT_EQ(Database(path).one_row("PRAGMA synchronous").integer(0), kExtra);
}

TEST_F(LedgerTest, IsReplacedOnlyWhileItHasNoEntries) {
  create(settings("1"));
  Ledger ledger = create(settings("2"));
  EXPECT_EQ(Ledger::open(path).settings(), settings("2"));
  std::ignore = pay(ledger, {laplace_stage("1")});
  EXPECT_THAT(refusal([&] { return create(settings("3")); }), HasSubstr("already has entries"));
}

TEST_F(LedgerTest, ItAndItsJournalAreClosedToOthersWhateverTheUmask) {
  for (const mode_t mask : {0, 002, 022, 077}) {
    fs::remove(path);
    const mode_t usual = ::umask(mask);
    create(settings("1"));
    const auto created = fs::status(path).permissions();
    // Whoever spends later may have another umask.
    ::umask(0);
    Database database(path);
    const Database::Transaction transaction(database, Database::Transaction::kWrite);
    database.change("DELETE FROM used");
    ::umask(usual);
    EXPECT_EQ(created, static_cast<fs::perms>(0660 & ~mask));
    EXPECT_EQ(fs::status(path.string() + "-journal").permissions(), created);
  }
}

TEST_F(LedgerTest, AQueryThatIsLeftUnfinishedHoldsNoLockAndStartsAfresh) {
  Ledger ledger = create(settings("3"));
  std::ignore = pay(ledger, {laplace_stage("1")});
  std::ignore = pay(ledger, {laplace_stage("1")});
  const Database database(path);
  const std::string numbers = "SELECT number FROM entries ORDER BY number";
  {
    auto outer = database.one_row(numbers);
    EXPECT_EQ(database.one_row(numbers).integer(0), 1);
    ASSERT_TRUE(outer.next());
    EXPECT_EQ(outer.integer(0), 2);
  }
  EXPECT_EQ(database.one_row(numbers).integer(0), 1);
  Database other(path);
  EXPECT_NO_THROW(other.script("PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE"));
}

TEST_F(LedgerTest, AMissingCutOrForeignFileIsNeverAFreshBudget) {
  EXPECT_THAT(refusal([&] { return Ledger::open(path); }), HasSubstr("no ledger"));
  EXPECT_FALSE(fs::exists(path));
  Ledger ledger = create(settings("1"));
  std::ignore = pay(ledger, {laplace_stage("1")});
  const std::string whole = read_file(path, "ledger", 1 << 20);
  Database other(":memory:");
  other.script("CREATE TABLE entries (number)");
  std::vector<std::string> files = {"age,sex\n40,f\n", other.image(),
                                    whole.substr(0, whole.size() - 1)};
  for (std::size_t size = 0; size < whole.size(); size += 2048)
    files.push_back(whole.substr(0, size));
  for (const std::string& bytes : files) {
    fs::remove(path);
    write_file(path, bytes);
    EXPECT_THAT(refusal([&] { return Ledger::open(path); }), HasSubstr("damaged")) << bytes.size();
    EXPECT_THAT(refusal([&] { return create(settings("1")); }), HasSubstr("damaged"));
    EXPECT_EQ(read_file(path, "ledger", 1 << 20), bytes);
  }
}

TEST_F(LedgerTest, IsNotMadeBesideTheJournalOfAnother) {
  const fs::path journal = path.string() + "-journal";
  Ledger earlier = create(settings("100"));
  std::ignore = pay(earlier, {laplace_stage("1")});
  {
    // What a crash leaves: a journal that SQLite will play back into any file of this name.
    Database database(path);
    database.script("PRAGMA synchronous = OFF; BEGIN; UPDATE settings SET epsilon = '50'");
    fs::copy_file(journal, folder.path() / "left");
  }
  fs::rename(folder.path() / "left", journal);
  fs::remove(path);
  EXPECT_THAT(refusal([&] { return create(settings("1")).settings(); }), HasSubstr("-journal"));
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(LedgerTest, ALaterFormatIsRefused) {
  create(settings("1"));
  Database(path).script("PRAGMA user_version = 2");
  EXPECT_THAT(refusal([&] { return Ledger::open(path); }), HasSubstr("has format 2"));
}

TEST_F(LedgerTest, RenyiAnswersMoreSmallRequestsThanBasic) {
  Ledger basic = create(settings("3", "1e-5"));
  EXPECT_EQ(requests_until_refused(basic, laplace_stage("0.05")), 60);
  Ledger renyi = create(settings("3", "1e-5", Composition::kRenyi));
  const int accepted = requests_until_refused(renyi, laplace_stage("0.05"));
  EXPECT_GT(accepted, 150);
  // Even if all were fixed beforehand, they could not be allowed to cost more than the total.
  EXPECT_TRUE(accounting::fits({{laplace("0.05")[0].event, accepted}}, {budget("3", "1e-5"), {}}));
}

TEST_F(LedgerTest, RenyiChargesPermuteAndFlipMoreThanABoundedRangeMechanism) {
  Ledger ledger = create(settings("3", "1e-5", Composition::kRenyi));
  const Rational epsilon = Rational(1) / 20;
  const int bounded_range = requests_until_refused(
      ledger, {"select", budget("0.05"), Events{{accounting::Exponential{epsilon}}}});
  const int generic = requests_until_refused(
      ledger, {"select", budget("0.05"), Events{{accounting::Generic{epsilon, 0}}}});
  EXPECT_GT(bounded_range, 3 * generic);
}

TEST_F(LedgerTest, RenyiSetsHalfOfDeltaAside) {
  Ledger ledger = create(settings("3", "1e-5", Composition::kRenyi));
  const Stage keys{"keys", budget("0.01", "2e-6"),
                   Events{{accounting::Generic{0, Decimal("1e-6").rational()}}}, true};
  EXPECT_EQ(requests_until_refused(ledger, keys), 5);
}

TEST_F(LedgerTest, WhatARenyiLedgerSaysIsLeftCanBeAskedFor) {
  Ledger ledger = create(settings("3", "1e-5", Composition::kRenyi));
  EXPECT_EQ(ledger.filter().spent(ledger.used()), Budget{});
  EXPECT_EQ(ledger.filter().remaining(ledger.used()), budget("3", "5e-6"));
  std::ignore = pay(ledger, {later_stage(budget("1"))});
  EXPECT_EQ(ledger.filter().spent(ledger.used()), budget("1"));
  const Decimal left = ledger.filter().remaining(ledger.used()).epsilon;
  EXPECT_THROW(ledger.quote({later_stage({left * Decimal("1.01"), {}})}), BudgetExceeded);
  std::ignore = pay(ledger, {later_stage({left, {}})});
  EXPECT_NEAR(ledger.filter().spent(Ledger::open(path).used()).epsilon.nearest(), 3, 0.01);
}

}  // namespace
}  // namespace privet::ledger
