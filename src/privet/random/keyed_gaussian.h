// The rounded Gaussian, drawn on a device and finished on the host.
#pragma once

#include "privet/base/rational.h"
#include "privet/random/bit_source.h"
#include "privet/random/keyed_points.h"

namespace privet::random {

// Claim: a settled point's value, or else what `finish` makes of the point, is distributed as a
// draw of RoundedGaussian. Why: they are the same steps, judge_point and then settle_exactly. Only
// the source of the words differs, and each word is fresh whichever source it comes from.
class KeyedGaussian {
 public:
  // The key is the first words of `bits`, and the rest serve `finish`. It is wiped with this
  // object.
  KeyedGaussian(const Rational& sigma, BitSource bits);
  KeyedGaussian(const KeyedGaussian&) = delete;
  KeyedGaussian& operator=(const KeyedGaussian&) = delete;
  ~KeyedGaussian();

  const KeyedPoints& points() const { return points_; }

  // For a point in doubt. The result is a whole number, exact below 2^53.
  double finish(const Point& point);

 private:
  Rational sigma_;
  BitSource bits_;
  KeyedPoints points_{};
};

}  // namespace privet::random
