#include "privet/kernels/product.h"

#include <algorithm>
#include <array>
#include <utility>

#include "privet/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "privet/kernels/product.cc"
#include <hwy/foreach_target.h>

#include "privet/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace privet::kernels::HWY_NAMESPACE {
namespace {

// A tile's accumulators, a row of the right side and one broadcast fill 15 of AVX2's 16 registers,
// and 29 of the 32 of AVX-512 and NEON.
constexpr std::size_t kTileVectors = HWY_TARGET == HWY_AVX2 || kLanes == 1 ? 2 : 4;

constexpr std::size_t kLeftBlockFloats = 40 * 1024;  // Stays in a second-level cache of 512 KiB.

// A widened sum is cut into chains, and a few of those are added before the result is widened.
constexpr std::size_t kChains = kFewestWidenedRoundings;

template <typename T>
struct Strided {
  T* data;
  std::size_t row_stride;
  std::size_t vector_stride;
};

template <typename T>
Strided<T> strided(const Panels<T>& panels, std::size_t row, std::size_t column) {
  return {panels.at(row, column), panels.stride_at(column),
          kLanes == kLine ? panels.panel_stride : kLanes};
}

// Tiles of one shape, each below the one before.
struct Tiles {
  const float* left;
  const std::size_t* rows;
  std::size_t count;
  Offsets depth;
  std::size_t chain;  // The accumulators go to `out` and start again after so many terms.
  Strided<const float> right;
  const float* bias;
  Strided<float> out;
  Write mode;
};

template <std::size_t kRows, std::size_t kVectors>
HWY_INLINE void run_chain(const std::array<const float*, kRows>& left, Offsets depth,
                          Strided<const float> right, const float* bias, Strided<float> out,
                          Write mode) {
  Vector sums[kRows][kVectors];
#pragma GCC unroll 4
  for (std::size_t v = 0; v < kVectors; ++v) {
    const Vector start = bias ? hn::LoadU(kFloats, bias + v * kLanes) : hn::Zero(kFloats);
#pragma GCC unroll 6
    for (std::size_t r = 0; r < kRows; ++r) sums[r][v] = start;
  }
#pragma GCC unroll 4
  for (const std::size_t offset : depth) {
    Vector across[kVectors];
#pragma GCC unroll 4
    for (std::size_t v = 0; v < kVectors; ++v) {
      across[v] =
          hn::LoadU(kFloats, right.data + v * (kLanes == kLine ? right.vector_stride : kLanes));
    }
    right.data += right.row_stride;
#pragma GCC unroll 6
    for (std::size_t r = 0; r < kRows; ++r) {
      const Vector down = hn::Set(kFloats, left[r][offset]);
#pragma GCC unroll 4
      for (std::size_t v = 0; v < kVectors; ++v)
        sums[r][v] = hn::MulAdd(down, across[v], sums[r][v]);
    }
  }
#pragma GCC unroll 6
  for (std::size_t r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (std::size_t v = 0; v < kVectors; ++v) {
      float* const to =
          out.data + r * out.row_stride + v * (kLanes == kLine ? out.vector_stride : kLanes);
      if (mode == Write::kAdd) sums[r][v] = hn::Add(sums[r][v], hn::LoadU(kFloats, to));
      hn::StoreU(sums[r][v], kFloats, to);
    }
  }
}

template <std::size_t kRows, std::size_t kVectors>
void run_tiles(const Tiles& tiles) {
  Strided<float> out = tiles.out;
  for (std::size_t tile = 0; tile < tiles.count; ++tile) {
    std::array<const float*, kRows> left;
#pragma GCC unroll 6
    for (std::size_t r = 0; r < kRows; ++r) left[r] = tiles.left + tiles.rows[tile * kRows + r];
    for (std::size_t done = 0; done < tiles.depth.size(); done += tiles.chain) {
      Strided<const float> right = tiles.right;
      right.data += done * right.row_stride;
      run_chain<kRows, kVectors>(
          left, tiles.depth.subspan(done, std::min(tiles.chain, tiles.depth.size() - done)), right,
          tiles.bias, out, done == 0 ? tiles.mode : Write::kAdd);
    }
    out.data += kRows * out.row_stride;
  }
}

using Kernel = void (*)(const Tiles&);

template <std::size_t kVectors>
constexpr std::array<Kernel, kTileRows> kKernels = {run_tiles<1, kVectors>, run_tiles<2, kVectors>,
                                                    run_tiles<3, kVectors>, run_tiles<4, kVectors>,
                                                    run_tiles<5, kVectors>, run_tiles<6, kVectors>};

Kernel kernel_for(std::size_t rows, std::size_t vectors) {
  if (vectors == kTileVectors) return kKernels<kTileVectors>[rows - 1];
  return vectors == 2 ? kKernels<2>[rows - 1] : kKernels<1>[rows - 1];
}

// Where a run of tiles goes in the result.
struct Place {
  std::size_t row;
  std::size_t height;  // Of each tile.
  std::size_t column;
  std::size_t width;
  std::size_t vectors;
};

// The widest tile from `column` on. Only the last panel's tiles can end inside a vector.
Place place_at(std::size_t column, std::size_t columns) {
  const std::size_t whole = columns / kLine * kLine;
  const std::size_t available = (column < whole ? whole : columns) - column;
  std::size_t vectors = kTileVectors;
  while (vectors > divide_up(available, kLanes)) vectors /= 2;
  return {0, 0, column, std::min(available, vectors * kLanes), vectors};
}

// Calls run(tiles, place) for all tiles of one block of depth, leaving it to set `out`. A block of
// the left side stays in the second-level cache while the right side's panels pass over it. Tiles
// are of nearly equal height, since a short one would wait for its own multiply-adds.
template <typename Run>
HWY_INLINE void for_each_tile_run(const Left& left, const Panels<const float>& right, Tiles tiles,
                                  const Run& run) {
  const std::size_t rows = left.rows.size();
  const std::size_t block = divide_up(kLeftBlockFloats, left.depth.size() * kTileRows) * kTileRows;
  const float* const bias = tiles.bias;
  for (std::size_t first = 0; first < rows; first += block) {
    const std::size_t block_rows = std::min(block, rows - first);
    const std::size_t count = divide_up(block_rows, kTileRows);
    const std::size_t low = block_rows / count;
    const std::size_t taller = block_rows % count;
    for (std::size_t column = 0; column < right.columns;) {
      Place place = place_at(column, right.columns);
      tiles.right = strided(right, 0, column);
      tiles.bias = bias ? bias + column : nullptr;
      place.row = first;
      for (const auto& [height, number] : {std::pair{low + 1, taller}, {low, count - taller}}) {
        if (number == 0) continue;
        place.height = height;
        tiles.rows = left.rows.data() + place.row;
        tiles.count = number;
        run(tiles, place);
        place.row += height * number;
      }
      column += place.width;
    }
  }
}

// Cuts the depth evenly into blocks of at most `max_depth`. Later blocks add to the first.
template <typename Run>
HWY_INLINE void for_each_tile_run(const Left& left, const Panels<const float>& right,
                                  const float* bias, Write mode, std::size_t max_depth,
                                  std::size_t chain, const Run& run) {
  const std::size_t depth = left.depth.size();
  const std::size_t step =
      depth <= max_depth ? depth : divide_up(depth, divide_up(depth, max_depth));
  for (std::size_t done = 0; done < depth; done += step) {
    const Offsets block = left.depth.subspan(done, std::min(step, depth - done));
    const Tiles tiles{left.data, nullptr, 0, block, chain, {}, bias, {}, mode};
    for_each_tile_run({left.data, left.rows, block}, right.from_row(done), tiles, run);
    bias = nullptr;
    mode = Write::kAdd;
  }
}

// Computes the tiles one at a time in a buffer, for results that cannot take whole float vectors.
// Calls store(from, count, to) for each piece of a row that lies in one panel.
template <typename T, typename Store>
HWY_INLINE void run_buffered(Tiles tiles, const Place& place, const Panels<T>& out,
                             const Store& store) {
  constexpr std::size_t kWidth = kTileVectors * kLanes;
  HWY_ALIGN float buffer[kTileRows * kWidth];
  const Kernel kernel = kernel_for(place.height, place.vectors);
  const std::size_t count = std::exchange(tiles.count, 1);
  const std::size_t stride = out.stride_at(place.column);
  T* to = out.at(place.row, place.column);
  tiles.out = {buffer, kWidth, kLanes};
  tiles.mode = Write::kOverwrite;
  for (std::size_t tile = 0; tile < count; ++tile) {
    kernel(tiles);
    for (std::size_t j = 0; j < place.width; j += kLine) {
      for (std::size_t r = 0; r < place.height; ++r) {
        store(buffer + r * kWidth + j, std::min(kLine, place.width - j),
              to + j / kLine * out.panel_stride + r * stride);
      }
    }
    tiles.rows += place.height;
    to += place.height * stride;
  }
}

void multiply(const Left& left, const Panels<const float>& right, const float* bias,
              const Panels<float>& out, Write mode, std::size_t chain) {
  for_each_tile_run(
      left, right, bias, mode, kMaxDepth, chain, [&](Tiles& tiles, const Place& place) HWY_ATTR {
        if (out.padded || place.width % kLanes == 0) {
          tiles.out = strided(out, place.row, place.column);
          kernel_for(place.height, place.vectors)(tiles);
          return;
        }
        run_buffered(tiles, place, out,
                     [&](const float* from, std::size_t count, float* to) HWY_ATTR {
                       for (std::size_t i = 0; i < count; ++i) {
                         to[i] = tiles.mode == Write::kAdd ? to[i] + from[i] : from[i];
                       }
                     });
      });
}

void multiply_widened(const Left& left, const Panels<const float>& right, const Panels<double>& out,
                      std::size_t roundings) {
  const std::size_t chain = roundings - (kChains - 1);
  for_each_tile_run(left, right, nullptr, Write::kOverwrite, chain * kChains, chain,
                    [&](const Tiles& tiles, const Place& place) HWY_ATTR {
                      const Write block_mode = tiles.mode;
                      run_buffered(tiles, place, out,
                                   [=](const float* from, std::size_t count, double* to) HWY_ATTR {
                                     count == kLine ? widen(from, kLine, to, block_mode)
                                                    : widen(from, count, to, block_mode);
                                   });
                    });
}

// Rows go in rising order, since a store may run on into the next row's place.
void pack_columns(const MatrixView& view, const float* factors, float* to,
                  std::size_t group_stride) {
  constexpr hn::CappedTag<float, 8> kGroup;
  const MatrixView from = view;  // A copy, which the stores cannot alias.
  for (std::size_t column = 0; column < from.columns; column += kTileRows, to += group_stride) {
#pragma GCC unroll 4
    for (std::size_t row = 0; row < from.rows; ++row) {
      const auto erase = hn::Eq(hn::Set(kGroup, factors[row]), hn::Zero(kGroup));
      for (std::size_t i = 0; i < kTileRows; i += hn::MaxLanes(kGroup)) {
        hn::StoreU(hn::IfThenZeroElse(erase, hn::LoadU(kGroup, from[row] + column + i)), kGroup,
                   to + row * kTileRows + i);
      }
    }
  }
}

double spin_multiply_adds(std::size_t count) {
  constexpr std::size_t kSums = kTileRows * kTileVectors;
  volatile float opaque = 0.5F;
  const Vector half = hn::Set(kFloats, opaque);
  Vector sums[kSums];
#pragma GCC unroll 24
  for (Vector& sum : sums) sum = hn::Set(kFloats, opaque);
  const std::size_t rounds = count / kSums;
  for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
    for (Vector& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
#pragma GCC unroll 24
  for (const Vector& sum : sums) opaque = hn::GetLane(hn::SumOfLanes(kFloats, sum));
  return static_cast<double>(2 * kLanes * kSums * rounds);
}

}  // namespace
}  // namespace privet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace privet::kernels {

