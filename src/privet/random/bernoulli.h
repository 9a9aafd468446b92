// Coins whose bias is met exactly.
#pragma once

#include <cstdint>

#include "privet/base/rational.h"
#include "privet/random/bit_source.h"

namespace privet::random {

// True with probability p. A p of 0 or less is never true, and one of 1 or more always.
bool bernoulli(BitSource& bits, double p);

// True with probability exp(-x), for x >= 0.
bool bernoulli_exp(BitSource& bits, const Rational& x);

// Whether the uniform number on (0, 1) that begins with `word` is below factor * exp(-x), for a
// positive factor and x >= 0. Further digits, if needed, come from `bits`.
bool is_below_exp(BitSource& bits, std::uint64_t word, const Rational& factor, const Rational& x);

}  // namespace privet::random
