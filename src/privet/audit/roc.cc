#include "privet/audit/roc.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <functional>

#include "privet/accounting/normal.h"
#include "privet/audit/distributions.h"

namespace privet::audit {
namespace {

double share(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

bool is_ranked(std::span<const Scored> records) {
  return std::ranges::is_sorted(records, std::greater(), &Scored::score);
}

std::vector<Roc::Corner> corners_of(std::span<const Scored> ranked) {
  std::vector<Roc::Corner> corners(1);
  corners.reserve(ranked.size() + 1);
  Roc::Corner seen;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    seen.members += ranked[i].member ? 1 : 0;
    seen.non_members += ranked[i].member ? 0 : 1;
    if (i + 1 == ranked.size() || ranked[i].score != ranked[i + 1].score) corners.push_back(seen);
  }
  return corners;
}

}  // namespace

std::vector<Scored> scored(std::span<const double> scores, const std::vector<bool>& members) {
  std::vector<Scored> records(scores.size());
  for (std::size_t i = 0; i < scores.size(); ++i) records[i] = {scores[i], members[i]};
  return records;
}

void rank(std::span<Scored> records) {
  if (is_ranked(records)) return;
  boost::sort::pdqsort_branchless(
      records.begin(), records.end(),
      [](const Scored& a, const Scored& b) { return a.score > b.score; });
}

Roc::Roc(const std::vector<Scored>& records) {
  if (is_ranked(records)) {
    corners_ = corners_of(records);
    return;
  }
  std::vector<Scored> ranked = records;
  rank(ranked);
  corners_ = corners_of(ranked);
}

double Roc::auc() const {
  std::int64_t twice_the_area = 0;
  for (std::size_t i = 1; i < corners_.size(); ++i) {
    twice_the_area += (corners_[i].non_members - corners_[i - 1].non_members) *
                      (corners_[i].members + corners_[i - 1].members);
  }
  return share(twice_the_area, 2 * members() * non_members());
}

// DeLong's variance: the area is the mean, over either group, of a record's rank in the other.
Interval Roc::auc_interval() const {
  const double area = auc();
  double variance = 0;
  for (std::size_t i = 1; i < corners_.size(); ++i) {
    const Corner& from = corners_[i - 1];
    const Corner& to = corners_[i];
    const double member_gap =
        1 - share(from.non_members + to.non_members, 2 * non_members()) - area;
    const double other_gap = share(from.members + to.members, 2 * members()) - area;
    variance += share(to.members - from.members, members() * members()) * member_gap * member_gap;
    variance += share(to.non_members - from.non_members, non_members() * non_members()) *
                other_gap * other_gap;
  }
  const double margin = accounting::normal_tail_inverse(0.025) * std::sqrt(variance);
  return {std::max(0.0, area - margin), std::min(1.0, area + margin)};
}

double Roc::auc_deviations() const {
  return (auc() - 0.5) /
         std::sqrt(share(members() + non_members() + 1, members() * non_members()) / 12);
}

double Roc::members_above(double false_positives) const {
  const auto after = std::ranges::upper_bound(
      corners_, false_positives, {},
      [](const Corner& corner) { return static_cast<double>(corner.non_members); });
  if (after == corners_.begin()) return 0;
  const Corner& before = *(after - 1);
  if (after == corners_.end()) return static_cast<double>(before.members);
  const double slope =
      share(after->members - before.members, after->non_members - before.non_members);
  return static_cast<double>(before.members) +
         slope * (false_positives - static_cast<double>(before.non_members));
}

double Roc::tpr(double fpr) const {
  return members_above(fpr * static_cast<double>(non_members())) / static_cast<double>(members());
}

// The number of non-members above the true threshold is binomial, which brackets that threshold
// between two of their scores. Each of the four limits takes a quarter of the 5%.
Interval Roc::tpr_interval(double fpr) const {
  constexpr double kMiss = 0.0125;
  const Binomial above{non_members(), fpr};
  const double fewest = members_above(static_cast<double>(above.quantile(kMiss) - 1));
  const double most = members_above(static_cast<double>(above.quantile(1 - kMiss)));
  return {chance_at_least(std::llround(std::floor(fewest)), members(), kMiss),
          chance_at_most(std::llround(std::ceil(most)), members(), kMiss)};
}

std::vector<Roc::Corner> Roc::thinned() const {
  // Keeping the corners on both sides of each rise of 10% leaves the curve within 10% everywhere.
  const auto far = [](const Corner& from, const Corner& to) {
    return 10 * to.non_members > 11 * from.non_members || 10 * to.members > 11 * from.members;
  };
  std::vector<Corner> kept = {corners_.front()};
  for (std::size_t i = 1; i < corners_.size(); ++i) {
    if (i + 1 == corners_.size() || far(kept.back(), corners_[i + 1])) kept.push_back(corners_[i]);
  }
  return kept;
}

Histogram histogram_of(std::span<const Scored> records) {
  constexpr std::size_t kBins = 40;
  constexpr double kWidest = 1e300;  // So that the span of the bins is finite.
  std::vector<double> scores;
  scores.reserve(records.size());
  for (const Scored& record : records)
    scores.push_back(std::clamp(record.score, -kWidest, kWidest));
  const auto ranked = [&](std::size_t rank) {
    std::ranges::nth_element(scores, scores.begin() + static_cast<std::ptrdiff_t>(rank));
    return scores[rank];
  };
  const std::size_t outliers = scores.size() / 100;
  double low = ranked(outliers);
  double high = ranked(scores.size() - 1 - outliers);
  if (!std::isnormal((high - low) / kBins)) {
    const double pad = std::max(0.5, std::abs(low) / 2);
    low -= pad;
    high += pad;
  }
  Histogram histogram{{}, std::vector<std::int64_t>(kBins), std::vector<std::int64_t>(kBins)};
  for (std::size_t edge = 0; edge <= kBins; ++edge) {
    histogram.edges.push_back(std::lerp(low, high, static_cast<double>(edge) / kBins));
  }
  for (const Scored& record : records) {
    const double bin = std::clamp((record.score - low) / (high - low) * kBins, 0.0, kBins - 1.0);
    ++(record.member ? histogram.members : histogram.non_members)[static_cast<std::size_t>(bin)];
  }
  return histogram;
}

std::vector<double> exposures(std::span<const Scored> records) {
  std::vector<double> others;
  for (const Scored& record : records) {
    if (!record.member) others.push_back(record.score);
  }
  boost::sort::pdqsort(others.begin(), others.end());
  std::vector<double> bits;
  bits.reserve(records.size());
  for (const Scored& record : records) {
    const auto as_high = others.end() - std::ranges::lower_bound(others, record.score);
    bits.push_back(std::log2(share(std::ssize(others) + 1, as_high + 1)));
  }
  return bits;
}

}  // namespace privet::audit
