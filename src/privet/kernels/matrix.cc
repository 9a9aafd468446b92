#include "privet/kernels/matrix.h"

#include <algorithm>
#include <new>

namespace privet::kernels {
namespace {

// With sizes that are known, the compiler does this in vectors.
inline void transpose_block(const float* __restrict from, std::size_t stride, std::size_t height,
                            std::size_t width, float* __restrict to) {
  for (std::size_t j = 0; j < width; ++j) {
    for (std::size_t i = 0; i < height; ++i) to[j * kLine + i] = from[i * stride + j];
  }
}

}  // namespace

Matrix::Matrix(std::size_t rows, std::size_t columns)
    : view_{nullptr, rows, columns, stride_for(columns)} {
  const std::size_t bytes = (rows * view_.stride + kLine) * sizeof(float);
  std::size_t space = bytes + kLine * sizeof(float);
  storage_.reset(std::calloc(space, 1));  // Fresh pages are zero already, and stay untouched.
  void* start = storage_.get();
  if (start == nullptr) throw std::bad_alloc();
  view_.data = static_cast<float*>(std::align(kLine * sizeof(float), bytes, start, space));
}

void transpose(const Panels<const float>& from, const Panels<float>& to) {
  for (std::size_t column = 0; column < from.columns; column += kLine) {
    const std::size_t width = std::min(kLine, from.columns - column);
    for (std::size_t row = 0; row < to.columns; row += kLine) {
      const std::size_t height = std::min(kLine, to.columns - row);
      const float* const source = from.at(row, column);
      float* const target = to.at(column, row);
      if (width == kLine && height == kLine) {
        transpose_block(source, from.row_stride, kLine, kLine, target);
      } else {
        transpose_block(source, from.stride_at(column), height, width, target);
      }
    }
  }
}

}  // namespace privet::kernels
