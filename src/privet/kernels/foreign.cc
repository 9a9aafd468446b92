#include "privet/kernels/foreign.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "privet/kernels/norms.h"
#include "privet/kernels/rows.h"
#include "privet/kernels/sparse_product.h"

namespace privet::kernels {
namespace {

constexpr std::size_t kTaskValues = std::size_t{1} << 14;  // Less is not worth a task.

// A block of a sum of outer products, whose doubles stay in the second-level cache.
constexpr std::size_t kBlockRows = 16 * kTileRows;
constexpr std::size_t kBlockColumns = 8 * kLine;

struct Range {
  std::size_t first;
  std::size_t count;
};

Range piece(std::size_t index, std::size_t step, std::size_t total) {
  return {index * step, std::min(step, total - index * step)};
}

// The leading whole lines of some rows, which the vector kernels read without going past them.
// They do not write to this view.
MatrixView lines_of(const ForeignRows& from, Range rows, Range columns) {
  return {const_cast<float*>(from[rows.first]) + columns.first, rows.count,
          columns.count / kLine * kLine, from.stride};
}

double square(const ForeignRows& from, std::size_t row) {
  const MatrixView lines = lines_of(from, {row, 1}, {0, from.columns});
  double sum = 0;
  if (lines.columns > 0) squared_norm_bounds(lines, &sum);
  double rest = 0;
  for (std::size_t i = lines.columns; i < from.columns; ++i) {
    rest += double{from[row][i]} * from[row][i];
  }
  return sum + rest * (1 + kDotError);
}

// Floats that start on a cache line and are not cleared.
class Scratch {
 public:
  explicit Scratch(std::size_t count)
      : lines_(std::make_unique_for_overwrite<Line[]>(divide_up(count, kLine) + 1)) {}
  float* data() const { return lines_[0].values.data(); }

 private:
  struct alignas(kLine * sizeof(float)) Line {
    std::array<float, kLine> values;
  };
  std::unique_ptr<Line[]> lines_;
};

// Puts the columns in groups of kTileRows, each of which the product then reads in sequence.
void pack_left(const ForeignRows& from, Range columns, float* to, std::size_t group_stride) {
  const std::size_t whole = columns.count / kTileRows;
  for (std::size_t row = 0; row < from.rows; ++row, to += kTileRows) {
    const float* const values = from[row] + columns.first;
    for (std::size_t group = 0; group < whole; ++group) {
      std::memcpy(to + group * group_stride, values + group * kTileRows, kTileRows * sizeof(float));
    }
    for (std::size_t i = whole * kTileRows; i < columns.count; ++i) {
      to[whole * group_stride + i % kTileRows] = values[i];
    }
  }
}

void pack_right(const ForeignRows& from, Range columns, const float* weights,
                const Panels<float>& to) {
  constexpr std::size_t kRowsAtOnce = 8;  // They share the first-level cache at any stride.
  for (std::size_t index = 0; index * kRowsAtOnce < from.rows; ++index) {
    const Range rows = piece(index, kRowsAtOnce, from.rows);
    scale_rows(lines_of(from, rows, columns), weights + rows.first, to.from_row(rows.first));
  }
  const std::size_t whole = to.whole_columns();
  for (std::size_t row = 0; whole < columns.count && row < from.rows; ++row) {
    float* const line = to.at(row, whole);
    std::fill_n(line, kLine, 0.0F);
    for (std::size_t i = whole; i < columns.count; ++i) {
      line[i - whole] = weights[row] * from[row][columns.first + i];
    }
  }
}

void write_block(const Left& left, const Panels<const float>& right, std::size_t roundings,
                 float* out, std::size_t stride) {
  Panels<float> block = row_major(out, right.columns);
  block.row_stride = block.last_row_stride = stride;
  if (multiply_within(left, right, block, roundings)) return;
  const auto sums = std::make_unique_for_overwrite<double[]>(left.rows.size() * right.columns);
  multiply_widened(left, right, row_major(sums.get(), right.columns),
                   std::min(kWidenedRoundings, roundings));
  for (std::size_t row = 0; row < left.rows.size(); ++row) {
    std::copy_n(&sums[row * right.columns], right.columns, out + row * stride);
  }
}

void sum_dense(const ForeignRows& left, const ForeignRows& right, const float* weights,
               std::size_t roundings, float* out, ForEach for_each) {
  const std::size_t depth = left.rows;
  const std::size_t group_stride = stride_for(depth * kTileRows);
  const std::size_t panel_rows = depth | 1;  // Odd, so that panels do not share cache sets.
  const Scratch lefts(divide_up(left.columns, kTileRows) * group_stride);
  const Scratch rights(panel_rows * whole_lines(right.columns));
  const auto left_at = [&](Range rows) {
    return lefts.data() + rows.first / kTileRows * group_stride;
  };
  const auto right_at = [&](Range columns) {
    return padded_panels(rights.data() + columns.first * panel_rows, panel_rows, columns.count);
  };

  const std::size_t down = divide_up(left.columns, kBlockRows);
  const std::size_t across = divide_up(right.columns, kBlockColumns);
  for_each(down + across, [&](std::size_t index) {
    if (index < down) {
      const Range rows = piece(index, kBlockRows, left.columns);
      pack_left(left, rows, left_at(rows), group_stride);
    } else {
      const Range columns = piece(index - down, kBlockColumns, right.columns);
      pack_right(right, columns, weights, right_at(columns));
    }
  });

  const std::vector<std::size_t> depths = strided_offsets(depth, kTileRows);
  std::array<std::size_t, kBlockRows> starts{};
  for (std::size_t i = 0; i < kBlockRows; ++i) {
    starts.at(i) = i / kTileRows * group_stride + i % kTileRows;
  }
  for_each(down * across, [&](std::size_t index) {
    const Range rows = piece(index / across, kBlockRows, left.columns);
    const Range columns = piece(index % across, kBlockColumns, right.columns);
    write_block({left_at(rows), Offsets(starts).first(rows.count), depths},
                right_at(columns).read_only(), roundings,
                out + rows.first * right.columns + columns.first, right.columns);
  });
}

// From a few rows. Skipping zeros pays from about two in five.
bool looks_sparse(const ForeignRows& from) {
  const std::size_t step = divide_up(from.rows, 8);
  std::size_t zeros = 0;
  for (std::size_t row = 0; row < from.rows; row += step) {
    zeros += static_cast<std::size_t>(std::count(from[row], from[row] + from.columns, 0.0F));
  }
  return 5 * zeros >= 2 * divide_up(from.rows, step) * from.columns;
}

ForeignRows slice(const ForeignRows& from, Range rows) {
  return {from[rows.first], rows.count, from.columns, from.stride};
}

// The weighted values that are not zero, column by column, in layers of kSparseDepth rows.
class NonZeros {
 public:
  NonZeros(const ForeignRows& from, const float* weights, ForEach for_each)
      : columns_(from.columns),
        layers_(divide_up(from.rows, kSparseDepth)),
        entries_(std::make_unique_for_overwrite<SparseEntry[]>(from.rows * columns_)),
        starts_(layers_ * (columns_ + 1)) {
    for_each(layers_, [&](std::size_t layer) {
      const Range depth = piece(layer, kSparseDepth, from.rows);
      collect(slice(from, depth), weights + depth.first, layer);
    });
  }

