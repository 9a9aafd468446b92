#include "privet/ledger/fork_delay.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace privet::ledger {
namespace {

std::mutex entrance;  // A fork holds it, so that new work cannot keep it waiting for ever.
std::atomic<int> threads_at_work = 0;
thread_local int delays = 0;

void before_fork() {
  entrance.lock();
  while (threads_at_work > (delays > 0 ? 1 : 0)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void after_fork() { entrance.unlock(); }

[[maybe_unused]] const int kRegistered = ::pthread_atfork(before_fork, after_fork, after_fork);

}  // namespace

ForkDelay::ForkDelay() {
  if (delays++ > 0) return;
  const std::scoped_lock lock(entrance);
  ++threads_at_work;
}

ForkDelay::~ForkDelay() {
  if (--delays == 0) --threads_at_work;
}

}  // namespace privet::ledger
