#include "privet/random/gaussian.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "privet/random/exact_point.h"
#include "privet/random/vector_paths.h"
#include "privet/random/ziggurat_point.h"

namespace privet::random {

RoundedGaussian::RoundedGaussian(const Rational& sigma)
    : sigma_(checked_scale(sigma)),
      nearest_sigma_(to_double(sigma)),
      safe_distance_(safe_distance_for(nearest_sigma_)) {}

Int128 RoundedGaussian::operator()(BitSource& bits) const { return draw_from(bits, bits.word()); }

// Only a point over the curve is thrown away. One that is merely hard to judge or to round is kept
// and given more digits: drawing again there would bias the result.
Int128 RoundedGaussian::draw_from(BitSource& bits, std::uint64_t word) const {
  const Ziggurat& ziggurat = Ziggurat::get();
  const Rounding rounding{nearest_sigma_, safe_distance_};
  for (;; word = bits.word()) {
    const Point point = judge_point(ziggurat, rounding, word, [&] { return bits.word(); });
    if (point.verdict == Verdict::kSettled) return static_cast<std::int64_t>(point.value);
    if (point.verdict == Verdict::kOver) continue;
    if (const auto value = settle_exactly(bits, point, sigma_)) return *value;
  }
}

void RoundedGaussian::fill(BitSource& bits, std::span<std::int32_t> noise) const {
  constexpr Int128 kLargest = std::numeric_limits<std::int32_t>::max();
  if (nearest_sigma_ > kMaxFillSigma) {
    throw std::invalid_argument("32-bit noise needs a sigma of at most 2^27 grid steps");
  }
  draw_in_chunks(
      bits, noise,
      [&](const Chunk& chunk, std::int32_t* values, Places& open) {
        return round_ziggurat_cores(chunk, nearest_sigma_, safe_distance_, values, open);
      },
      [&](std::uint64_t word) {
        return static_cast<std::int32_t>(std::clamp(draw_from(bits, word), -kLargest, kLargest));
      });
}

}  // namespace privet::random
