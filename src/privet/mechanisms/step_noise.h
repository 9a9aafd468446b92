// The noise of DP-SGD's steps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "privet/base/rational.h"
#include "privet/random/bit_source.h"
#include "privet/random/gaussian.h"
#include "privet/random/keyed_gaussian.h"

namespace privet::mechanisms {

// What a run and the steps that it hands out draw from. Each block of parameters has its own lane.
struct RunNoise {
  static constexpr std::size_t kBlock = 2048;

  RunNoise(random::BitSource& bits, const Rational& steps, std::size_t length, int threads);

  std::size_t blocks() const { return (parameters + kBlock - 1) / kBlock; }
  void fill_block(int worker, std::size_t block, std::span<std::int32_t> noise);

  const Rational sigma;  // In grid steps.
  const std::size_t parameters;
  const int workers;
  const random::RoundedGaussian gaussian;
  random::Streams streams;
  std::mutex in_use;  // Held for a whole step: two threads on one reader could get the same bits.
};

// The noise of one step, for a sum that is kept elsewhere: on a device, or across processes. It can
// be used once, in one of two ways, on any thread; a second use throws std::logic_error.
class StepNoise {
 public:
  explicit StepNoise(std::shared_ptr<RunNoise> source) : source_(std::move(source)) {}
  StepNoise(StepNoise&&) noexcept = default;
  StepNoise& operator=(StepNoise&&) noexcept = default;

  // In grid steps, one for each parameter: the very values that DpSgd::release would have added.
  void fill(std::span<std::int32_t> noise) &&;

  // Noise of the same distribution for a kernel to draw, under a key that serves this step alone.
  random::KeyedGaussian keyed(std::size_t parameters) &&;

 private:
  std::shared_ptr<RunNoise> use_for(std::size_t parameters);

  std::shared_ptr<RunNoise> source_;
};

}  // namespace privet::mechanisms
