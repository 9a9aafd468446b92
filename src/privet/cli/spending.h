// What the commands that work on a dataset share.
#pragma once

#include "privet/cli/command.h"
#include "privet/data/dataset.h"

namespace privet::cli {

Flags dataset_flags();   // DATASET and --ledger.
Flags spending_flags();  // --name, --note, --dry-run, --resume and --insecure-seed.

}  // namespace privet::cli
