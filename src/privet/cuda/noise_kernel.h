// The last part of a DP-SGD step, on the device that holds the sums.
#pragma once

#include <memory>

#include "privet/cuda/device.h"
#include "privet/cuda/launcher.h"
#include "privet/mechanisms/step_noise.h"

namespace privet::cuda {

// Claim: the output is distributed as that of DpSgd::release for the same sums.
// Why: the noise has the same distribution (see KeyedGaussian), each value's comes from its own
// words (see KeyedPoints and draw_thread), and the arithmetic is the same (see store_noisy).
class NoiseKernel {
 public:
  // Runs made-up sums under a throw-away key on the device and on the host, and throws Error unless
  // every bit agrees.
  explicit NoiseKernel(std::unique_ptr<Device> device);

  void release(Stream stream, mechanisms::StepNoise noise, const Sums& sums);

 private:
  std::unique_ptr<Device> device_;
  Launcher launcher_;
};

}  // namespace privet::cuda
