// A block of a product whose left side is mostly zeros, as gradients are behind a ReLU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "privet/kernels/matrix.h"

namespace privet::kernels {

// The right side's block, which stays in the first-level cache.
inline constexpr std::size_t kSparseDepth = 64;
inline constexpr std::size_t kSparseColumns = 8 * kLine;

struct SparseEntry {
  std::uint32_t offset;  // Its depth, times kLine.
  float value;
};

// Row r has the entries from starts[r] up to starts[r + 1].
struct SparseRows {
  const SparseEntry* entries;
  std::span<const std::uint32_t> starts;
};

// `right` is padded panels of the whole block's size, of which `columns` matter. `out` has
// kSparseColumns floats for each row. A term meets kSparseDepth roundings, and one if it is added.
void multiply_sparse(const SparseRows& left, const float* right, std::size_t columns, float* out,
                     Write mode);

}  // namespace privet::kernels
