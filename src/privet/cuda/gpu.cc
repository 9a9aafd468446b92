#include "privet/base/errors.h"
#include "privet/cuda/device.h"

#ifdef PRIVET_CUDA
#include "privet/cuda/kernels.h"

namespace privet::cuda {
namespace {

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Forgets it, or a later launch would seem to have failed.
  throw Error("the noise kernel failed: {}", cudaGetErrorString(status));
}

// This copy of the CUDA runtime shares the device's primary context with PyTorch's copy, so
// PyTorch's pointers and streams are valid here.
class Gpu : public Device {
 public:
  explicit Gpu(int index) : index_(index) {}

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    void* memory = nullptr;
    require(cudaSetDevice(index_));
    require(cudaMalloc(&memory, bytes));
    return {memory, cudaFree};
  }

  void copy(Stream stream, void* to, const void* from, std::size_t bytes) override {
    run(stream, [&](cudaStream_t queue) {
      require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue));
    });
  }

  void draw(Stream stream, unsigned blocks, const random::KeyedPoints& points,
            const random::Ziggurat* ziggurat, const Sums& sums, const OpenList& open) override {
    run(stream,
        [&](cudaStream_t queue) { start_draws(blocks, queue, points, ziggurat, sums, open); });
  }

  void patch(Stream stream, unsigned blocks, const Sums& sums, const OpenDraw* draws,
             std::uint64_t count) override {
    run(stream, [&](cudaStream_t queue) { start_patches(blocks, queue, sums, draws, count); });
  }

 private:
  template <typename Start>
  void run(Stream stream, const Start& start) const {
    auto* const queue = static_cast<cudaStream_t>(stream);
    require(cudaSetDevice(index_));
    start(queue);
    require(cudaGetLastError());
    require(cudaStreamSynchronize(queue));
  }

  int index_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int index) {
  if (const cudaError_t status = cudaSetDevice(index); status != cudaSuccess) {
    cudaGetLastError();
    throw InputError(
        "the noise kernel, built with CUDA {}, cannot use GPU {}: {}. Use device_noise=\"cpu\".",
        CUDART_VERSION / 1000, index, cudaGetErrorString(status));
  }
  return std::make_unique<Gpu>(index);
}

}  // namespace privet::cuda
#else
std::unique_ptr<privet::cuda::Device> privet::cuda::open_gpu(int) {
  throw InputError(
      "this privet was built without its noise kernel. Use device_noise=\"cpu\", or install it "
      "from source with nvcc 12 or later on the PATH.");
}
#endif
