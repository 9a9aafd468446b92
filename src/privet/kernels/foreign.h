// Norms and sums of gradients whose factors lie in another library's arrays. Those have no padding,
// so nothing here touches memory past a row's end, and the caller lends the threads.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <optional>

#include "privet/kernels/product.h"

namespace privet::kernels {

struct ForeignRows {
  const float* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;

  const float* operator[](std::size_t index) const { return data + index * stride; }
};

// Calls the task once for each index below the count, on any threads.
using Task = absl::FunctionRef<void(std::size_t index)>;
using ForEach = absl::FunctionRef<void(std::size_t count, Task task)>;

// Adds to totals[r] a bound on the squared norm of row r of `right`, times that of `left` if there
// is one. The bounds are as those of squared_norm_bounds.
void add_squares(const std::optional<ForeignRows>& left, const ForeignRows& right, double* totals,
                 ForEach for_each);

// Beside those of the sum itself, a term is rounded with its weight, when scaled, and when stored.
inline constexpr std::size_t kRoundingsAroundSum = 3;

// out = the sum of weights[r] x row r, with kWidenedRoundings + kRoundingsAroundSum roundings.
void sum_rows(const ForeignRows& rows, const double* weights, float* out, ForEach for_each);

// out = the sum of weights[r] x the outer product of the two rows r. No term meets more than
// `roundings` roundings, which are kFewestWidenedRoundings + kRoundingsAroundSum or more.
void sum_outer_products(const ForeignRows& left, const ForeignRows& right, const double* weights,
                        std::size_t roundings, float* out, ForEach for_each);

// Each row of `images` is a padded image, with a patch at each of the corners. Each row of
// `gradients` has a value for each filter and corner, filter after filter.
struct ForeignConvolution {
  ForeignRows images;
  ForeignRows gradients;
  Offsets corners;
  Offsets patch;
};

// Writes each image's gradient of the weights: for each value of a patch, one for each filter.
void convolution_gradients(const ForeignConvolution& convolution, float* out, ForEach for_each);

}  // namespace privet::kernels
