#include "privet/audit/release.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "privet/audit/distinguisher.h"
#include "privet/audit/neighbours.h"
#include "privet/audit/palette.h"
#include "privet/curator/release.h"
#include "privet/stats/description.h"

namespace privet::audit {
namespace {

constexpr std::int64_t kDefaultTrials = 10'000;
constexpr std::int64_t kMaxTrials = 10'000'000;
constexpr double kMaxAnswerRows = 1e8;         // In all trials together: some minutes.
constexpr std::size_t kTrialsInALedger = 500;  // It keeps every answer.

struct Bench {
  data::Dataset dataset;
  stats::Request request;
  ReleaseUnderAudit release;
  const Settings& settings;

  // Calls see(trial, readings) for so many answers, each from the table that is_second(trial)
  // names.
  template <typename Side, typename See>
  void run(const NeighbourPair& pair, std::size_t trials, random::BitSource& bits,
           const Side& is_second, const See& see) const {
    data::Dataset own = dataset;
    if (own.neighbours == Neighbours::kReplaceOne) own.public_size = pair.units;
    curator::Spending spending;
    spending.insecure_seed = settings.next_seed(bits);
    const curator::Job job = release(own, request, spending, 1);
    std::optional<ledger::Ledger> ledger;
    for (std::size_t trial = 0; trial < trials; ++trial) {
      if (trial % kTrialsInALedger == 0) ledger = ledger::Ledger::in_memory(own.neighbours);
      own.source = pair.sources[is_second(trial) ? 1 : 0];
      spending.insecure_seed = settings.next_seed(bits);
      see(trial, readings_of(curator::spend(*ledger, spending, job).json));
    }
  }
};

struct Contender {
  std::size_t place;
  NeighbourPair pair;
  random::BitSource bits;
  Distinguisher attack = {};
};

// Each round spends as many trials, and drops the weaker half. Ties go to the usual worst case.
Contender strongest(const Bench& bench, std::vector<NeighbourPair> pairs, std::size_t trials,
                    ThreadPool& pool, random::BitSource& bits) {
  std::vector<Contender> field;
  field.reserve(pairs.size());
  for (NeighbourPair& pair : pairs) field.push_back({field.size(), std::move(pair), bits.split()});
  const std::size_t rounds = std::max<std::size_t>(1, std::bit_width(field.size() - 1));
  const auto count_round =
      bench.settings.counter("rounds of search", static_cast<std::int64_t>(rounds));
  const auto least_lessons = std::clamp<std::size_t>(trials / 10, 30, 100);
  for (std::size_t round = 0; round < rounds; ++round) {
    const std::size_t lessons = std::max(least_lessons, trials / rounds / field.size());
    pool.for_each(field.size(), [&](int, std::size_t at) {
      Contender& own = field[at];
      const auto is_odd = [](std::size_t trial) { return trial % 2 == 1; };
      bench.run(own.pair, lessons, own.bits, is_odd, [&](std::size_t trial, const Readings& seen) {
        own.attack.learn(seen, is_odd(trial));
      });
      own.attack.settle();
    });
    std::ranges::sort(field, {}, [](const Contender& own) {
      return std::pair(-own.attack.separation(), own.place);
    });
    field.erase(field.begin() + (std::ssize(field) + 1) / 2, field.end());
    count_round();
  }
  return std::move(field.front());
}

Findings play(const Bench& bench, const Contender& chosen, std::size_t trials, const Claim& claim,
              ThreadPool& pool, random::BitSource& bits) {
  std::vector<bool> coins;
  std::vector<random::BitSource> batch_bits;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    coins.push_back(bits.below(2) == 1);
    if (trial % kTrialsInALedger == 0) batch_bits.push_back(bits.split());
  }
  std::vector scorings(Distinguisher::kScorings, std::vector<double>(trials));
  const auto count_trial = bench.settings.counter("trials", std::ssize(coins));
  pool.for_each(batch_bits.size(), [&](int, std::size_t batch) {
    const std::size_t first = batch * kTrialsInALedger;
    bench.run(
        chosen.pair, std::min(kTrialsInALedger, trials - first), batch_bits[batch],
        [&](std::size_t trial) { return coins[first + trial]; },
        [&](std::size_t trial, const Readings& seen) {
          const auto scores = chosen.attack.scores(seen);
          for (std::size_t i = 0; i < scores.size(); ++i) scorings[i][first + trial] = scores[i];
          count_trial();
        });
  });
  Findings findings = assess(scorings, coins, claim, bits);
  findings.weigh_alone();
  return findings;
}

void require_affordable(const stats::Plan& plan, std::size_t trials) {
  const stats::Release& release = plan.request().releases.front();
  double rows = 1;
  for (const stats::Grouping& grouping : plan.layout().groupings) {
    rows = std::max(rows, static_cast<double>(grouping.size().value_or(1)));
  }
  rows *= static_cast<double>(std::max<std::size_t>(release.q.size(), 1));
  if (rows * static_cast<double>(std::max<std::size_t>(trials, kDefaultTrials)) > kMaxAnswerRows) {
    throw InputError(
        "{} trials of an answer with {} rows are too many: audit fewer groups or trials", trials,
        rows);
  }
}

}  // namespace

std::size_t trials_from(const Options& options) {
  constexpr std::int64_t kLeastTrials = 50;  // So that the coin falls both ways.
  return options.integer("trials", kLeastTrials, kMaxTrials).value_or(kDefaultTrials);
}

ReleaseAudit audit_release(const data::Dataset& dataset, const stats::Request& request,
                           std::size_t trials, const Settings& settings,
                           const ReleaseUnderAudit& release) {
  const stats::Plan plan(dataset, request, {});
  require_affordable(plan, trials);
  const Claim claim{ledger::total_of(plan.stages())};
  Bench bench{plainly_spelt(dataset), request, release ? release : curator::release_job, settings};
  if (request.error && !claim.budget.epsilon.is_zero()) {
    // The epsilon that it found may depend on the size, which is the made-up tables' from here on.
    bench.request.error.reset();
    bench.request.budget.epsilon = claim.budget.epsilon;
  }
  const stats::Bought guessed = plan.stand_ins(kAssumedCap);
  const Json design =
      stats::describe(plan, plan.buys() ? plan.design(guessed) : plan.design(), &guessed);
  const double threshold = number_from_json(design.value("threshold", Json(0)));

  random::BitSource bits = settings.bits();
  ThreadPool pool(settings.threads);
  const Contender chosen = strongest(
      bench, worst_neighbours(bench.dataset, request.releases.front(), claim.epsilon(), threshold),
      trials, pool, bits);
  return {request.summary(), dataset.privacy_unit, dataset.neighbours, chosen.pair.description,
          play(bench, chosen, trials, claim, pool, bits)};
}

}  // namespace privet::audit
