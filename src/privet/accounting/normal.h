// The upper tail of the standard normal distribution. Both functions are good to a few units in the
// last place, on either side: a caller that needs a bound pads the result.
#pragma once

namespace privet::accounting {

double normal_tail(double x);
double normal_tail_inverse(double tail);  // Infinite at 0 and at 1.

}  // namespace privet::accounting
