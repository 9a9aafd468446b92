// Keeps `fork` from copying SQLite in the middle of another thread's work.
#pragma once

namespace privet::ledger {

// While one lives, a fork in any other thread waits. SQLite notes in memory which locks the process
// holds, so a child born meanwhile would wait for a thread that it does not have. It must end on
// the thread that made it.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay& /*other*/) : ForkDelay() {}
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

}  // namespace privet::ledger
