#include "privet/kernels/sparse_product.h"

#include "privet/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "privet/kernels/sparse_product.cc"
#include <hwy/foreach_target.h>

#include "privet/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace privet::kernels::HWY_NAMESPACE {
namespace {

constexpr std::size_t kSums = 8;  // Enough to hide the latency of a multiply-add.

constexpr std::size_t place_of(std::size_t column) {
  return column / kLine * kLine * kSparseDepth + column % kLine;
}

HWY_INLINE void run_row(std::span<const SparseEntry> entries, const float* right, float* out,
                        Write mode) {
  Vector sums[kSums];
#pragma GCC unroll 8
  for (Vector& sum : sums) sum = hn::Zero(kFloats);
  for (const SparseEntry& entry : entries) {
    const Vector value = hn::Set(kFloats, entry.value);
    const float* const across = right + entry.offset;
#pragma GCC unroll 8
    for (std::size_t v = 0; v < kSums; ++v) {
      sums[v] = hn::MulAdd(value, hn::LoadU(kFloats, across + place_of(v * kLanes)), sums[v]);
    }
  }
#pragma GCC unroll 8
  for (std::size_t v = 0; v < kSums; ++v) {
    if (mode == Write::kAdd) sums[v] = hn::Add(sums[v], hn::LoadU(kFloats, out + v * kLanes));
    hn::StoreU(sums[v], kFloats, out + v * kLanes);
  }
}

void multiply_sparse(const SparseRows& left, const float* right, std::size_t columns, float* out,
                     Write mode) {
  const auto [entries, starts] = left;
  for (std::size_t column = 0; column < columns; column += kSums * kLanes) {
    for (std::size_t row = 0; row + 1 < starts.size(); ++row) {
      run_row({entries + starts[row], entries + starts[row + 1]}, right + place_of(column),
              out + row * kSparseColumns + column, mode);
    }
  }
}

}  // namespace
}  // namespace privet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace privet::kernels {

HWY_EXPORT(multiply_sparse);

void multiply_sparse(const SparseRows& left, const float* right, std::size_t columns, float* out,
                     Write mode) {
  HWY_DYNAMIC_DISPATCH(multiply_sparse)(left, right, columns, out, mode);
}

}  // namespace privet::kernels
#endif
