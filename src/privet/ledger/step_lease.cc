#include "privet/ledger/step_lease.h"

#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "privet/ledger/database.h"

namespace privet::ledger {

StepLease::StepLease(std::filesystem::path ledger, const Entry& entry)
    : ledger_(std::move(ledger)),
      number_(entry.number),
      identity_(entry.identity),
      longest_(std::max<std::int64_t>(32, entry.progress.value().steps_paid / 100)),
      process_(::getpid()) {}

void StepLease::take() {
  if (process_ != ::getpid()) throw std::logic_error("steps do not pass to a forked process");
  if (unused_ == 0) {
    const bool fast = Clock::now() - marked_at_ < std::chrono::milliseconds(500);
    length_ = std::clamp<std::int64_t>(fast ? 2 * length_ : length_ / 2, 1, longest_);
    unused_ = mark_up_to(length_);
    marked_at_ = Clock::now();
  }
  if (unused_ == 0) {
    throw BudgetExceeded(
        "all the steps that entry {} paid for are used, by this run or by another that resumed "
        "it. Nothing more was charged, and the weights are those of the last step.",
        number_);
  }
  --unused_;
}

void StepLease::give_back() {
  if (process_ == ::getpid() && unused_ > 0) mark_up_to(-std::exchange(unused_, 0));
}

std::int64_t StepLease::mark_up_to(std::int64_t steps) const {
  Database database(ledger_.string());
  Database::Transaction transaction(database, Database::Transaction::kWrite);
  {
    auto left = database.query(
        "SELECT steps_paid - steps_used FROM progress JOIN entries USING (number) "
        "WHERE identity = ?",
        {identity_});
    if (!left.next()) {
      throw InputError("'{}' is no longer the ledger that paid for this run; put that one back",
                       ledger_.string());
    }
    steps = std::min(steps, left.integer(0));
  }
  database.change("UPDATE progress SET steps_used = steps_used + ? WHERE number = ?",
                  {steps, number_});
  transaction.commit();
  return steps;
}

}  // namespace privet::ledger
