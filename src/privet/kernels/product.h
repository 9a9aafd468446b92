// Matrix products, all from one register-tiled kernel.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "privet/kernels/matrix.h"

namespace privet::kernels {

constexpr std::size_t divide_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

using Offsets = std::span<const std::size_t>;

std::vector<std::size_t> strided_offsets(std::size_t count, std::size_t stride);

// A product's left side: element (i, k) is data[rows[i] + depth[k]]. The same values can so be read
// as a matrix, its transpose or the patches of an image, without a copy.
struct Left {
  const float* data = nullptr;
  Offsets rows;
  Offsets depth;
};

inline constexpr std::size_t kMaxDepth = 1024;  // A deeper product is cut into blocks.

// out = left x right, with `bias`, unless it is null, added to each row. The depth is at least 1.
//
// Claim: a row of the result depends on that row of `left` alone, bit for bit, wherever it stands.
// Why: an element is one lane of one accumulator, which takes its terms in the order of depth
// whatever the tile's shape, and where the depth is cut depends only on its size.
void multiply(const Left& left, const Panels<const float>& right, const float* bias,
              const Panels<float>& out, Write mode);

// out = left x right, where no term meets more than `roundings` roundings. Returns false, and does
// nothing, if the depth is too great for that in float32.
bool multiply_within(const Left& left, const Panels<const float>& right, const Panels<float>& out,
                     std::size_t roundings);

// No term of a sum that a kernel widens to double goes through more float32 roundings than this.
inline constexpr std::size_t kWidenedRoundings = 69;

inline constexpr std::size_t kFewestWidenedRoundings = 6;

// out = left x right for sums over examples, whose error must not grow with the depth. Where terms
// cancel, it can be held to fewer roundings, at some cost in speed.
void multiply_widened(const Left& left, const Panels<const float>& right, const Panels<double>& out,
                      std::size_t roundings = kWidenedRoundings);

// The rows of the result that the kernel works on at once.
inline constexpr std::size_t kTileRows = 6;

// Collects a matrix's rows so that its transpose is a left side that the kernel reads in sequence.
class TransposedRows {
 public:
  TransposedRows(std::size_t max_rows, std::size_t columns);

  // It spoils later rows. A row whose factor is 0 becomes zeros; the others are copied unscaled.
  void put(std::size_t first_row, const MatrixView& rows, const float* factors);

  Left left(std::size_t rows) const {
    return {groups_.data(), columns_, Offsets(rows_).first(rows)};
  }

 private:
  Matrix groups_;
  std::vector<std::size_t> columns_;
  std::vector<std::size_t> rows_;
};

// Runs that many independent vector multiply-adds, rounded down to whole rounds, and returns the
// floating-point operations done. Their rate is the peak that a product could reach.
double spin_multiply_adds(std::size_t count);

}  // namespace privet::kernels
