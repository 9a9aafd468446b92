// What an audit could have found, where no control shows it.
#pragma once

#include <cstdint>

#include "privet/base/decimal.h"

namespace privet::audit {

// Whether the best attack on so many canaries would be expected to refute a mechanism that claims
// `budget` and has a quarter of the noise for it: Gaussian noise if there is a delta, and Laplace
// noise if not. The epsilon is finite and above 0.
bool would_catch_quartered_noise(std::int64_t canaries, const Budget& budget);

}  // namespace privet::audit
