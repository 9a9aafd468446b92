// Stopping long work from another thread, as Python does on Ctrl-C.
#pragma once

#include <atomic>

#include "privet/base/errors.h"

namespace privet {

class Interrupted : public Error {
 public:
  using Error::Error;
};

// The flag that this thread's work obeys, if any. The workers of a pool obey that of its maker.
inline thread_local const std::atomic<bool>* stop_flag = nullptr;

// Throws Interrupted once the flag is set. Training steps never call it: they stop at a checkpoint.
void stop_if_asked();

}  // namespace privet
