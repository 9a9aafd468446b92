// The Gaussian's fast path: what doubles can tell about a point of the ziggurat.
//
// It only adds, multiplies and rounds, as IEEE 754 defines them and with nothing fused, so a GPU
// and a processor reach the same verdict and the same error bounds hold on both.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "privet/random/host_device.h"
#include "privet/random/ziggurat.h"

namespace privet::random {

enum class Verdict : std::uint8_t {
  kSettled,          // Under the curve, and rounded.
  kOver,             // Over the curve: the only kind of point that may be thrown away.
  kRoundingInDoubt,  // Under the curve, but beside a tie.
  kSideInDoubt,      // In the tail, or all but on the curve.
};

struct Point {
  std::uint64_t word;
  std::uint64_t height_word;  // Drawn only outside the core.
  double value;               // round(sigma * x), once settled.
  Verdict verdict;
};

struct Rounding {
  double sigma;          // The nearest double.
  double safe_distance;  // A product in doubles this close to an integer truly rounds to it.
};

// With |x| <= 6, the undrawn digits move sigma * x by at most 6 sigma 2^-51, and the three
// roundings (of sigma and of two products) by 18 sigma 2^-53. Together that is under sigma 2^-47.
// The last term covers underflow and the rounding of this very line.
inline double safe_distance_for(double sigma) { return 0.5 - sigma * 0x1p-47 - 0x1p-50; }

// Claim: exp(-x^2 / 2) within a factor of 1 +- 2^-42, for |x| <= 6.
// Why, in units of 2^-53: it is exp(-t)^256 for t = x^2 / 512 < 0.071. Cutting the series after t^8
// is off by a relative t^9 / 9! / exp(-t) < 1.2. The coefficients 8! / k! are exact, and each step
// takes at most 0.071 of one from it, so the steps are off by under 1.2 together. The last factor
// adds 2, and the rounding of t under 0.1. Eight squarings turn those 4.5 into 256 x 4.5 + 255.
PRIVET_HOST_DEVICE inline double bell_curve(double x) {
  const double t = x * x * 0x1p-9;
  double coefficient = 1;
  double series = 1;
  for (int k = 8; k > 0; --k) {
    coefficient *= k;
    series = coefficient - t * series;
  }
  double curve = series * (1.0 / 40320);
  for (int i = 0; i < 8; ++i) curve *= curve;
  return curve;
}

// For a point outside the core; kSettled stands for any point under the curve. Heights are compared
// after multiplying by the layer's width, which spares a division. The layer's bottom is good to a
// relative 2^-41. So is the curve, since x is good to 2^-48. The slack is 2^-36.
PRIVET_HOST_DEVICE inline Verdict side_of_curve(const Ziggurat& ziggurat, std::uint64_t word,
                                                std::uint64_t height_word) {
  constexpr double kSlack = 0x1p-36;
  const std::size_t layer = Ziggurat::layer_of(word);
  const double across = Ziggurat::across(word);
  if (layer == 0 && std::abs(across) >= 1 - Ziggurat::kTailShare) return Verdict::kSideInDoubt;
  const double width = ziggurat.width(layer);
  const double curve = bell_curve(across * width) * width;
  const double bottom = ziggurat.bottom(layer) * width;
  const double up = static_cast<double>(height_word >> 11) * 0x1p-53;
  if (bottom + (up + 0x1p-53) * Ziggurat::kArea < curve * (1 - kSlack)) return Verdict::kSettled;
  if (bottom + up * Ziggurat::kArea > curve * (1 + kSlack)) return Verdict::kOver;
  return Verdict::kSideInDoubt;
}

// The point that `word` picks. `draw_height` gives one more random word, and is called only if the
// point is outside the core.
template <typename DrawHeight>
PRIVET_HOST_DEVICE Point judge_point(const Ziggurat& ziggurat, const Rounding& rounding,
                                     std::uint64_t word, const DrawHeight& draw_height) {
  const std::size_t layer = Ziggurat::layer_of(word);
  const double across = Ziggurat::across(word);
  Point point{word, 0, 0, Verdict::kSettled};
  if (std::abs(across) >= ziggurat.core(layer)) {
    point.height_word = draw_height();
    point.verdict = side_of_curve(ziggurat, word, point.height_word);
    if (point.verdict != Verdict::kSettled) return point;
  }
  const double product = across * ziggurat.width(layer) * rounding.sigma;
  point.value = std::rint(product);
  if (std::abs(product - point.value) >= rounding.safe_distance) {
    point.verdict = Verdict::kRoundingInDoubt;
  }
  return point;
}

}  // namespace privet::random
