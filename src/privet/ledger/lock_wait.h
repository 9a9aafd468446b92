// Waiting for a ledger that another process has locked.
#pragma once

namespace privet::ledger {

// Says whether to stop, on a thread that has no other to set its `stop_flag`.
inline thread_local bool (*stop_poll)() = nullptr;

// SQLite's busy handler. It gives up after two minutes. If the thread is asked to stop, it does so
// after a second, which still lets an answer or a checkpoint be stored behind a short transaction.
int wait_for_lock(void* unused, int tries);

}  // namespace privet::ledger
