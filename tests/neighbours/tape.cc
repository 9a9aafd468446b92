// Makes `privet_taped`: the program's own objects, with every call of a charged mechanism diverted
// here by the linker. It notes each call on a tape, and can answer with what another run's tape
// holds. It protects nobody, and is never installed. The environment steers it:
//
//   TAPE_OUT    the tape to write. A line is: mechanism|public terms|exact input|noisy output
//   TAPE_IN     a tape whose outputs take the place of this run's
//   TAPE_STOP   the training step at which Ctrl-C comes
//   TAPE_LEAK   "width" or "weight": a fault, to show that the test can fail
//
// If a signature changes, the link fails on its `__real_` name: `nm` on the layer's library has the
// new one.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <sstream>
#include <stdexcept>

#include "privet/mechanisms/cap_choice.h"
#include "privet/mechanisms/grid_sum.h"
#include "privet/mechanisms/joint_quantiles.h"
#include "privet/mechanisms/key_selection.h"

// Declares real_NAME, the function itself, and taped_NAME, which its callers get. The build reads
// the symbols from here. A method takes its object first.
#define DIVERT(name, symbol, ...)                    \
  using name##_type = __VA_ARGS__;                   \
  name##_type real_##name __asm__("__real_" symbol); \
  name##_type taped_##name __asm__("__wrap_" symbol)

