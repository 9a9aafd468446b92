// What each thread of the kernel does. The same code is compiled for the host, which checks the
// device against it.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "privet/random/host_device.h"
#include "privet/random/keyed_points.h"

namespace privet::cuda {

inline constexpr unsigned kThreads = 256;  // Of a block.
inline constexpr unsigned kValuesPerThread = std::tuple_size_v<random::ChaChaBlock>;
inline constexpr unsigned kValuesPerBlock = kThreads * kValuesPerThread;

// Arrays of `size` values on the device. Inputs that are null count as zeros. Exactly one output is
// given, and it overlaps no input.
struct Sums {
  std::uint64_t size = 0;
  const float* latest = nullptr;    // The last microbatch's sum, not yet on the grid.
  const double* earlier = nullptr;  // The others, in grid steps.
  double steps_per_one = 1;         // A power of two.
  double mean_per_step = 1;
  float* mean = nullptr;
  double* total = nullptr;  // The noisy total in grid steps, for adding to other ranks' totals.
};

// A draw that the device leaves to the host.
struct OpenDraw {
  std::uint64_t index;
  random::Point point;
};

// Draws past the capacity are counted though not listed, so an overflow always shows.
struct OpenList {
  OpenDraw* draws;
  unsigned long long* count;
  std::uint64_t capacity;
};

// The arithmetic of GridSum::read: exact up to the last product.
PRIVET_HOST_DEVICE inline void store_noisy(const Sums& sums, std::uint64_t index, double noise) {
  double total = sums.earlier ? sums.earlier[index] : 0;
  if (sums.latest) total += std::rint(sums.latest[index] * sums.steps_per_one);
  total += noise;
  if (sums.mean) {
    sums.mean[index] = static_cast<float>(total * sums.mean_per_step);
  } else {
    sums.total[index] = total;
  }
}

PRIVET_HOST_DEVICE inline void append(const OpenList& open, const OpenDraw& draw) {
#ifdef __CUDA_ARCH__
  const std::uint64_t place = atomicAdd(open.count, 1ULL);
#else
  const std::uint64_t place = (*open.count)++;
#endif
  if (place < open.capacity) open.draws[place] = draw;
}

// One block of the cipher serves a thread's eight values. They lie kThreads apart, so that
// neighbouring threads touch neighbouring memory. An open draw's output is NaN until it is patched:
// no output ever holds a sum without its noise.
PRIVET_HOST_DEVICE inline void draw_thread(const random::KeyedPoints& points,
                                           const random::Ziggurat& ziggurat, const Sums& sums,
                                           const OpenList& open, std::uint64_t block,
                                           unsigned thread) {
  std::uint64_t index = block * kValuesPerBlock + thread;
  for (const std::uint64_t word : points.first_words(block * kThreads + thread)) {
    if (index >= sums.size) return;
    const random::Point point = points.draw(ziggurat, index, word);
    const bool settled = point.verdict == random::Verdict::kSettled;
    store_noisy(sums, index, settled ? point.value : NAN);
    if (!settled) append(open, {index, point});
    index += kThreads;
  }
}

// Takes one of `count` draws whose values the host has filled in.
PRIVET_HOST_DEVICE inline void patch_thread(const Sums& sums, const OpenDraw* draws,
                                            std::uint64_t count, std::uint64_t block,
                                            unsigned thread) {
  const std::uint64_t place = block * kThreads + thread;
  if (place < count) store_noisy(sums, draws[place].index, draws[place].point.value);
}

}  // namespace privet::cuda
