#include "privet/stats/design.h"

#include <algorithm>
#include <utility>

#include "privet/mechanisms/quantile_tree.h"
#include "privet/stats/intervals.h"

namespace privet::stats {
namespace {

using mechanisms::Influence;
using mechanisms::Summary;

// The error of a joint draw grows with the number of quantiles, and passes a tree's about here.
constexpr std::size_t kMostJointQuantiles = 12;
constexpr int kEndsPercent = 15;  // Of the budget of jointly drawn quantiles, for their intervals.

// All quantiles of a request share this many grid points, which bounds their memory.
constexpr std::int64_t kGridPoints = 2'000'000;
constexpr std::int64_t kLeastGridPoints = 1000;
constexpr std::int64_t kGroupsSharingGrid = 100;  // Assumed where keys are unknown.

// From this many groups a person, a weight of 1 / sqrt(k) in each beats one vote among them, and a
// threshold on the released counts, which grows with the cap, is worse than either.
constexpr std::int64_t kManyGroups = 8;

Summary summary_of(const Subject& subject) {
  const Release& release = subject.release;
  if (release.is_count()) return subject.view.caps.distinct ? Summary::kUnits : Summary::kCount;
  if (release.statistic == Statistic::kSum || release.denominator) return Summary::kSum;
  if (release.statistic == Statistic::kProportion) return Summary::kShare;
  return release.statistic == Statistic::kMean ? Summary::kMean : Summary::kVariance;
}

Quantiles quantiles_of(const Subject& subject, std::int64_t points, bool is_exact) {
  const std::size_t count = subject.release.q.size();
  const auto grid = [&](std::int64_t most) {
    return mechanisms::QuantileGrid(subject.bounds->lower, subject.bounds->upper,
                                    std::clamp(points, kLeastGridPoints, most));
  };
  if (is_exact) return {Quantiles::kExact, grid(kGridPoints)};
  if (count == 1) return {Quantiles::kMidpoint, grid(kGridPoints), end_shift(2, false)};
  if (count <= kMostJointQuantiles)
    return {Quantiles::kJoint, grid(kGridPoints), end_shift(2 * count, true)};
  return {Quantiles::kTree, grid(mechanisms::QuantileTree::kMostPoints)};
}

Measurement measurement_of(const Subject& subject, Influence influence, std::int64_t grid_points,
                           bool is_exact) {
  if (subject.release.is_quantile()) {
    const std::int64_t points = grid_points / influence.groups.value_or(kGroupsSharingGrid);
    return {subject, influence, quantiles_of(subject, points, is_exact)};
  }
  if (subject.release.statistic == Statistic::kDistinct) {
    // The count of K categories is clamped to 1..K before noise.
    const std::int64_t range = subject.categories ? *subject.categories - 1 : influence.rows;
    return {subject, influence, DistinctCount{mechanisms::distinct_sensitivity(range, influence)}};
  }
  influence.complete_size = subject.complete_size;
  const data::Bounds bounds = subject.bounds.value_or(data::Bounds{0, 1});
  return {subject, influence,
          mechanisms::Encoding(summary_of(subject), bounds.lower, bounds.upper, influence)};
}

// How many groups a unit may well be in. Most rows of a person repeat a group.
std::int64_t likely_groups(const mechanisms::Caps& caps) {
  return std::min(caps.groups, caps.distinct || caps.groups != mechanisms::Caps::kNone
                                   ? caps.rows
                                   : caps.rows / 4);
}

Selection selection_for(std::span<Measurement* const> users, bool is_exact) {
  const Measurement& first = *users.front();
  const Release& release = first.subject.release;
  if (!is_exact && users.size() == 1 && release.is_count() && first.influence.rows <= kManyGroups &&
      release.mechanism != Mechanism::kGaussian) {
    return {Selection::kCounts, first.subject.view, first.influence, *first.sensitivity()};
  }
  Selection selection{Selection::kVotes,
                      {first.subject.view.filter, first.subject.view.grouping, {}, {}},
                      first.influence};
  selection.influence.rows = 1;
  for (const Measurement* user : users) {
    const mechanisms::Caps& caps = user->subject.view.caps;
    if (!is_exact && likely_groups(caps) < kManyGroups) continue;
    selection.method = Selection::kWeights;
    selection.influence.rows =
        is_exact ? mechanisms::kMaxCap
                 : std::max(selection.influence.rows, std::min(caps.rows, caps.groups));
    selection.view.caps = {.rows = selection.influence.rows, .distinct = true};
  }
  return selection;
}

void demand_noise(Measurement& measurement, const Rational& weight, std::vector<Demand>& demands) {
  const auto sensitivity = measurement.sensitivity();
  if (sensitivity && sensitivity->l1 == 0) return;
  measurement.event = demands.size();
  if (sensitivity) {
    demands.push_back(
        {Demand::kTotals, weight, *sensitivity, measurement.subject.release.mechanism});
  } else if (std::get<Quantiles>(measurement.method).method == Quantiles::kJoint) {
    demands.push_back({Demand::kChoice, weight * (100 - kEndsPercent) / 100});
    demands.push_back({Demand::kChoice, weight * kEndsPercent / 100});
  } else {
    demands.push_back({Demand::kChoice, weight});
  }
}

// A selection counts as one more release among its users, unless it is their own noise.
void demand_selection(Selection& selection, std::span<Measurement* const> users,
                      std::vector<Demand>& demands) {
  Rational weight;
  for (const Measurement* user : users) weight += user->subject.release.weight;
  const Rational part = Rational(1) / (users.size() + 1);
  selection.event = demands.size();
  if (selection.method == Selection::kCounts) {
    users.front()->event = demands.size();
    demands.push_back({Demand::kTotals, weight, selection.sensitivity, Mechanism::kLaplace});
    demands.push_back({Demand::kFailure});
    return;
  }
  if (selection.method == Selection::kVotes) {
    demands.push_back({Demand::kVotes, weight * part});
  } else {
    demands.push_back({Demand::kTotals, weight * part,
                       mechanisms::KeyWeights::sensitivity(selection.influence),
                       Mechanism::kGaussian});
    demands.push_back({Demand::kFailure});
  }
  for (Measurement* user : users)
    demand_noise(*user, user->subject.release.weight * (1 - part), demands);
}

}  // namespace

std::optional<mechanisms::Sensitivity> Measurement::sensitivity() const {
  if (const auto* encoding = std::get_if<mechanisms::Encoding>(&method))
    return encoding->sensitivity();
  if (const auto* distinct = std::get_if<DistinctCount>(&method)) return distinct->sensitivity;
  const auto& quantiles = std::get<Quantiles>(method);
  if (quantiles.method != Quantiles::kTree) return std::nullopt;
  return mechanisms::QuantileTree::sensitivity(quantiles.grid, influence);
}

Design::Design(std::span<const Subject> subjects, const Layout& layout, Neighbours neighbours,
               bool is_exact) {
  const auto sharing = std::ranges::count_if(subjects, &Release::is_quantile, &Subject::release);
  for (const Subject& subject : subjects) {
    const Influence influence{neighbours, subject.view.caps.rows,
                              layout.groupings[subject.view.grouping].size(), std::nullopt};
    measurements.push_back(measurement_of(
        subject, influence, kGridPoints / std::max<std::int64_t>(sharing, 1), is_exact));
  }
  for (Measurement& measurement : measurements) {
    if (measurement.influence.groups)
      demand_noise(measurement, measurement.subject.release.weight, demands);
    if (measurement.influence.groups || measurement.selection) continue;
    const View& view = measurement.subject.view;
    std::vector<Measurement*> users;
    for (Measurement& other : measurements) {
      if (other.subject.view.filter != view.filter || other.subject.view.grouping != view.grouping)
        continue;
      other.selection = selections.size();
      users.push_back(&other);
    }
    demand_selection(selections.emplace_back(selection_for(users, is_exact)), users, demands);
  }
}

bool Design::has_few_points(const Measurement& quantiles) const {
  const auto sharing = std::ranges::count_if(
      measurements, [](const Measurement& other) { return other.subject.release.is_quantile(); });
  const auto groups = quantiles.influence.groups;
  return groups && *groups * sharing * kLeastGridPoints <= kGridPoints;
}

std::vector<Question> Design::questions() const {
  std::vector<Question> questions;
  for (const Measurement& measurement : measurements) {
    Tally tally = mechanisms::DistinctValues();
    if (const auto* encoding = std::get_if<mechanisms::Encoding>(&measurement.method)) {
      tally = encoding->empty_tally();
    } else if (const auto* quantiles = std::get_if<Quantiles>(&measurement.method)) {
      tally = mechanisms::GridCounts(quantiles->grid);
    }
    questions.push_back({measurement.subject.view, std::move(tally)});
  }
  for (const Selection& selection : selections) {
    questions.push_back({selection.view, selection.method == Selection::kWeights
                                             ? Tally(mechanisms::KeyWeights())
                                             : Tally(mechanisms::GroupMoments())});
  }
  return questions;
}

}  // namespace privet::stats
