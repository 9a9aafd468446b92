// Points of the ziggurat as a function of a key and an index, so that any number of threads can
// draw them with no state in common.
#pragma once

#include <cstdint>

#include "privet/random/chacha.h"
#include "privet/random/host_device.h"
#include "privet/random/ziggurat_point.h"

namespace privet::random {

// Claim: draws with different indices and different first words use disjoint parts of the
// keystream. Why: first words come from blocks with nonce 0. All other words of a draw come from
// blocks whose counter is its index, and whose nonce counts its points from 1.
struct KeyedPoints {
  ChaChaKey key;
  Rounding rounding;

  // The first words of eight draws. Each group and each word must serve only once.
  PRIVET_HOST_DEVICE ChaChaBlock first_words(std::uint64_t group) const {
    return chacha20(key, group, 0);
  }

  // The draw's first point that is not known to be over the curve.
  PRIVET_HOST_DEVICE Point draw(const Ziggurat& ziggurat, std::uint64_t index,
                                std::uint64_t word) const {
    for (std::uint64_t nonce = 1;; ++nonce) {
      std::uint64_t next_word = 0;  // Set for any point over the curve, since that took a height.
      const Point point = judge_point(ziggurat, rounding, word, [&] {
        const ChaChaBlock block = chacha20(key, index, nonce);
        next_word = block[1];
        return block[0];
      });
      if (point.verdict != Verdict::kOver) return point;
      word = next_word;
    }
  }
};

}  // namespace privet::random
