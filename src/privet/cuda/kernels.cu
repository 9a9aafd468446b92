#include "privet/cuda/kernels.h"

namespace privet::cuda {
namespace {

__global__ void __launch_bounds__(kThreads)
    draw_kernel(random::KeyedPoints points, const random::Ziggurat* __restrict__ ziggurat,
                Sums sums, OpenList open) {
  draw_thread(points, *ziggurat, sums, open, blockIdx.x, threadIdx.x);
}

__global__ void patch_kernel(Sums sums, const OpenDraw* draws, std::uint64_t count) {
  patch_thread(sums, draws, count, blockIdx.x, threadIdx.x);
}

}  // namespace

void start_draws(unsigned blocks, cudaStream_t stream, const random::KeyedPoints& points,
                 const random::Ziggurat* ziggurat, const Sums& sums, const OpenList& open) {
  draw_kernel<<<blocks, kThreads, 0, stream>>>(points, ziggurat, sums, open);
}

void start_patches(unsigned blocks, cudaStream_t stream, const Sums& sums, const OpenDraw* draws,
                   std::uint64_t count) {
  patch_kernel<<<blocks, kThreads, 0, stream>>>(sums, draws, count);
}

}  // namespace privet::cuda
