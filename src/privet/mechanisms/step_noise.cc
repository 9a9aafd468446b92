#include "privet/mechanisms/step_noise.h"

#include <algorithm>
#include <stdexcept>

#include "privet/base/threads.h"

namespace privet::mechanisms {

RunNoise::RunNoise(random::BitSource& bits, const Rational& steps, std::size_t length, int threads)
    : sigma(steps),
      parameters(length),
      workers(threads),
      gaussian(steps),
      streams(bits, blocks(), threads) {}

void RunNoise::fill_block(int worker, std::size_t block, std::span<std::int32_t> noise) {
  if (sigma > 0) return gaussian.fill(streams.next(worker, block), noise);
  std::ranges::fill(noise, 0);
}

std::shared_ptr<RunNoise> StepNoise::use_for(std::size_t parameters) {
  auto source = std::exchange(source_, nullptr);
  if (!source) throw std::logic_error("this step's noise has been used");
  // The clip's margin for rounding to the grid counts on that many.
  if (parameters != source->parameters) throw std::logic_error("noise is for all the parameters");
  return source;
}

void StepNoise::fill(std::span<std::int32_t> noise) && {
  const auto source = use_for(noise.size());
  const std::scoped_lock lock(source->in_use);
  ThreadPool(source->workers).for_each(source->blocks(), [&](int worker, std::size_t block) {
    const auto rest = noise.subspan(block * RunNoise::kBlock);
    source->fill_block(worker, block, rest.first(std::min(RunNoise::kBlock, rest.size())));
  });
}

// A lane never opens the same stream twice, so no two steps share a key.
random::KeyedGaussian StepNoise::keyed(std::size_t parameters) && {
  const auto source = use_for(parameters);
  const std::scoped_lock lock(source->in_use);
  return {source->sigma, source->streams.next(0, 0).split()};
}

}  // namespace privet::mechanisms
