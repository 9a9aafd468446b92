#include "privet/mechanisms/grid_sum.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <new>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "privet/mechanisms/grid_sum.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace privet::mechanisms::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, GridSum::kPadding>;

void add_rounded(const double* HWY_RESTRICT term, double scale, bool first,
                 double* HWY_RESTRICT total, std::size_t length) {
  const Doubles d;
  const auto factor = hn::Set(d, scale);
  for (std::size_t i = 0; i < length; i += hn::Lanes(d)) {
    const auto steps = hn::Round(hn::Mul(hn::Load(d, term + i), factor));
    hn::Store(first ? steps : hn::Add(steps, hn::Load(d, total + i)), d, total + i);
  }
}

void read_block(std::span<const double* const> terms, double term_scale,
                std::span<const double* const> totals, std::span<const std::int32_t> noise,
                double scale, float* HWY_RESTRICT out) {
  const Doubles d;
  const hn::Rebind<std::int32_t, Doubles> integers;
  const hn::Rebind<float, Doubles> floats;
  const auto to_steps = hn::Set(d, term_scale);
  const auto factor = hn::Set(d, scale);
  for (std::size_t i = 0; i < noise.size(); i += hn::Lanes(d)) {
    auto sum = hn::PromoteTo(d, hn::LoadU(integers, noise.data() + i));
    for (const double* term : terms) {
      sum = hn::Add(sum, hn::Round(hn::Mul(hn::Load(d, term + i), to_steps)));
    }
    for (const double* total : totals) sum = hn::Add(sum, hn::Load(d, total + i));
    hn::StoreU(hn::DemoteTo(floats, hn::Mul(sum, factor)), floats, out + i);
  }
}

// Calls body(tag, i) for whole vectors, and then for the values that are left, one at a time.
template <typename Body>
HWY_INLINE void for_each_vector(std::size_t length, const Body& body) {
  const Doubles d;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= length; i += hn::Lanes(d)) body(d, i);
  for (; i < length; ++i) body(hn::CappedTag<double, 1>(), i);
}

template <typename D>
HWY_INLINE hn::Vec<D> steps_in(D d, const float* term, double scale) {
  const auto values = hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, D>(), term));
  return hn::Round(hn::Mul(values, hn::Set(d, scale)));
}

void add_floats(std::span<const float> term, double scale, double* HWY_RESTRICT total) {
  for_each_vector(term.size(), [=](auto d, std::size_t i) HWY_ATTR {
    hn::StoreU(hn::Add(steps_in(d, &term[i], scale), hn::LoadU(d, total + i)), d, total + i);
  });
}

void read_floats(float* term, double term_scale, const double* total,
                 std::span<const std::int32_t> noise, double scale) {
  for_each_vector(noise.size(), [=]<typename D>(D d, std::size_t i) HWY_ATTR {
    const hn::Rebind<float, D> floats;
    auto sum = hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::int32_t, D>(), &noise[i]));
    sum = hn::Add(sum, steps_in(d, term + i, term_scale));
    if (total != nullptr) sum = hn::Add(sum, hn::LoadU(d, total + i));
    hn::StoreU(hn::DemoteTo(floats, hn::Mul(sum, hn::Set(d, scale))), floats, term + i);
  });
}

}  // namespace privet::mechanisms::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace privet::mechanisms {

HWY_EXPORT(add_rounded);
HWY_EXPORT(read_block);
HWY_EXPORT(add_floats);
HWY_EXPORT(read_floats);

GridSum::GridSum(std::size_t length, double grid_step, int workers)
    : length_(length), steps_per_one_(1 / grid_step), shares_(static_cast<std::size_t>(workers)) {}

void GridSum::clear() {
  for (Share& share : shares_) share.terms = 0;
}

std::span<double> GridSum::next_term(int worker) {
  Share& share = shares_[static_cast<std::size_t>(worker)];
  if (!share.latest) {  // A caller that keeps its own sums never pays for these.
    share.latest = hwy::AllocateAligned<double>(length_ + kPadding);
    share.earlier = hwy::AllocateAligned<double>(length_ + kPadding);
    if (!share.latest || !share.earlier) throw std::bad_alloc();
    std::fill_n(share.latest.get() + length_, kPadding, 0.0);
  }
  if (share.terms > 0) {
    HWY_DYNAMIC_DISPATCH(add_rounded)(share.latest.get(), steps_per_one_, share.terms == 1,
                                      share.earlier.get(), length_);
  }
  ++share.terms;
  return {share.latest.get(), length_};
}

void GridSum::read(std::size_t offset, std::span<const std::int32_t> noise, double scale,
                   float* out) const {
  absl::InlinedVector<const double*, 16> terms;
  absl::InlinedVector<const double*, 16> totals;
  for (const Share& share : shares_) {
    if (share.terms > 0) terms.push_back(share.latest.get() + offset);
    if (share.terms > 1) totals.push_back(share.earlier.get() + offset);
  }
  HWY_DYNAMIC_DISPATCH(read_block)(terms, steps_per_one_, totals, noise, scale, out);
}

void add_on_grid(std::span<const float> term, double grid_step, double* total) {
  HWY_DYNAMIC_DISPATCH(add_floats)(term, 1 / grid_step, total);
}

void add_noise_on_grid(float* term, double grid_step, const double* total,
                       std::span<const std::int32_t> noise, double scale) {
  HWY_DYNAMIC_DISPATCH(read_floats)(term, 1 / grid_step, total, noise, scale);
}

}  // namespace privet::mechanisms
#endif
