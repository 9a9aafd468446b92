// The private part of DP-SGD: who is in a batch, how far each unit may move it, the noise, and the
// count of steps. Whoever computes the gradients drives this one object.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "privet/base/threads.h"
#include "privet/ledger/receipt.h"
#include "privet/mechanisms/bounded_microbatches.h"
#include "privet/mechanisms/clip_margin.h"
#include "privet/mechanisms/grid_sum.h"
#include "privet/mechanisms/step_noise.h"
#include "privet/random/batches.h"

namespace privet::mechanisms {

// All public. The sample rate, the noise and the number of steps come from the receipt.
struct DpSgdSettings {
  std::optional<ClipNorm> clip_norm;  // May be absent only where no noise was paid for.
  double public_size = 0;             // Declared or bought, in units.
  Arithmetic arithmetic;
  MicrobatchShape microbatches;
  int workers = 1;
};

// The data, as far as sampling needs it. Nothing that is released depends on these directly.
struct Population {
  std::size_t units = 0;  // At most kMaxTrainingUnits.
  RowsOf rows_of;         // At most Arithmetic::max_unit_rows.
};

// A step is: `next_batch`; for each microbatch, on any worker, its sum of gradients weighted by
// `clip_factors`, written to `next_sum`; then `release`. A caller that loads batches ahead of their
// steps calls the two halves of `next_batch` itself, and must give each step a batch of its own, in
// the order drawn.
//
// Claim: what `release` hands out over a run is a post-processing of the receipt's event, repeated
// at most as often as the receipt says.
// Why: each unit is in a batch independently at the event's rate. One more unit in a batch moves
// the total on the grid by at most the clip norm (see clip_margin), so a replaced one is within
// that norm of the total without it, as the replace-one analysis needs. The total is a whole number
// of grid steps, so adding the rounded Gaussian equals rounding the sum with continuous noise. The
// divisor is public, and an empty batch takes the same path as any other.
class DpSgd {
 public:
  // Few enough coordinates that a block stays in the first-level cache on its way to the optimiser.
  static constexpr std::size_t kBlock = RunNoise::kBlock;

  using Update = absl::FunctionRef<void(std::size_t offset, std::span<const float> gradient)>;
  // Runs a loop on at most the settings' workers, as ThreadPool::for_each does.
  using Body = absl::FunctionRef<void(int worker, std::size_t index)>;
  using ForEach = absl::FunctionRef<void(std::size_t count, Body body)>;

  // The receipt is for an accounting::SampledGaussian.
  DpSgd(ledger::Receipt receipt, const DpSgdSettings& settings, Population population);

  // Samples with `bits` and clips, which lets nothing out. It has no steps until `pay` is given a
  // receipt for this very event.
  DpSgd(const accounting::SampledGaussian& event, random::BitSource& bits,
        const DpSgdSettings& settings, Population population);
  void pay(ledger::Receipt receipt);

  const accounting::SampledGaussian& event() const { return event_; }
  std::int64_t steps_left() const { return steps_left_; }
  const ClipMargin& margin() const { return margin_; }
  double grid_step() const { return margin_.grid_step; }
  double mean_per_grid_step() const { return mean_per_grid_step_; }

  const BoundedMicrobatches& draw_batch();  // Replaces the last one.
  void begin_step();  // Uses up a step, and drops the sums of a batch that was not released.
  const BoundedMicrobatches& next_batch();  // Both.

  // Each norm must be at least that of its unit's gradient. One that is not finite gets 0.
  void clip_factors(std::span<const double> norms, std::span<float> factors) const;

  // Room for a microbatch's sum, to be overwritten whole. Workers may call at the same time.
  std::span<double> next_sum(int worker);

  // Adds the noise, divides by the expected batch size, and calls `update` once for each block,
  // from the pool's threads. Once a batch.
  void release(ThreadPool& pool, Update update);

  // The same for a caller that keeps the sums. `sum` is that of the last microbatch, and becomes
  // the noisy mean. `earlier` is empty, or the other microbatches' total from `add_on_grid`.
  void release(ForEach for_each, std::span<float> sum, std::span<const double> earlier);

  // In place of `release`, for sums on a device or across processes. The caller must round each
  // microbatch's sum to the grid, add those and the noise exactly, and let out only that total.
  StepNoise take_noise();

 private:
  struct alignas(64) Scratch {
    std::array<std::int32_t, kBlock> noise{};
    std::array<float, kBlock> gradient{};
  };

  DpSgd(ledger::Receipt::Redeemed paid, const DpSgdSettings& settings, Population population);

  void accept(ledger::Receipt::Redeemed paid);
  void close_batch();
  std::span<const std::int32_t> noise_of(int worker, std::size_t block);

  accounting::SampledGaussian event_;
  std::int64_t steps_left_ = 0;
  bool batch_open_ = false;
  std::size_t parameters_;
  ClipMargin margin_;
  double mean_per_grid_step_;
  Rational sigma_;  // In grid steps.
  // Three sources, so that the shape of the microbatches changes neither batches nor noise.
  random::BitSource sample_bits_;
  random::BitSource deal_bits_;
  std::shared_ptr<RunNoise> noise_;  // From the receipt alone.
  random::PoissonSampler sampler_;
  std::vector<std::uint32_t> batch_;
  BoundedMicrobatches microbatches_;
  GridSum sum_;
  std::vector<Scratch> scratch_;
};

}  // namespace privet::mechanisms
