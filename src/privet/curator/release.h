// Releasing statistics.
#pragma once

#include "privet/base/threads.h"
#include "privet/curator/spend.h"
#include "privet/stats/request.h"

namespace privet::curator {

// The job that `spend` runs. It may be spent any number of times, one after another: it is
// calibrated once, and each time reads and draws afresh. The dataset must outlast it.
Job release_job(const data::Dataset& dataset, const stats::Request& request,
                const Spending& spending, int threads = available_cores());

// The stored answer, before any post-processing: see stats::PostProcessing::apply.
Json release(const data::Dataset& dataset, const stats::Request& request, const Spending& spending);

}  // namespace privet::curator
