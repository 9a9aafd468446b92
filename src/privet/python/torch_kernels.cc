// The CPU's kernels for privet.torch.gradients, on NumPy views of tensors and PyTorch's threads.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <stdexcept>

#include "privet/kernels/foreign.h"
#include "privet/python/bindings.h"
#include "privet/python/torch_threads.h"

namespace privet::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

template <typename T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using RowArray = nb::ndarray<const float, nb::ndim<2>, nb::device::cpu>;

void require(bool sound) {
  if (!sound) throw std::logic_error("the arrays of a gradient kernel do not fit together");
}

kernels::ForeignRows rows_of(const RowArray& array, std::size_t count) {
  require(array.size() > 0 && array.shape(0) == count && array.stride(0) >= 0 &&
          (array.stride(1) == 1 || array.shape(1) == 1));
  return {array.data(), count, array.shape(1), static_cast<std::size_t>(array.stride(0))};
}

auto on(int threads) {
  return [threads](std::size_t count, kernels::Task task) {
    for_each_on_torch_threads(threads, count, [task](int, std::size_t index) { task(index); });
  };
}

void add_squares(const Vector<double>& totals, const std::optional<RowArray>& left,
                 const RowArray& right, int threads) {
  const std::size_t count = totals.size();
  kernels::add_squares(left ? std::optional(rows_of(*left, count)) : std::nullopt,
                       rows_of(right, count), totals.data(), on(threads));
}

void weighted_sum(const Vector<float>& out, const std::optional<RowArray>& left,
                  const RowArray& right, const Vector<const double>& weights, std::size_t roundings,
                  int threads) {
  const std::size_t count = weights.size();
  const std::size_t fewest = left ? kernels::kFewestWidenedRoundings : kernels::kWidenedRoundings;
  require(out.size() == (left ? left->shape(1) : 1) * right.shape(1) &&
          roundings >= fewest + kernels::kRoundingsAroundSum);
  if (left) {
    kernels::sum_outer_products(rows_of(*left, count), rows_of(right, count), weights.data(),
                                roundings, out.data(), on(threads));
  } else {
    kernels::sum_rows(rows_of(right, count), weights.data(), out.data(), on(threads));
  }
}

void convolution_gradients(const Vector<float>& out, const RowArray& images,
                           const RowArray& gradients, const Vector<const std::size_t>& corners,
                           const Vector<const std::size_t>& patch, int threads) {
  const std::size_t count = images.shape(0);
  const kernels::ForeignConvolution convolution{rows_of(images, count),
                                                rows_of(gradients, count),
                                                {corners.data(), corners.size()},
                                                {patch.data(), patch.size()}};
  require(corners.size() > 0 && patch.size() > 0 &&
          out.size() * corners.size() == gradients.size() * patch.size() &&
          std::ranges::max(convolution.corners) + std::ranges::max(convolution.patch) <
              images.shape(1));
  kernels::convolution_gradients(convolution, out.data(), on(threads));
}

}  // namespace

void bind_torch_kernels(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  module.def("add_squares", add_squares, "totals"_a.noconvert(), "left"_a.none(), "right"_a,
             "threads"_a, unlocked);
  module.def("weighted_sum", weighted_sum, "out"_a.noconvert(), "left"_a.none(), "right"_a,
             "weights"_a, "roundings"_a, "threads"_a, unlocked);
  module.def("convolution_gradients", convolution_gradients, "out"_a.noconvert(), "images"_a,
             "gradients"_a, "corners"_a, "patch"_a, "threads"_a, unlocked);
}

}  // namespace privet::python
