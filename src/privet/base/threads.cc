#include "privet/base/threads.h"

#include <hwy/cache_control.h>
#include <mpfr.h>
#include <sched.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "privet/base/interruption.h"

namespace privet {
namespace {

// Waits until `word` no longer holds `old`, and gives its new value. Yielding between bursts of
// spinning lets a team-mate that shares this core finish its work.
std::uint32_t await_change(const std::atomic<std::uint32_t>& word, std::uint32_t old) {
  constexpr int kBursts = 64;
  constexpr int kSpins = 128;
  for (int burst = 0; burst < kBursts; ++burst) {
    for (int spin = 0; spin < kSpins; ++spin) {
      if (const auto now = word.load(std::memory_order_acquire); now != old) return now;
      hwy::Pause();
    }
    std::this_thread::yield();
  }
  word.wait(old);
  return word.load();
}

}  // namespace

int available_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return std::min(CPU_COUNT(&allowed), kMaxThreads);
}

ThreadPool::ThreadPool(int threads) {
  workers_.reserve(static_cast<std::size_t>(std::max(threads, 1)));
  for (int worker = 1; worker < threads; ++worker) {
    try {
      workers_.emplace_back([this, worker, flag = stop_flag] {
        stop_flag = flag;
        serve(worker);
        mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);  // MPFR keeps constants for each thread.
      });
    } catch (const std::system_error&) {
      break;  // A container or a cluster limits threads. A paid run goes on with those that it has.
    }
  }
}

ThreadPool::~ThreadPool() {
  body_ = nullptr;
  round_.fetch_add(1);
  round_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::serve(int worker) {
  for (std::uint32_t seen = 0;;) {
    seen = await_change(round_, seen);
    if (body_ == nullptr) return;
    call(worker);
    if (running_.fetch_sub(1) == 1) running_.notify_one();
  }
}

void ThreadPool::call(int worker) noexcept {
  try {
    (*body_)(worker);
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

void ThreadPool::run(absl::FunctionRef<void(int)> body) {
  body_ = &body;
  running_.store(static_cast<std::uint32_t>(workers_.size()));
  round_.fetch_add(1);
  round_.notify_all();
  call(0);
  for (std::uint32_t left = running_.load(); left != 0;) left = await_change(running_, left);
  body_ = nullptr;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::for_each(std::size_t count, absl::FunctionRef<void(int, std::size_t)> body) {
  if (count <= 1) {
    if (count == 1) body(0, 0);
    return;
  }
  std::atomic<std::size_t> next{0};
  run([&](int worker) {
    try {
      for (std::size_t index = next++; index < count; index = next++) body(worker, index);
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace privet
