// The ChaCha20 block function. It needs no tables and no special instructions, which suits a GPU.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "privet/random/host_device.h"

namespace privet::random {

using ChaChaKey = std::array<std::uint64_t, 4>;
using ChaChaBlock = std::array<std::uint64_t, 8>;

namespace chacha {

using State = std::array<std::uint32_t, 16>;

PRIVET_HOST_DEVICE inline void mix(std::uint32_t& sum, std::uint32_t addend, std::uint32_t& rotated,
                                   int places) {
  sum += addend;
  rotated ^= sum;
  rotated = rotated << places | rotated >> (32 - places);
}

PRIVET_HOST_DEVICE inline void quarter_round(std::uint32_t& a, std::uint32_t& b, std::uint32_t& c,
                                             std::uint32_t& d) {
  mix(a, b, d, 16);
  mix(c, d, b, 12);
  mix(a, b, d, 8);
  mix(c, d, b, 7);
}

}  // namespace chacha

// The original layout, with 64 bits each for the counter and the nonce. Words are little-endian.
PRIVET_HOST_DEVICE inline ChaChaBlock chacha20(const ChaChaKey& key, std::uint64_t counter,
                                               std::uint64_t nonce) {
  // The first two words spell "expand 32-byte k".
  ChaChaBlock block{
      0x3320646e61707865, 0x6b20657479622d32, key[0], key[1], key[2], key[3], counter, nonce};
  chacha::State start{};
  for (std::size_t i = 0; i < start.size(); ++i) {
    start[i] = static_cast<std::uint32_t>(block[i / 2] >> (i % 2 * 32));
  }
  chacha::State x = start;
  for (int round = 0; round < 20; round += 2) {
    chacha::quarter_round(x[0], x[4], x[8], x[12]);
    chacha::quarter_round(x[1], x[5], x[9], x[13]);
    chacha::quarter_round(x[2], x[6], x[10], x[14]);
    chacha::quarter_round(x[3], x[7], x[11], x[15]);
    chacha::quarter_round(x[0], x[5], x[10], x[15]);
    chacha::quarter_round(x[1], x[6], x[11], x[12]);
    chacha::quarter_round(x[2], x[7], x[8], x[13]);
    chacha::quarter_round(x[3], x[4], x[9], x[14]);
  }
  for (std::size_t i = 0; i < block.size(); ++i) {
    const std::uint32_t low = x[2 * i] + start[2 * i];
    const std::uint32_t high = x[2 * i + 1] + start[2 * i + 1];
    block[i] = std::uint64_t{high} << 32 | low;
  }
  return block;
}

}  // namespace privet::random
