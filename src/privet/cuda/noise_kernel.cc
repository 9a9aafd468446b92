#include "privet/cuda/noise_kernel.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "privet/base/errors.h"

namespace privet::cuda {
namespace {

// Several hundred of these fall outside a core, and the last block is part full.
constexpr std::size_t kTrialSize = 64 * kValuesPerBlock + kThreads + 1;

template <typename Value>
std::shared_ptr<Value> upload(Device& device, const std::vector<Value>& values) {
  const std::size_t bytes = std::span(values).size_bytes();
  auto memory = std::static_pointer_cast<Value>(device.allocate(bytes));
  device.copy(nullptr, memory.get(), values.data(), bytes);
  return memory;
}

// The bytes of a mean, at a sigma as in training, and then of a total, at a sigma so large that
// several hundred draws are left to the host.
std::vector<std::byte> trial(Device& device, Launcher& launcher, std::uint64_t seed) {
  random::BitSource bits = random::BitSource::insecure(seed);
  std::vector<float> latest(kTrialSize);
  std::vector<double> earlier(kTrialSize);
  // Quarters of a step, so that ties are among them.
  for (float& value : latest) value = static_cast<float>(bits.below(1 << 24)) * 0x1p-24F - 0.5F;
  for (double& value : earlier) value = static_cast<double>(bits.below(1 << 26)) - 0x1p25;
  const auto latest_there = upload(device, latest);
  const auto earlier_there = upload(device, earlier);
  std::vector<std::byte> output(kTrialSize * (sizeof(double) + sizeof(float)));
  const auto output_there = upload(device, output);

  Sums sums{kTrialSize, latest_there.get(), earlier_there.get(), 0x1p22, 0x1p-22 / 3};
  sums.mean = reinterpret_cast<float*>(output_there.get() + kTrialSize * sizeof(double));
  launcher.run(nullptr, {Rational(0x1p25) / 3, bits.split()}, sums);
  sums.mean = nullptr;
  sums.total = reinterpret_cast<double*>(output_there.get());
  launcher.run(nullptr, {Rational(0x1p40) / 3, bits.split()}, sums);
  device.copy(nullptr, output.data(), output_there.get(), output.size());
  return output;
}

}  // namespace

NoiseKernel::NoiseKernel(std::unique_ptr<Device> device)
    : device_(std::move(device)), launcher_(*device_) {
  const std::uint64_t seed = random::BitSource::secure().word();
  Host host;
  Launcher reference(host);
  if (trial(*device_, launcher_, seed) != trial(host, reference, seed)) {
    throw Error(
        "the noise kernel gives other results on this device than on the host, so it will not be "
        "used. Use device_noise=\"cpu\".");
  }
}

void NoiseKernel::release(Stream stream, mechanisms::StepNoise noise, const Sums& sums) {
  launcher_.run(stream, std::move(noise).keyed(sums.size), sums);
}

}  // namespace privet::cuda