HWY_EXPORT(multiply);
HWY_EXPORT(multiply_widened);
HWY_EXPORT(pack_columns);
HWY_EXPORT(spin_multiply_adds);

std::vector<std::size_t> strided_offsets(std::size_t count, std::size_t stride) {
  std::vector<std::size_t> offsets(count);
  for (std::size_t i = 0; i < count; ++i) offsets[i] = i * stride;
  return offsets;
}

void multiply(const Left& left, const Panels<const float>& right, const float* bias,
              const Panels<float>& out, Write mode) {
  HWY_DYNAMIC_DISPATCH(multiply)(left, right, bias, out, mode, kMaxDepth);
}

bool multiply_within(const Left& left, const Panels<const float>& right, const Panels<float>& out,
                     std::size_t roundings) {
  const std::size_t depth = left.depth.size();
  for (std::size_t chains = 1; depth <= kMaxDepth && 2 * chains <= roundings; ++chains) {
    const std::size_t chain = roundings - (chains - 1);
    if (chain * chains < depth) continue;
    HWY_DYNAMIC_DISPATCH(multiply)(left, right, nullptr, out, Write::kOverwrite, chain);
    return true;
  }
  return false;
}

void multiply_widened(const Left& left, const Panels<const float>& right, const Panels<double>& out,
                      std::size_t roundings) {
  HWY_DYNAMIC_DISPATCH(multiply_widened)(left, right, out, roundings);
}

TransposedRows::TransposedRows(std::size_t max_rows, std::size_t columns)
    : groups_((columns + kTileRows - 1) / kTileRows, (max_rows + 1) * kTileRows),
      columns_(columns),
      rows_(strided_offsets(max_rows, kTileRows)) {
  for (std::size_t i = 0; i < columns; ++i) {
    columns_[i] = i / kTileRows * groups_.view().stride + i % kTileRows;
  }
}

void TransposedRows::put(std::size_t first_row, const MatrixView& rows, const float* factors) {
  const auto pack = HWY_DYNAMIC_DISPATCH(pack_columns);
  pack(rows, factors, groups_.data() + first_row * kTileRows, groups_.view().stride);
}

double spin_multiply_adds(std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(spin_multiply_adds)(count);
}

}  // namespace privet::kernels
#endif
