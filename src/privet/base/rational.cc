#include "privet/base/rational.h"

#include <mpfr.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <string>

namespace privet {
namespace {

constexpr int kMaxExponent = 400;
constexpr std::size_t kMaxLength = 1000;

// Removes a leading sign and tells whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

std::optional<Rational> parse_scientific(std::string_view text) {
  const bool negative = take_sign(text);
  int exponent = 0;
  if (const auto mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    std::string_view power = text.substr(mark + 1);
    const bool shrinks = take_sign(power);
    const auto read = std::from_chars(power.data(), power.data() + power.size(), exponent);
    if (!is_digits(power) || read.ec != std::errc{} || exponent > kMaxExponent) return std::nullopt;
    if (shrinks) exponent = -exponent;
    text = text.substr(0, mark);
  }
  std::string digits(text);
  if (const auto point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<int>(digits.size() - point);
  }
  if (!is_digits(digits)) return std::nullopt;
  Rational value;
  value.get_num().set_str(digits, 10);
  if (exponent != 0) value *= power_of_ten(exponent);
  if (negative) value = -value;
  return value;
}

double rounded(const Rational& value, mpfr_rnd_t direction) {
  MPFR_DECL_INIT(result, std::numeric_limits<double>::digits);
  mpfr_set_q(result, value.get_mpq_t(), direction);
  return mpfr_get_d(result, direction);
}

}  // namespace

std::optional<Rational> parse_rational(std::string_view text) {
  if (text.size() > kMaxLength) return std::nullopt;
  const auto slash = text.find('/');
  if (slash == std::string_view::npos) return parse_scientific(text);
  const auto numerator = parse_scientific(text.substr(0, slash));
  const auto denominator = parse_scientific(text.substr(slash + 1));
  if (!numerator || !denominator || *denominator == 0) return std::nullopt;
  return Rational(*numerator / *denominator);
}

Rational power_of_ten(int exponent) {
  Rational power = 1;
  mpz_ui_pow_ui(exponent >= 0 ? power.get_num_mpz_t() : power.get_den_mpz_t(), 10,
                static_cast<unsigned>(std::abs(exponent)));
  return power;
}

BigInt round_down(const Rational& value) {
  BigInt result;
  mpz_fdiv_q(result.get_mpz_t(), value.get_num_mpz_t(), value.get_den_mpz_t());
  return result;
}

BigInt round_up(const Rational& value) { return -round_down(Rational(-value)); }

double to_double_down(const Rational& value) { return rounded(value, MPFR_RNDD); }
double to_double_up(const Rational& value) { return rounded(value, MPFR_RNDU); }
double to_double(const Rational& value) { return rounded(value, MPFR_RNDN); }

BigInt to_big_int(Int128 value) {
  return (BigInt(static_cast<std::int64_t>(value >> 64)) << 64) +
         BigInt(static_cast<std::uint64_t>(value));
}

Int128 saturate_to_int128(const BigInt& value) {
  Uint128 size = ~Uint128{0} >> 1;
  if (mpz_sizeinbase(value.get_mpz_t(), 2) < 128) {
    size = 0;
    mpz_export(&size, nullptr, 1, sizeof size, 0, 0, value.get_mpz_t());
  }
  return value < 0 ? -static_cast<Int128>(size) : static_cast<Int128>(size);
}

}  // namespace privet
