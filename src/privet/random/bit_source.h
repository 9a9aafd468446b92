// Random bits: the AES-256-CTR keystream, which every sampler draws from.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "privet/base/rational.h"
#include "privet/base/units.h"

namespace privet::random {

// Used by one thread at a time. It cannot be copied, since a copy would repeat its bits.
class BitSource {
 public:
  // Keyed by the operating system. The key lives only inside the cipher and is wiped with it. In
  // a forked child the first draw drops what was buffered and takes a new key.
  static BitSource secure();

  // The same bits for the same seed, on every machine: for non-private ledgers and tests only.
  static BitSource insecure(std::uint64_t seed);

  BitSource(BitSource&& other) noexcept;
  BitSource& operator=(BitSource&& other) noexcept;
  ~BitSource();

  // An independent source keyed from this one's next bits. It is secure if this one is.
  BitSource split();

  std::uint64_t word();
  void fill(std::span<std::uint64_t> words);

  // Exactly uniform on [0, bound). The bound must be positive.
  std::uint64_t below(std::uint64_t bound);

  // Every order is equally likely (Fisher and Yates).
  template <typename Range>
  void shuffle(Range&& items) {
    for (std::size_t left = std::size(items); left > 1; --left) {
      std::iter_swap(std::begin(items) + static_cast<std::ptrdiff_t>(left - 1),
                     std::begin(items) + static_cast<std::ptrdiff_t>(below(left)));
    }
  }

 private:
  friend class Streams;
  class Keystream;

  explicit BitSource(std::unique_ptr<Keystream> keystream);

  std::unique_ptr<Keystream> keystream_;
};

// Independent streams under one key, for threads that share out numbered pieces of work, such as
// the blocks of a parameter vector. Each piece has a lane. The k-th stream opened on a lane depends
// only on the key, the lane and k: not on the worker, nor on the order among lanes. A lane only
// moves forward, so no stream can be had twice.
class Streams {
 public:
  Streams(BitSource& parent, std::size_t lanes, int workers);

  // Opens the lane's next stream, in well under a microsecond. Workers may call at the same time.
  // The source is the worker's own, and is valid until that worker's next call.
  BitSource& next(int worker, std::size_t lane);

 private:
  std::vector<BitSource> readers_;
  std::vector<std::atomic<std::uint64_t>> opened_;
};

}  // namespace privet::random
