// The sum of a batch's microbatches, each rounded to a grid. Whole numbers below 2^53 add exactly
// in doubles, so the total does not depend on which thread took which microbatch, or when.
#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace privet::mechanisms {

class GridSum {
 public:
  // Blocks start at multiples of this, and their buffers have room up to the next one.
  static constexpr std::size_t kPadding = 16;

  GridSum(std::size_t length, double grid_step, int workers);

  void clear();

  // Room for one more term, which the worker must overwrite whole before its next call.
  std::span<double> next_term(int worker);

  // out[i] = (the total at offset + i, in grid steps, plus noise[i]) x scale. Threads may call it
  // at the same time once all terms are written.
  void read(std::size_t offset, std::span<const std::int32_t> noise, double scale,
            float* out) const;

 private:
  // The latest term is rounded only when it is read or replaced, so a worker with one microbatch
  // makes no extra pass over memory and never touches `earlier`.
  struct alignas(64) Share {
    hwy::AlignedFreeUniquePtr<double[]> latest;
    hwy::AlignedFreeUniquePtr<double[]> earlier;  // In grid steps.
    std::size_t terms = 0;
  };

  std::size_t length_;
  double steps_per_one_;
  std::vector<Share> shares_;
};

// The same arithmetic on sums that a caller keeps, which need no alignment or padding.
// total[i] += term[i] in whole grid steps.
void add_on_grid(std::span<const float> term, double grid_step, double* total);
// term[i] = (term[i] in whole grid steps + total[i] + noise[i]) x scale. `total` may be null.
void add_noise_on_grid(float* term, double grid_step, const double* total,
                       std::span<const std::int32_t> noise, double scale);

}  // namespace privet::mechanisms
