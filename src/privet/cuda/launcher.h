// One noisy sum from start to end: the device draws, the host finishes, the device patches.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "privet/cuda/device.h"
#include "privet/random/keyed_gaussian.h"

namespace privet::cuda {

// Used by one thread at a time. The device must outlive it.
class Launcher {
 public:
  explicit Launcher(Device& device);

  // The output is whole when this returns. If it throws, what has been written is noisy or NaN.
  void run(Stream stream, random::KeyedGaussian noise, const Sums& sums);

 private:
  void reserve(std::uint64_t capacity);
  std::vector<OpenDraw> draw(Stream stream, const random::KeyedPoints& points, const Sums& sums);

  Device* device_;
  std::shared_ptr<void> ziggurat_;
  std::shared_ptr<void> count_;
  std::shared_ptr<void> draws_;
  std::uint64_t capacity_ = 0;
};

}  // namespace privet::cuda
