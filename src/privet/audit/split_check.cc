#include "privet/audit/split_check.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "privet/audit/references.h"
#include "privet/audit/rehearsal.h"
#include "privet/audit/roc.h"

namespace privet::audit {
namespace {

// Each test learns, if at all, from one half of the records, and is judged on the other.
struct Halves {
  const train::Examples& records;
  const std::vector<bool>& members;
  std::vector<std::uint32_t> learning;
  std::vector<std::uint32_t> judging;

  float target(std::uint32_t unit) const { return records.target(records.first_row(unit)); }
};

template <typename Score>
bool separates(const Halves& halves, const Score& score_of) {
  constexpr double kDeviations = 5.2;  // Two-sided, 2e-7.
  std::vector<Scored> judged;
  judged.reserve(halves.judging.size());
  for (const std::uint32_t unit : halves.judging) {
    const double score = score_of(unit);
    judged.push_back({std::isnan(score) ? 0 : score, halves.members[unit]});
  }
  const auto in = std::ranges::count(judged, true, &Scored::member);
  if (in == 0 || in == std::ssize(judged)) return false;
  rank(judged);
  return std::abs(Roc(judged).auc_deviations()) > kDeviations;
}

bool targets_differ(const Halves& halves, nn::Task task) {
  if (task == nn::Task::kRegression) {
    return separates(halves, [&](std::uint32_t unit) { return halves.target(unit); });
  }
  struct Counts {
    double members = 1;
    double non_members = 1;
  };
  std::map<float, Counts> by_class;
  for (const std::uint32_t unit : halves.learning) {
    Counts& counts = by_class[halves.target(unit)];
    ++(halves.members[unit] ? counts.members : counts.non_members);
  }
  return separates(halves, [&](std::uint32_t unit) {
    const Counts& counts = by_class[halves.target(unit)];
    return counts.members / counts.non_members;
  });
}

// A few quick passes of logistic regression, without privacy.
train::Recipe discriminator_recipe(const train::Recipe& like, std::size_t units) {
  constexpr double kBatch = 64;
  const double rate = std::min(1.0, kBatch / static_cast<double>(units));
  return {
      .sampling = {SampleRate(rate), std::clamp<std::int64_t>(std::llround(3 / rate), 200, 2000),
                   NoiseMultiplier(0), like.sampling.neighbours},
      .size = static_cast<std::int64_t>(units),
      .max_grad_norm = std::nullopt,
      .max_rows = like.max_rows,
      .learning = {{nn::Method::kAdam, 0.9}, 0.01, train::Schedule::kLinear}};
}

bool features_differ(const Halves& halves, const train::Model& model, const Settings& settings,
                     random::BitSource& bits) {
  train::Examples labelled = halves.records;
  for (std::size_t unit = 0; unit < labelled.units(); ++unit) {
    for (std::size_t row = labelled.first_row(unit); row < labelled.first_row(unit + 1); ++row) {
      labelled.set_target(row, halves.members[unit] ? 1 : 0);
    }
  }
  train::Examples learning = labelled.subset(halves.learning);
  learning.cap(model.recipe.max_rows, bits);
  train::Model discriminator{model.encoding,
                             nn::Network({model.encoding.inputs, {}, nn::Task::kClassification, 2}),
                             {},
                             discriminator_recipe(model.recipe, learning.units()),
                             {}};
  discriminator.encoding.target.width = 2;
  discriminator.parameters = rehearse({discriminator.network,
                                       learning,
                                       discriminator.recipe,
                                       {.threads = 1},
                                       settings.next_seed(bits)});
  ThreadPool pool(settings.threads);
  const std::vector<float> logits = train::outputs_of(discriminator, halves.records, pool);
  return separates(halves, [&](std::uint32_t unit) {
    const std::size_t row = halves.records.first_row(unit);
    return logits[2 * row + 1] - logits[2 * row];
  });
}

}  // namespace

std::optional<std::string_view> group_difference(const train::Model& model,
                                                 const train::Examples& records,
                                                 const std::vector<bool>& members,
                                                 const Reference& blind, const Settings& settings,
                                                 random::BitSource& bits) {
  const Halves halves{records, members, positions_of(blind.inside, true),
                      positions_of(blind.inside, false)};
  if (separates(halves,
                [&](std::uint32_t unit) { return static_cast<double>(records.rows_of(unit)); })) {
    return "their rows per person";
  }
  if (targets_differ(halves, model.encoding.task())) return "their targets";
  if (separates(halves, [&](std::uint32_t unit) { return blind.losses[unit]; })) {
    return "how hard they are to predict";
  }
  if (features_differ(halves, model, settings, bits)) return "their features";
  return std::nullopt;
}

}  // namespace privet::audit
