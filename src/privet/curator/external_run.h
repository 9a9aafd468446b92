// The ledger's side of a run whose gradients are computed elsewhere.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "privet/curator/spend.h"
#include "privet/ledger/step_lease.h"
#include "privet/mechanisms/dp_sgd.h"
#include "privet/train/external_plan.h"

namespace privet::curator {

// The entry's answer is its statement, which follows from the plan alone. It is stored with the
// charge, so a run that stops early is on record like any other, and can still be resumed.
class ExternalRun {
 public:
  // Plans, and throws whatever the charge would throw now. It charges nothing. With "resume" set to
  // "auto", a name that has no entry yet starts one.
  ExternalRun(const data::Dataset& dataset, const Options& options);

  Json statement() const;  // With "entry" once there is one.
  const std::optional<ledger::Entry>& entry() const { return entry_; }
  std::int64_t steps_used_before() const { return steps_used_before_; }  // By earlier processes.

  // Begins a step of the mechanism once the ledger has marked it. The first call pays.
  void begin_step(mechanisms::DpSgd& mechanism);

  // Unmarks the steps that were marked ahead, so that a resume can have them. The run may go on.
  void settle();

 private:
  Job job() const;
  void take_up(const ledger::Entry& entry);
  void pay(mechanisms::DpSgd& mechanism);

  train::ExternalPlan plan_;
  Spending spending_;
  ledger::Stage stage_;
  bool is_private_;
  std::optional<ledger::Entry> entry_;
  std::int64_t steps_used_before_ = 0;
  std::optional<ledger::StepLease> lease_;
};

}  // namespace privet::curator
