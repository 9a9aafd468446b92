#include "privet/random/exact_point.h"

#include <algorithm>

#include "privet/random/noise_limit.h"
#include "privet/random/ziggurat.h"

namespace privet::random {
namespace {

// The tail begins at T. At x = T + E / T its height is kTailHeight * exp(-E), so its area is
// kTailHeight / T, that of the end cut from the lowest layer. For an exponential E and a uniform
// share of that height, the point is uniform in the tail. Both constants are exact in doubles.
constexpr double kTailStart = Ziggurat::kBaseWidth * (1 - Ziggurat::kTailShare);
constexpr double kTailHeight = Ziggurat::kArea * Ziggurat::kTailShare * kTailStart;

constexpr unsigned kOutwardDigits = 51;

bool is_negative(std::uint64_t word) { return word >> 63 == 0; }

// The leading digits of |across|.
std::uint64_t outward_digits(std::uint64_t word) {
  return (is_negative(word) ? ~word : word) << 1 >> (64 - kOutwardDigits);
}

bool is_in_tail(std::uint64_t word) {
  return Ziggurat::layer_of(word) == 0 &&
         static_cast<double>(outward_digits(word)) * 0x1p-51 >= 1 - Ziggurat::kTailShare;
}

Rational height_of(std::size_t layer) {
  return Rational(Ziggurat::kArea) / Ziggurat::get().width(layer);
}

// The heights of layers [first, last) together. Halving keeps most of the fractions short.
Rational height_of(std::size_t first, std::size_t last) {
  if (last - first <= 1) return first == last ? Rational(0) : height_of(first);
  const std::size_t middle = (first + last) / 2;
  return height_of(first, middle) + height_of(middle, last);
}

}  // namespace

ExactPoint::ExactPoint(BitSource& bits, std::uint64_t word)
    : bits_(&bits),
      layer_(Ziggurat::layer_of(word)),
      negative_(is_negative(word)),
      in_tail_(is_in_tail(word)),
      outward_(in_tail_ ? LazyUniform(bits, bits.word())
                        : LazyUniform(bits, outward_digits(word), kOutwardDigits)) {}

Enclosure ExactPoint::distance() const {
  const Enclosure outward = outward_.bounds();
  if (in_tail_) {
    const Enclosure depth = minus_log(outward, outward_.precision());
    return {kTailStart + depth.low / kTailStart, kTailStart + depth.high / kTailStart};
  }
  const Rational width = Ziggurat::get().width(layer_);
  return {outward.low * width, outward.high * width};
}

// A height y is under the curve when -ln y > x^2 / 2. In the tail, y is left without its factor
// exp(-E), and E = T (x - T) is taken off the other side, which still rises with x.
bool ExactPoint::is_under_curve(std::uint64_t word) {
  const Rational bottom = height_of(0, layer_);
  const Rational height = in_tail_ ? Rational(kTailHeight) : height_of(layer_);
  const auto curve_depth = [&](const Rational& x) -> Rational {
    if (in_tail_) return x * x / 2 - kTailStart * (x - kTailStart);
    return x * x / 2;
  };
  for (LazyUniform upward(*bits_, word);; upward.refine(), outward_.refine()) {
    const auto [low, high] = upward.bounds();
    const Enclosure depth =
        minus_log({bottom + low * height, bottom + high * height}, upward.precision());
    const Enclosure x = distance();
    if (depth.low >= curve_depth(x.high)) return true;
    if (depth.high <= curve_depth(x.low)) return false;
  }
}

// Ties have probability zero, so the way that they would round is of no account.
Int128 ExactPoint::round_times(const Rational& sigma) {
  for (;; outward_.refine()) {
    const Enclosure x = distance();
    const BigInt nearest = round_down(sigma * x.low + 0.5);
    if (nearest == round_down(sigma * x.high + 0.5)) {
      const Int128 size = std::min(saturate_to_int128(nearest), kMaxNoise);
      return negative_ ? -size : size;
    }
  }
}

std::optional<Int128> settle_exactly(BitSource& bits, const Point& point, const Rational& sigma) {
  ExactPoint exact(bits, point.word);
  if (point.verdict == Verdict::kSideInDoubt && !exact.is_under_curve(point.height_word)) {
    return std::nullopt;
  }
  return exact.round_times(sigma);
}

}  // namespace privet::random
