// The flags of `release` and the printing of its answers, which other commands share.
#pragma once

#include "privet/cli/command.h"
#include "privet/data/dataset.h"

namespace privet::cli {

Flags release_flags();          // STATISTIC, COLUMN, and all that stats::Request reads but --plan.
Flags post_processing_flags();  // --nonnegative and --suppress-below.
Flags release_output_flags();   // --out and --plot.

bool is_release(const Json& answer);

// Prints the stored answer of a release, and writes its files, after the post-processing of
// `options`.
void print_release(const Options& options, Caller& caller, const data::Dataset& dataset,
                   Json answer);

}  // namespace privet::cli
