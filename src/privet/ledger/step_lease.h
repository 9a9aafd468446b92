// Training steps marked as used ahead of time, for a run whose weights may leave at any moment.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>

#include "privet/ledger/entry.h"

namespace privet::ledger {

// A write to the ledger waits for the disk, so a fast run marks about a second's worth of steps at
// once. A process that is killed loses those that it had not taken: no more than it had taken, and
// no more than 32 or a hundredth of the run.
//
// Claim: all processes together take at most the steps that an entry paid for.
// Why: a step is taken only out of those that this object marked, the ledger marks no more than
// were paid for, and a step that is given back is first struck from this object's count.
class StepLease {
 public:
  // The entry has a saved plan. The file is open only during a call, so none is across a fork.
  StepLease(std::filesystem::path ledger, const Entry& entry);
  StepLease(const StepLease&) = delete;
  StepLease& operator=(const StepLease&) = delete;
  ~StepLease() = default;

  void take();       // One step. Throws BudgetExceeded if the entry has none left.
  void give_back();  // The steps marked and not taken. A forked copy has none.

 private:
  using Clock = std::chrono::steady_clock;

  std::int64_t mark_up_to(std::int64_t steps) const;  // Or unmarks; gives the number marked.

  std::filesystem::path ledger_;
  std::int64_t number_;
  std::string identity_;
  std::int64_t longest_;
  int process_;
  std::int64_t length_ = 1;
  std::int64_t unused_ = 0;
  Clock::time_point marked_at_;
};

}  // namespace privet::ledger
