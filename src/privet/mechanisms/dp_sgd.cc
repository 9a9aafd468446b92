#include "privet/mechanisms/dp_sgd.h"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

namespace privet::mechanisms {
namespace {

static_assert(DpSgd::kBlock % GridSum::kPadding == 0);

ClipMargin margin_for(const DpSgdSettings& settings, NoiseMultiplier noise_multiplier) {
  if (settings.clip_norm) {
    return clip_margin(*settings.clip_norm, noise_multiplier, settings.arithmetic);
  }
  if (noise_multiplier.value() > 0) throw std::logic_error("noise hides only clipped gradients");
  return {0x1p-100, std::numeric_limits<double>::infinity()};  // A grid too fine to matter.
}

Rational noise_in_grid_steps(const DpSgdSettings& settings, NoiseMultiplier noise_multiplier,
                             double grid_step) {
  if (!settings.clip_norm) return 0;
  return Rational(noise_multiplier.value()) * Rational(settings.clip_norm->value()) /
         Rational(grid_step);
}

std::size_t checked_units(const Population& population) {
  if (population.units > kMaxTrainingUnits) throw std::logic_error("too many units to sum exactly");
  return population.units;
}

}  // namespace

DpSgd::DpSgd(ledger::Receipt receipt, const DpSgdSettings& settings, Population population)
    : DpSgd(std::move(receipt).redeem(), settings, std::move(population)) {}

DpSgd::DpSgd(ledger::Receipt::Redeemed paid, const DpSgdSettings& settings, Population population)
    : DpSgd(std::get<accounting::SampledGaussian>(paid.event), paid.bits, settings,
            std::move(population)) {
  accept(std::move(paid));
}

DpSgd::DpSgd(const accounting::SampledGaussian& event, random::BitSource& bits,
             const DpSgdSettings& settings, Population population)
    : event_(event),
      parameters_(settings.arithmetic.parameters),
      margin_(margin_for(settings, event_.noise_multiplier)),
      mean_per_grid_step_(margin_.grid_step / (event_.sample_rate.value() * settings.public_size)),
      sigma_(noise_in_grid_steps(settings, event_.noise_multiplier, margin_.grid_step)),
      sample_bits_(bits.split()),
      deal_bits_(bits.split()),
      sampler_(checked_units(population), event_.sample_rate),
      microbatches_(settings.microbatches, std::move(population.rows_of)),
      sum_(parameters_, margin_.grid_step, settings.workers),
      scratch_(static_cast<std::size_t>(settings.workers)) {}

void DpSgd::pay(ledger::Receipt receipt) { accept(std::move(receipt).redeem()); }

void DpSgd::accept(ledger::Receipt::Redeemed paid) {
  if (noise_ || paid.event != accounting::Event(event_)) {
    throw std::logic_error("a run takes one receipt, for the event that it samples by");
  }
  noise_ =
      std::make_shared<RunNoise>(paid.bits, sigma_, parameters_, static_cast<int>(scratch_.size()));
  steps_left_ = paid.count;
}

const BoundedMicrobatches& DpSgd::draw_batch() {
  sampler_.draw(sample_bits_, batch_);
  microbatches_.deal(deal_bits_, batch_);
  return microbatches_;
}

void DpSgd::begin_step() {
  if (steps_left_ <= 0) throw std::logic_error("all the steps that were paid for are used");
  --steps_left_;
  batch_open_ = true;
  sum_.clear();
}

const BoundedMicrobatches& DpSgd::next_batch() {
  begin_step();
  return draw_batch();
}

void DpSgd::clip_factors(std::span<const double> norms, std::span<float> factors) const {
  // Short by more than a float's rounding, so that factor x norm never passes the unit's norm.
  const double limit = margin_.unit_norm * (1 - 0x1p-23);
  for (std::size_t unit = 0; unit < norms.size(); ++unit) {
    const double factor = limit / norms[unit];
    factors[unit] = factor >= std::numeric_limits<float>::min()  // False for NaN.
                        ? static_cast<float>(std::min(factor, 1.0))
                        : 0.0F;
  }
}

std::span<double> DpSgd::next_sum(int worker) {
  if (!batch_open_) throw std::logic_error("a sum of gradients needs a fresh batch");
  return sum_.next_term(worker);
}

void DpSgd::close_batch() {
  if (!std::exchange(batch_open_, false)) throw std::logic_error("a step needs a fresh batch");
}

std::span<const std::int32_t> DpSgd::noise_of(int worker, std::size_t block) {
  const std::span noise(scratch_.at(static_cast<std::size_t>(worker)).noise.data(),
                        std::min(kBlock, parameters_ - block * kBlock));
  noise_->fill_block(worker, block, noise);
  return noise;
}

void DpSgd::release(ThreadPool& pool, Update update) {
  close_batch();
  const std::scoped_lock lock(noise_->in_use);
  pool.for_each(noise_->blocks(), [&](int worker, std::size_t block) {
    const std::span noise = noise_of(worker, block);
    float* gradient = scratch_[static_cast<std::size_t>(worker)].gradient.data();
    sum_.read(block * kBlock, noise, mean_per_grid_step_, gradient);
    update(block * kBlock, {gradient, noise.size()});
  });
}

void DpSgd::release(ForEach for_each, std::span<float> sum, std::span<const double> earlier) {
  if (sum.size() != parameters_ || (!earlier.empty() && earlier.size() != parameters_)) {
    throw std::logic_error("a sum must have a value for each parameter");
  }
  close_batch();
  const std::scoped_lock lock(noise_->in_use);
  // Longer stretches than a block keep each thread on cache lines and pages of its own.
  constexpr std::size_t kStretch = 8;
  const std::size_t blocks = noise_->blocks();
  for_each((blocks + kStretch - 1) / kStretch, [&](int worker, std::size_t stretch) {
    const std::size_t end = std::min(blocks, (stretch + 1) * kStretch);
    for (std::size_t block = stretch * kStretch; block < end; ++block) {
      const std::size_t offset = block * kBlock;
      add_noise_on_grid(&sum[offset], margin_.grid_step,
                        earlier.empty() ? nullptr : &earlier[offset], noise_of(worker, block),
                        mean_per_grid_step_);
    }
  });
}

StepNoise DpSgd::take_noise() {
  close_batch();
  return StepNoise(noise_);
}

}  // namespace privet::mechanisms
