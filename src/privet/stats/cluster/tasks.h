// What executors do after `pack`. They hold no receipt, so none of it can draw noise, and a task
// that runs twice costs nothing: only one of its results goes on.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <string_view>

#include "privet/stats/cluster/brief.h"

namespace privet::stats::cluster {

// Gives one message after another, and then nothing. Each lasts until the next call.
using Messages = absl::FunctionRef<std::optional<std::string_view>()>;

// Both give a subtotal, and throw InputError if it is larger than the pass allows.

// Caps and adds up all parcels of some buckets. The rows kept are chosen with a key from the
// executor's operating system.
std::string tally(const Brief& brief, const Pass& pass, Messages parcels);

std::string merge(const Brief& brief, const Pass& pass, Messages subtotals);

}  // namespace privet::stats::cluster
