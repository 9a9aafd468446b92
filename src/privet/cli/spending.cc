#include "privet/cli/spending.h"

namespace privet::cli {

Flags dataset_flags() {
  return {{Flag::kArgument, "dataset", "", "The dataset file (TOML)"},
          {Flag::kValue, "ledger", "FILE", "The ledger, in place of the dataset file's"}};
}

Flags spending_flags() {
  return {
      {Flag::kValue, "name", "NAME", "Repeating the request under this name is free"},
      {Flag::kValue, "note", "TEXT", "Why it was asked, for the ledger"},
      {Flag::kSwitch, "dry-run", "", "Show the plan and its noise; read no data, spend nothing"},
      {Flag::kSwitch, "resume", "", "Finish the same command that was cut off, at no further cost"},
      {Flag::kValue, "insecure-seed", "N", "Repeatable noise, on a non-private ledger only"}};
}

}  // namespace privet::cli
