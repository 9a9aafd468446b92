#include "privet/audit/guessing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

namespace privet::audit {
namespace {

constexpr std::size_t kOneHeldOutIn = 4;

// The first `guesses` records from one end of the ranking.
struct Run {
  double guesses = 0;
  double errors = 0;
};

// Runs of growing length, none included, that end between two distinct scores. Each distinct score
// that many records share ends one on both of its sides.
template <typename Iterator>
std::vector<Run> runs_from(const Iterator& first, const Iterator& last, bool guess_member) {
  constexpr double kGrowth = 1.1;
  std::vector<Run> runs(1);
  Run boundary;
  Run run;
  for (Iterator record = first; record != last; ++record) {
    if (record != first && record->score != (record - 1)->score) boundary = run;
    run.guesses += 1;
    run.errors += record->member == guess_member ? 0 : 1;
    const double kept = runs.back().guesses;
    if (boundary.guesses > kept && run.guesses > kGrowth * kept) runs.push_back(boundary);
  }
  return runs;
}

// A quick stand-in for the bound: the log odds of a right guess, with the errors raised to a limit
// that is strict enough not to chase a lucky handful, or to what delta accounts for.
double promise_of(const Run& run, double canaries, Delta delta) {
  constexpr double kDeviations = 2.5;
  constexpr double kSquare = kDeviations * kDeviations;
  if (run.guesses == 0) return 0;
  const double spread = std::sqrt(run.errors * (1 - run.errors / run.guesses) + kSquare / 4);
  const double wilson =
      (run.errors + kSquare / 2 + kDeviations * spread) / (1 + kSquare / run.guesses);
  const double errors = std::max(wilson, run.errors + 2 * canaries * delta.value() / kSignificance);
  return 2 * errors < run.guesses ? std::log(run.guesses / errors - 1) : 0;
}

struct Parts {
  std::vector<std::uint32_t> held_out;
  std::vector<std::uint32_t> rest;
};

// The records that stay after thinning, of which every choice is equally likely to be held out.
Parts balanced(const std::vector<bool>& members, random::BitSource& bits) {
  const auto in = static_cast<std::size_t>(std::count(members.begin(), members.end(), true));
  const std::array sizes = {members.size() - in, in};
  const std::size_t smaller = std::ranges::min(sizes);
  std::vector<std::uint32_t> kept;
  kept.reserve(members.size());
  for (std::uint32_t record = 0; record < members.size(); ++record) {
    if (bits.below(sizes[members[record] ? 1 : 0]) < smaller) kept.push_back(record);
  }
  // Each record is written to both parts and stays in one: a branch here would be mispredicted.
  const std::size_t wanted = kept.size() / kOneHeldOutIn;
  std::vector<std::uint32_t> held_out(wanted + 1);
  std::size_t held = 0;
  for (std::size_t i = 0; i < kept.size(); ++i) {
    held_out[held] = kept[i - held] = kept[i];
    held += bits.below(kept.size() - i) < wanted - held ? 1 : 0;
  }
  held_out.pop_back();
  kept.resize(kept.size() - wanted);
  return {std::move(held_out), std::move(kept)};
}

std::vector<Scored> pick(std::span<const std::uint32_t> records, const std::vector<double>& scores,
                         const std::vector<bool>& members) {
  std::vector<Scored> picked(records.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    picked[i] = {scores[records[i]], members[records[i]]};
  }
  return picked;
}

// Moves the `count` highest to the front. Those that tie at the cut are put in random order.
void bring_forward(std::span<Scored> records, std::size_t count, random::BitSource& bits) {
  if (count == 0 || count == records.size()) return;
  const auto cut = records.begin() + static_cast<std::ptrdiff_t>(count);
  std::ranges::nth_element(records, cut, std::greater(), &Scored::score);
  const double score = cut->score;
  const auto ties = [score](const Scored& record) { return record.score == score; };
  bits.shuffle(std::span(std::partition(records.begin(), cut, std::not_fn(ties)),
                         std::partition(cut, records.end(), ties)));
}

Tally tally_of(const Cuts& cuts, std::vector<Scored> records, random::BitSource& bits) {
  const std::int64_t canaries = std::ssize(records);
  const auto count = [&](double share) -> std::int64_t {
    return std::llround(share * static_cast<double>(canaries));
  };
  const std::int64_t highest = count(cuts.highest);
  const std::int64_t lowest = std::min(count(cuts.lowest), canaries - highest);
  bring_forward(records, static_cast<std::size_t>(highest), bits);
  bring_forward({records.begin() + highest, records.end()},
                static_cast<std::size_t>(canaries - highest - lowest), bits);
  const auto is_member = std::mem_fn(&Scored::member);
  return {canaries, highest + lowest,
          std::count_if(records.begin(), records.begin() + highest, is_member) + lowest -
              std::count_if(records.end() - lowest, records.end(), is_member)};
}

}  // namespace

Cuts choose_cuts(std::vector<Scored> records, Delta delta) {
  rank(records);
  const auto size = static_cast<double>(records.size());
  const std::vector<Run> bottoms = runs_from(records.rbegin(), records.rend(), false);
  Cuts best;
  for (const Run& top : runs_from(records.begin(), records.end(), true)) {
    for (const Run& bottom : bottoms) {
      const Run both{top.guesses + bottom.guesses, top.errors + bottom.errors};
      if (both.guesses > size) break;
      const double promise = promise_of(both, size, delta);
      if (promise > best.promise) best = {top.guesses / size, bottom.guesses / size, promise};
    }
  }
  return best;
}

Guesses guess(std::span<const std::vector<double>> scorings, const std::vector<bool>& members,
              Delta delta, random::BitSource& bits) {
  const auto [held_out, rest] = balanced(members, bits);
  Cuts best;
  std::size_t chosen = 0;
  for (std::size_t scoring = 0; scoring < scorings.size(); ++scoring) {
    const Cuts cuts = choose_cuts(pick(held_out, scorings[scoring], members), delta);
    if (cuts.promise > best.promise) {
      best = cuts;
      chosen = scoring;
    }
  }
  return {tally_of(best, pick(rest, scorings[chosen], members), bits), chosen,
          std::ssize(held_out)};
}

}  // namespace privet::audit
