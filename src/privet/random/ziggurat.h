// A region that covers the bell curve f(x) = exp(-x^2 / 2) and is easy to sample.
//
// The region is a stack of kLayers rectangles, each [-width, width] across and kArea / width high,
// so their areas are exactly equal. Each is at least as wide as the curve at its lower edge, and
// the stack reaches above 1. The two ends of the lowest one are cut off and reshaped, area for
// area, into exponential tails that lie over the curve out to infinity.
//
// Claim: the x of a uniform point of the region, given that the point is under the curve, is
// standard normal. Why: the pieces do not overlap and hold every point under the curve, so such a
// point is uniform under it. The widths are short binary fractions that define the region, so their
// own rounding costs speed at most. A test proves each inequality above with directed rounding.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "privet/random/host_device.h"

namespace privet::random {

// Plain data, so that a device can be given a copy.
class Ziggurat {
 public:
  static constexpr std::size_t kLayers = 2048;
  static constexpr double kArea =
      0x1.413aa8p-11;  // About the least with which the stack reaches 1.
  static constexpr double kBaseWidth = 6;
  static constexpr double kTailShare = 0x1p-16;  // Of the lowest layer.
  static constexpr std::uint64_t kWidthBits = ~std::uint64_t{0} << 32;

  static const Ziggurat& get();

  // A word picks a layer with its low bits, and a place across it in [-1, 1) with its first 52.
  // The true place, with the digits not yet drawn, is up to 2^-51 further right.
  PRIVET_HOST_DEVICE static std::size_t layer_of(std::uint64_t word) { return word % kLayers; }
  PRIVET_HOST_DEVICE static double across(std::uint64_t word) {
    return static_cast<double>(word >> 12) * 0x1p-51 - 1;
  }

  PRIVET_HOST_DEVICE double width(std::size_t layer) const {
    return std::bit_cast<double>(packed_[layer] & kWidthBits);
  }

  // Where |across| < core, the layer is under the curve from bottom to top. That settles 99.7% of
  // points without a height.
  PRIVET_HOST_DEVICE double core(std::size_t layer) const {
    return std::bit_cast<double>(packed_[layer] << 32);
  }

  // The height of the lower edge, within a factor of 1 +- 2^-41.
  PRIVET_HOST_DEVICE double bottom(std::size_t layer) const { return bottoms_[layer]; }

  // The first halves of a width and a core in each word, so that one load fetches both.
  const std::uint64_t* packed_layers() const { return packed_.data(); }

 private:
  Ziggurat();

  std::array<std::uint64_t, kLayers> packed_;
  std::array<double, kLayers> bottoms_;
};

}  // namespace privet::random
