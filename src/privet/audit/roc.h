// How well scores tell members from non-members, from their ranks alone.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace privet::audit {

// A higher score means "member". Scores may tie or be infinite, and are never NaN.
struct Scored {
  double score = 0;
  bool member = false;
};

std::vector<Scored> scored(std::span<const double> scores, const std::vector<bool>& members);

// From the highest score down. It never looks at who is a member, and leaves ranked records alone.
void rank(std::span<Scored> records);

struct Interval {
  double low = 0;
  double high = 0;
};

// The ROC curve. It has a corner at each distinct score and is straight between corners, which is
// what breaking ties at random achieves. Its intervals are two-sided at 95%, and take the records
// for independent draws: they describe the attack, and no verdict rests on them.
class Roc {
 public:
  // How many score at or above some threshold.
  struct Corner {
    std::int64_t non_members = 0;
    std::int64_t members = 0;
  };

  explicit Roc(const std::vector<Scored>& records);  // With at least one of each kind.

  std::int64_t members() const { return corners_.back().members; }
  std::int64_t non_members() const { return corners_.back().non_members; }

  double auc() const;
  Interval auc_interval() const;
  // How many standard deviations the area is above 1/2, were scores unrelated to membership. Ties
  // only make it an understatement.
  double auc_deviations() const;

  double tpr(double fpr) const;
  Interval tpr_interval(double fpr) const;  // Allows for the threshold being an estimate too.

  // A few hundred corners at most, with both ends, that trace the curve on log axes.
  std::vector<Corner> thinned() const;

 private:
  double members_above(double false_positives) const;

  std::vector<Corner> corners_;  // From (0, 0).
};

// Counts of both groups in equal bins. The outer bins also take the outliers beyond the edges.
struct Histogram {
  std::vector<double> edges;
  std::vector<std::int64_t> members;
  std::vector<std::int64_t> non_members;
};

Histogram histogram_of(std::span<const Scored> records);

// Each record's exposure in bits: it outscores all but about one non-member in 2^exposure.
std::vector<double> exposures(std::span<const Scored> records);

}  // namespace privet::audit