  std::size_t layers() const { return layers_; }

  SparseRows of(std::size_t layer, Range columns) const {
    return {entries_of(layer),
            std::span(starts_).subspan(layer * (columns_ + 1) + columns.first, columns.count + 1)};
  }

 private:
  SparseEntry* entries_of(std::size_t layer) const {
    return entries_.get() + layer * kSparseDepth * columns_;
  }

  void collect(const ForeignRows& from, const float* weights, std::size_t layer) {
    alignas(64) std::array<float, kSparseDepth * kLine> lines;
    SparseEntry* const entries = entries_of(layer);
    std::uint32_t* const ends = &starts_[layer * (columns_ + 1) + 1];
    const std::size_t end = from.rows * kLine;
    std::size_t count = 0;
    for (std::size_t index = 0; index * kLine < from.columns; ++index) {
      const Range columns = piece(index, kLine, from.columns);
      pack_right(from, columns, weights, padded_panels(lines.data(), kSparseDepth, columns.count));
      for (std::size_t i = 0; i < columns.count; ++i) {
#pragma GCC unroll 4
        for (std::size_t offset = 0; offset < end; offset += kLine) {
          const float value = lines[offset + i];
          entries[count] = {static_cast<std::uint32_t>(offset), value};
          count += static_cast<std::size_t>(std::bit_cast<std::uint32_t>(value) << 1U != 0);
        }
        ends[columns.first + i] = static_cast<std::uint32_t>(count);
      }
    }
  }

