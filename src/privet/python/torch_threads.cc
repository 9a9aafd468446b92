#include "privet/python/torch_threads.h"

#include <dlfcn.h>

#include <atomic>
#include <exception>

namespace privet::python {
namespace {

using Parallel = void (*)(void (*work)(void*), void* data, unsigned threads, unsigned flags);

// What `#pragma omp parallel` calls, in the OpenMP library that PyTorch has loaded. Linking to one
// would put a second copy, with threads of its own, into the wheel.
Parallel find_parallel() {
  void* torch = ::dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  return torch == nullptr ? nullptr : reinterpret_cast<Parallel>(::dlsym(torch, "GOMP_parallel"));
}

struct Loop {
  std::size_t count;
  absl::FunctionRef<void(int, std::size_t)> body;
  std::atomic<int> workers = 0;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
};

void take_part(void* data) {
  Loop& loop = *static_cast<Loop*>(data);
  const int worker = loop.workers++;
  try {
    for (std::size_t index = loop.next++; index < loop.count; index = loop.next++) {
      loop.body(worker, index);
    }
  } catch (...) {
    loop.next = loop.count;
    if (!loop.failed.exchange(true)) loop.failure = std::current_exception();
  }
}

}  // namespace

void for_each_on_torch_threads(int threads, std::size_t count,
                               absl::FunctionRef<void(int, std::size_t)> body) {
  static const Parallel parallel = find_parallel();
  Loop loop{.count = count, .body = body, .failure = nullptr};
  if (parallel != nullptr && threads > 1 && count > 1) {
    parallel(take_part, &loop, static_cast<unsigned>(threads), 0);
  } else {
    take_part(&loop);
  }
  if (loop.failure) std::rethrow_exception(loop.failure);
}

}  // namespace privet::python