namespace privet::mechanisms {

// clang-format off
DIVERT(secure,
       "_ZN6privet6random9BitSource6secureEv",
       decltype(random::BitSource::secure));
DIVERT(totals,
       "_ZN6privet10mechanisms12noisy_totalsENS_6ledger7ReceiptESt4spanIKnLm18446744073709551615EENS0_11SensitivityE",
       decltype(noisy_totals));
DIVERT(total,
       "_ZN6privet10mechanisms11NoiseSource6add_toEn",
       Int128(NoiseSource*, Int128));
DIVERT(cap,
       "_ZN6privet10mechanisms7buy_capENS_6ledger7ReceiptERKNS0_9CapCountsEl",
       decltype(buy_cap));
DIVERT(quantiles,
       "_ZN6privet10mechanisms14JointQuantiles4drawERKNS0_5RanksE",
       std::vector<std::int64_t>(JointQuantiles*, const Ranks&));
DIVERT(votes,
       "_ZN6privet10mechanisms15select_by_votesENS_6ledger7ReceiptERKNS0_12GroupMomentsENS_10NeighboursE",
       decltype(select_by_votes));
DIVERT(weights,
       "_ZN6privet10mechanisms17select_by_weightsENS_6ledger7ReceiptES2_RKNS0_10KeyWeightsERKNS0_9InfluenceE",
       decltype(select_by_weights));
DIVERT(counts,
       "_ZN6privet10mechanisms16select_by_countsENS_6ledger7ReceiptES2_RKNS0_12GroupMomentsENS0_11SensitivityEll",
       decltype(select_by_counts));
DIVERT(gradient,
       "_ZNK6privet10mechanisms7GridSum4readEmSt4spanIKiLm18446744073709551615EEdPf",
       void(const GridSum*, std::size_t, std::span<const std::int32_t>, double, float*));
// clang-format on

namespace {

using Numbers = std::vector<Int128>;

std::string setting(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return value != nullptr ? value : "";
}

// Calls come one at a time, as long as a model's gradient is one block.
Numbers through_tape(const std::string& mechanism, const std::string& terms, const Numbers& exact,
                     Numbers noisy) {
  static std::ofstream out(setting("TAPE_OUT"));
  static std::ifstream in(setting("TAPE_IN"));
  out << fmt::format("{}|{}|{}|{}\n", mechanism, terms, fmt::join(exact, " "),
                     fmt::join(noisy, " "));
  if (setting("TAPE_IN").empty()) return noisy;

  std::string line;
  if (!std::getline(in, line) || !line.starts_with(mechanism + "|" + terms + "|")) {
    throw std::logic_error("the other run did not call " + mechanism + " here with " + terms);
  }
  noisy.clear();
  std::istringstream words(line.substr(line.rfind('|') + 1));
  for (std::string word; words >> word;) noisy.push_back(saturate_to_int128(BigInt(word)));
  return noisy;
}

Numbers bits_of(std::span<const float> values) {
  Numbers bits;
  for (const float value : values) bits.push_back(std::bit_cast<std::uint32_t>(value));
  return bits;
}

// Some mechanisms call another, and only the outer one is taped.
bool is_inner = false;

template <typename Call>
auto untaped(const Call& call) {
  is_inner = true;
  auto result = call();
  is_inner = false;
  return result;
}

// A group's number tells when its key was first met, so the tape has its rank by size instead. The
// test's tables rank their large groups alike.
template <typename SizeOf, typename Select>
CountedGroups selection_through_tape(const char* method, std::size_t groups, const SizeOf& size_of,
                                     const Select& select) {
  const CountedGroups own = untaped(select);
  Groups ranked(groups);
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::sort(ranked, std::greater(), size_of);
  Numbers kept;
  for (std::size_t at = 0; at < own.groups.size(); ++at) {
    kept.push_back(std::ranges::find(ranked, own.groups[at]) - ranked.begin());
    kept.push_back(own.counts.empty() ? 0 : own.counts[at]);
  }
  kept = through_tape(method, "", {}, kept);

  CountedGroups result;
  for (std::uint32_t group = 0; group < groups; ++group) {
    for (std::size_t at = 0; at < kept.size(); at += 2) {
      if (ranked.at(static_cast<std::size_t>(kept[at])) != group) continue;
      result.groups.push_back(group);
      result.counts.push_back(kept[at + 1]);
    }
  }
  return result;
}

}  // namespace

random::BitSource taped_secure() {
  static std::uint64_t sources = 0;
  return random::BitSource::insecure(++sources);
}

NoisyTotals taped_totals(ledger::Receipt receipt, std::span<const Int128> totals,
                         Sensitivity sensitivity) {
  NoisyTotals noisy = untaped([&] { return real_totals(std::move(receipt), totals, sensitivity); });
  const std::string terms = fmt::format("{} {} {} {}", totals.size(), sensitivity.l1,
                                        sensitivity.l2, noisy.noise.scale.get_str());
  noisy.totals = through_tape("totals", terms, {totals.begin(), totals.end()}, noisy.totals);
  if (setting("TAPE_LEAK") == "width") noisy.noise.scale += Rational(to_big_int(totals[0])) / 1000;
  return noisy;
}

Int128 taped_total(NoiseSource* source, Int128 total) {
  const Int128 noisy = real_total(source, total);
  if (is_inner) return noisy;
  return through_tape("total", source->noise().scale.get_str(), {total}, {noisy}).at(0);
}

std::int64_t taped_cap(ledger::Receipt receipt, const CapCounts& counts, std::int64_t tolerated) {
  const std::int64_t cap = real_cap(std::move(receipt), counts, tolerated);
  return static_cast<std::int64_t>(through_tape("cap", std::to_string(tolerated), {}, {cap}).at(0));
}

std::vector<std::int64_t> taped_quantiles(JointQuantiles* quantiles, const Ranks& ranks) {
  const std::vector<std::int64_t> own = real_quantiles(quantiles, ranks);
  const Numbers points =
      through_tape("quantiles", std::to_string(own.size()), {}, {own.begin(), own.end()});
  return {points.begin(), points.end()};
}

Groups taped_votes(ledger::Receipt receipt, const GroupMoments& votes, Neighbours neighbours) {
  const auto select = [&] {
    return CountedGroups{real_votes(std::move(receipt), votes, neighbours), {}};
  };
  const auto size_of = [&](std::uint32_t group) { return votes[group].count; };
  return selection_through_tape("votes", votes.size(), size_of, select).groups;
}

Groups taped_weights(ledger::Receipt noise, ledger::Receipt failure, const KeyWeights& weights,
                     const Influence& influence) {
  const auto select = [&] {
    return CountedGroups{real_weights(std::move(noise), std::move(failure), weights, influence),
                         {}};
  };
  const auto size_of = [&](std::uint32_t group) { return weights.weights()[group]; };
  return selection_through_tape("weights", weights.weights().size(), size_of, select).groups;
}

CountedGroups taped_counts(ledger::Receipt noise, ledger::Receipt failure,
                           const GroupMoments& counts, Sensitivity sensitivity, std::int64_t rows,
                           std::int64_t per_group) {
  const auto select = [&] {
    return real_counts(std::move(noise), std::move(failure), counts, sensitivity, rows, per_group);
  };
  const auto size_of = [&](std::uint32_t group) { return counts[group].count; };
  return selection_through_tape("counts", counts.size(), size_of, select);
}

void taped_gradient(const GridSum* sum, std::size_t offset, std::span<const std::int32_t> noise,
                    double scale, float* out) {
  static int steps = 0;
  if (std::to_string(++steps) == setting("TAPE_STOP")) static_cast<void>(std::raise(SIGINT));
  const std::span gradient(out, noise.size());
  const std::vector<std::int32_t> none(noise.size() + GridSum::kPadding);
  real_gradient(sum, offset, std::span(none).first(noise.size()), scale, out);
  const Numbers exact = bits_of(gradient);
  real_gradient(sum, offset, noise, scale, out);
  const std::string terms = fmt::format("{} {}", scale, fmt::join(noise, " "));
  const Numbers noisy = through_tape("gradient", terms, exact, bits_of(gradient));
  const std::size_t hidden = gradient.size() - (setting("TAPE_LEAK") == "weight" ? 1 : 0);
  for (std::size_t at = 0; at < hidden; ++at) {
    gradient[at] = std::bit_cast<float>(static_cast<std::uint32_t>(noisy.at(at)));
  }
}

}  // namespace privet::mechanisms
