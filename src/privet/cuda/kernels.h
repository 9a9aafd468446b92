// Starts the two kernels. cudaGetLastError says whether that worked.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "privet/cuda/threads.h"

namespace privet::cuda {

void start_draws(unsigned blocks, cudaStream_t stream, const random::KeyedPoints& points,
                 const random::Ziggurat* ziggurat, const Sums& sums, const OpenList& open);

void start_patches(unsigned blocks, cudaStream_t stream, const Sums& sums, const OpenDraw* draws,
                   std::uint64_t count);

}  // namespace privet::cuda
