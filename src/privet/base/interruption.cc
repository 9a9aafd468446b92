#include "privet/base/interruption.h"

namespace privet {

void stop_if_asked() {
  if (stop_flag != nullptr && stop_flag->load(std::memory_order_relaxed)) {
    throw Interrupted("Nothing was charged.");
  }
}

}  // namespace privet
