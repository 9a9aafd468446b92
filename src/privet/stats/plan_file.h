// A plan file: a list of [[release]] tables, whose keys are the names of flags.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <string>

#include "privet/base/options.h"

namespace privet::stats {

inline constexpr std::size_t kMaxReleases = 1000;

// Hands over the settings of each release, as if they had been typed as flags. An InputError, also
// one from `take`, names the file and the release.
// The file is that of "plan", unless "plan-json" holds the list of releases itself.
void read_plan_file(const Options& options, absl::FunctionRef<void(const Options&)> take);

}  // namespace privet::stats
