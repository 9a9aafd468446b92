// The public account of a run: its answer, which the model carries too.
#pragma once

#include "privet/train/decisions.h"
#include "privet/train/external_plan.h"
#include "privet/train/plan.h"

namespace privet::train {

// Of the decisions it shows the recipe and the bought bounds alone.
Json statement_of(const Plan& plan, const ledger::Stages& stages, const Decisions& decisions);

// The same, less what only the caller knows: the columns and the optimiser.
Json statement_of(const ExternalPlan& plan, const ledger::Stage& stage);

// The same keys before any charge, with null for what waits for a bought value, and "risk": what
// the best attacker could do.
Json preview_of(const Plan& plan, const Costing& costing);

}  // namespace privet::train