  std::size_t columns_;
  std::size_t layers_;
  std::unique_ptr<SparseEntry[]> entries_;
  std::vector<std::uint32_t> starts_;
};

void sum_sparse(const ForeignRows& left, const ForeignRows& right, const float* weights,
                std::size_t roundings, float* out, ForEach for_each) {
  const NonZeros nonzeros(left, weights, for_each);
  const std::size_t layers = nonzeros.layers();
  constexpr std::size_t kRows = 256;
  const std::size_t layers_in_float = roundings - kSparseDepth + 1;
  const std::vector<float> ones(kSparseDepth, 1);
  const std::size_t down = divide_up(left.columns, kRows);
  for_each(down * divide_up(right.columns, kSparseColumns), [&](std::size_t index) {
    const Range rows = piece(index % down, kRows, left.columns);
    const Range columns = piece(index / down, kSparseColumns, right.columns);
    const std::size_t size = rows.count * kSparseColumns;
    alignas(64) std::array<float, kSparseDepth * kSparseColumns> block;
    alignas(64) std::array<float, kRows * kSparseColumns> sums;
    std::vector<double> wide(layers > layers_in_float ? size : 0);
    if (columns.count < kSparseColumns) {
      block.fill(0);
      std::fill_n(sums.data(), size, 0.0F);
    }
    for (std::size_t layer = 0; layer < layers; ++layer) {
      pack_right(slice(right, piece(layer, kSparseDepth, left.rows)), columns, ones.data(),
                 padded_panels(block.data(), kSparseDepth, columns.count));
      multiply_sparse(nonzeros.of(layer, rows), block.data(), columns.count, sums.data(),
                      layer % layers_in_float == 0 ? Write::kOverwrite : Write::kAdd);
      if (!wide.empty() && ((layer + 1) % layers_in_float == 0 || layer + 1 == layers)) {
        add_widened(sums.data(), size, 1, wide.data());
      }
    }
    std::ranges::copy(wide, sums.data());
    for (std::size_t row = 0; row < rows.count; ++row) {
      std::copy_n(sums.data() + row * kSparseColumns, columns.count,
                  out + (rows.first + row) * right.columns + columns.first);
    }
  });
}

}  // namespace

void add_squares(const std::optional<ForeignRows>& left, const ForeignRows& right, double* totals,
                 ForEach for_each) {
  const std::size_t step = divide_up(kTaskValues, right.columns + (left ? left->columns : 0));
  for_each(divide_up(right.rows, step), [&](std::size_t index) {
    const Range rows = piece(index, step, right.rows);
    for (std::size_t row = rows.first; row < rows.first + rows.count; ++row) {
      totals[row] += square(right, row) * (left ? square(*left, row) : 1);
    }
  });
}

void sum_rows(const ForeignRows& rows, const double* weights, float* out, ForEach for_each) {
  constexpr std::size_t kColumns = 256;
  const std::vector<float> factors(weights, weights + rows.rows);
  for_each(divide_up(rows.columns, kColumns), [&](std::size_t index) {
    const Range columns = piece(index, kColumns, rows.columns);
    const MatrixView lines = lines_of(rows, {0, rows.rows}, columns);
    std::array<double, kColumns> sums{};
    add_weighted_rows(lines, factors.data(), sums.data());
    for (std::size_t i = lines.columns; i < columns.count; ++i) {
      double sum = 0;
      for (std::size_t row = 0; row < rows.rows; ++row) sum += weights[row] * lines[row][i];
      sums.at(i) = sum;
    }
    std::copy_n(sums.begin(), columns.count, out + columns.first);
  });
}

void sum_outer_products(const ForeignRows& left, const ForeignRows& right, const double* weights,
                        std::size_t roundings, float* out, ForEach for_each) {
  const std::vector<float> factors(weights, weights + left.rows);
  roundings -= kRoundingsAroundSum;
  const bool sparse =
      roundings >= kWidenedRoundings && right.columns >= kSparseColumns / 2 && looks_sparse(left);
  (sparse ? sum_sparse : sum_dense)(left, right, factors.data(), roundings, out, for_each);
}

void convolution_gradients(const ForeignConvolution& convolution, float* out, ForEach for_each) {
  const std::size_t images = convolution.images.rows;
  const std::size_t positions = convolution.corners.size();
  const std::size_t filters = convolution.gradients.columns / positions;
  const std::size_t size = convolution.patch.size() * filters;
  const std::size_t step = divide_up(kTaskValues, size);
  for_each(divide_up(images, step), [&](std::size_t index) {
    const Scratch scratch(positions * whole_lines(filters));
    const Panels<float> by_position = padded_panels(scratch.data(), positions, filters);
    if (filters % kLine != 0) std::fill_n(by_position.last, positions * kLine, 0.0F);
    const Range rows = piece(index, step, images);
    for (std::size_t row = rows.first; row < rows.first + rows.count; ++row) {
      transpose(row_major(convolution.gradients[row], positions), by_position);
      multiply({convolution.images[row], convolution.patch, convolution.corners},
               by_position.read_only(), nullptr, row_major(out + row * size, filters),
               Write::kOverwrite);
    }
  });
}

}  // namespace privet::kernels
