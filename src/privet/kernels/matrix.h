// Layouts of float32 matrices, padded so that vector code needs no special case at a row's end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>

namespace privet::kernels {

// The floats in a cache line, and in the widest vector that the kernels use. Unless a kernel says
// otherwise it may read, but ignores, up to a line past the end of any array of floats.
inline constexpr std::size_t kLine = 16;

constexpr std::size_t whole_lines(std::size_t floats) {
  return (floats + kLine - 1) / kLine * kLine;
}

// An odd number of lines, so that a column spreads over all of a cache's sets.
constexpr std::size_t stride_for(std::size_t columns) { return whole_lines(columns) | kLine; }

enum class Write : std::uint8_t { kOverwrite, kAdd };

// Rows of a Matrix. A kernel may overwrite each up to the end of its last line.
struct MatrixView {
  float* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;

  float* operator[](std::size_t index) const { return data + index * stride; }
  std::span<float> row(std::size_t index) const { return {(*this)[index], columns}; }
  MatrixView slice(std::size_t first, std::size_t count) const {
    return {(*this)[first], count, columns, stride};
  }
};

// Starts as zeros. Rows of a large one that are never used take no memory.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns);

  const MatrixView& view() const { return view_; }
  float* data() const { return view_.data; }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  std::unique_ptr<void, Free> storage_;
  MatrixView view_;
};

// A matrix cut into panels of kLine columns and a narrower last one, each stored row by row.
template <typename T>
struct Panels {
  T* data = nullptr;
  T* last = nullptr;
  std::size_t columns = 0;
  std::size_t panel_stride = 0;
  std::size_t row_stride = 0;
  std::size_t last_row_stride = 0;
  bool padded = false;  // Whether the last panel's rows may be overwritten to a whole line.

  std::size_t whole_columns() const { return columns / kLine * kLine; }
  std::size_t stride_at(std::size_t column) const {
    return column < whole_columns() ? row_stride : last_row_stride;
  }
  T* at(std::size_t row, std::size_t column) const {
    T* const panel = column < whole_columns() ? data + column / kLine * panel_stride : last;
    return panel + row * stride_at(column) + column % kLine;
  }
  Panels from_row(std::size_t row) const {
    Panels rest = *this;
    rest.data += row * row_stride;
    rest.last += row * last_row_stride;
    return rest;
  }
  Panels<const T> read_only() const {
    return {data, last, columns, panel_stride, row_stride, last_row_stride, padded};
  }
};

// Panel after panel with no gaps: the order in which a product reads its right side, and writes its
// result. Weights are kept so, which spares every step from packing them.
template <typename T>
Panels<T> tight_panels(T* data, std::size_t rows, std::size_t columns) {
  return {data,           data + columns / kLine * kLine * rows, columns, kLine * rows, kLine,
          columns % kLine};
}

// The same with a last panel of full width, in rows x whole_lines(columns) floats.
inline Panels<float> padded_panels(float* data, std::size_t rows, std::size_t columns) {
  return {data, data + columns / kLine * kLine * rows, columns, kLine * rows, kLine, kLine, true};
}

template <typename T>
Panels<T> row_major(T* data, std::size_t columns) {
  return {data, data + columns / kLine * kLine, columns, kLine, columns, columns};
}

inline Panels<float> row_major(const MatrixView& matrix) {
  Panels<float> panels = row_major(matrix.data, matrix.columns);
  panels.row_stride = panels.last_row_stride = matrix.stride;
  panels.padded = true;
  return panels;
}

// Element (i, j) of `from`, for i < to.columns, becomes element (j, i) of `to`. The panels of
// `to` are padded.
void transpose(const Panels<const float>& from, const Panels<float>& to);

}  // namespace privet::kernels
