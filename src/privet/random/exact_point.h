// The Gaussian's slow path: a point of the ziggurat in exact arithmetic.
#pragma once

#include <cstdint>
#include <optional>

#include "privet/base/rational.h"
#include "privet/base/units.h"
#include "privet/random/bit_source.h"
#include "privet/random/lazy_uniform.h"
#include "privet/random/ziggurat_point.h"

namespace privet::random {

// The point that a word picks. Further digits come from `bits` as they are needed.
class ExactPoint {
 public:
  ExactPoint(BitSource& bits, std::uint64_t word);

  // Gives the point a height within its piece of the region, whose digits begin with `word`.
  bool is_under_curve(std::uint64_t word);

  Int128 round_times(const Rational& sigma);  // round(sigma * x), saturated at kMaxNoise.

 private:
  Enclosure distance() const;  // |x|.

  BitSource* bits_;
  std::size_t layer_;
  bool negative_;
  bool in_tail_;
  LazyUniform outward_;  // Sets |x|.
};

// round(sigma * x) for a point that doubles left in doubt, or nothing if it is over the curve.
std::optional<Int128> settle_exactly(BitSource& bits, const Point& point, const Rational& sigma);

}  // namespace privet::random
