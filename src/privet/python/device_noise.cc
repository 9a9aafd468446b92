// What privet.torch needs to add noise on a device. Addresses are those of tensors that the caller
// has made and keeps alive.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

#include "privet/cuda/noise_kernel.h"
#include "privet/python/bindings.h"

namespace privet::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using mechanisms::StepNoise;

using Integers = nb::ndarray<std::int32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// The noise is moved out while the GIL is held, so two threads cannot both use it.
void fill(StepNoise& self, const Integers& out) {
  StepNoise noise = std::move(self);
  const nb::gil_scoped_release unlocked;
  std::move(noise).fill({out.data(), out.size()});
}

void open_kernel(cuda::NoiseKernel* self, std::optional<int> gpu) {
  new (self) cuda::NoiseKernel(gpu ? cuda::open_gpu(*gpu) : std::make_unique<cuda::Host>());
}

void release_on_device(cuda::NoiseKernel& self, StepNoise& step, std::uintptr_t stream,
                       std::uint64_t size, std::uintptr_t latest, std::uintptr_t earlier,
                       double steps_per_one, double mean_per_step, std::uintptr_t mean,
                       std::uintptr_t total) {
  StepNoise noise = std::move(step);
  const nb::gil_scoped_release unlocked;
  self.release(
      std::bit_cast<cuda::Stream>(stream), std::move(noise),
      {size, std::bit_cast<const float*>(latest), std::bit_cast<const double*>(earlier),
       steps_per_one, mean_per_step, std::bit_cast<float*>(mean), std::bit_cast<double*>(total)});
}

}  // namespace

void bind_device_noise(nb::module_& module) {
  nb::class_<StepNoise>(module, "StepNoise", "The noise of one step. It can be used once.")
      .def("fill", &fill, "out"_a.noconvert(), "Draws it on the CPU, in grid steps.");

  nb::class_<cuda::NoiseKernel>(module, "NoiseKernel")
      .def("__init__", &open_kernel, "gpu"_a.none(),
           "Checks the kernel on that GPU. With None, its code runs on the host.")
      .def("release", &release_on_device, "noise"_a, nb::kw_only(), "stream"_a, "size"_a,
           "latest"_a, "earlier"_a, "steps_per_one"_a, "mean_per_step"_a, "mean"_a, "total"_a,
           "Writes the noisy mean, or the noisy total. An address of 0 stands for no array.");
}

}  // namespace privet::python
