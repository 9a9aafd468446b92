#include "privet/random/keyed_gaussian.h"

#include <openssl/crypto.h>

#include <utility>

#include "privet/random/exact_point.h"
#include "privet/random/gaussian.h"

namespace privet::random {

KeyedGaussian::KeyedGaussian(const Rational& sigma, BitSource bits)
    : sigma_(checked_scale(sigma)), bits_(std::move(bits)) {
  bits_.fill(points_.key);
  points_.rounding = {to_double(sigma), safe_distance_for(to_double(sigma))};
}

KeyedGaussian::~KeyedGaussian() { OPENSSL_cleanse(&points_.key, sizeof points_.key); }

double KeyedGaussian::finish(const Point& point) {
  const std::optional<Int128> value = settle_exactly(bits_, point, sigma_);
  return static_cast<double>(value ? *value : RoundedGaussian(sigma_)(bits_));
}

}  // namespace privet::random
