#include "privet/ledger/lock_wait.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "privet/base/interruption.h"

namespace privet::ledger {

int wait_for_lock(void* /*unused*/, int tries) {
  using namespace std::chrono_literals;
  thread_local std::chrono::steady_clock::time_point start;
  const auto now = std::chrono::steady_clock::now();
  if (tries == 0) start = now;
  if (now - start > 2min) return 0;
  if (now - start > 1s && (stop_flag != nullptr ? stop_flag->load() : stop_poll && stop_poll())) {
    return 0;
  }
  std::this_thread::sleep_for(std::min(tries + 1, 50) * 1ms);
  return 1;
}

}  // namespace privet::ledger
