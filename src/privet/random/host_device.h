// Marks a function that is compiled both for the processor and, by nvcc, for a GPU.
#pragma once

#ifdef __CUDACC__
#define PRIVET_HOST_DEVICE __host__ __device__
#else
#define PRIVET_HOST_DEVICE
#endif
