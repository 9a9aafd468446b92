// Loops on PyTorch's own threads. Those spin for a while after each operation, so a second pool
// would have to fight them for the cores.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>

namespace privet::python {

// As ThreadPool::for_each, with workers in [0, threads). Where PyTorch does not use GNU OpenMP, the
// caller does all the work.
void for_each_on_torch_threads(int threads, std::size_t count,
                               absl::FunctionRef<void(int worker, std::size_t index)> body);

}  // namespace privet::python
