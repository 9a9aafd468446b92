#include "privet/data/numbers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "privet/data/text.h"

namespace privet::data {
namespace {

constexpr std::size_t kMaxLength = 400;  // Of a number that is not plain.

// Inlined, since handing back an optional through memory costs as much as the parsing.
[[gnu::always_inline]] inline std::optional<double> parse(std::string_view text, char decimal) {
  double value = 0;
  const char* first = text.data();
  const char* end = first + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const auto result = fast_float::from_chars_advanced(first, end, value, options);
  // Out of range gives infinity or zero, which is the right reading.
  if (result.ptr != end || result.ec == std::errc::invalid_argument) return std::nullopt;
  return value;
}

// The bytes of a text of 1 to 8, the first lowest.
std::uint64_t packed(std::string_view text) {
  static_assert(std::endian::native == std::endian::little);
  const auto piece = [&](auto bytes, std::size_t at) {
    std::memcpy(&bytes, text.data() + at, sizeof bytes);
    return std::uint64_t{bytes} << 8 * at;
  };
  if (text.size() >= 4) return piece(std::uint32_t{}, 0) | piece(std::uint32_t{}, text.size() - 4);
  return piece(std::uint8_t{}, 0) | piece(std::uint8_t{}, text.size() / 2) |
         piece(std::uint8_t{}, text.size() - 1);
}

// The usual cell: a sign, then up to 8 digits or 7 and a mark. NaN for any other. It reads them all
// at once, since the library's loops mostly wait for a wrong guess at where the digits end. The
// digits and the power of ten are exact, so the quotient is the nearest double, as the library's.
double short_decimal(std::string_view text, char decimal) {
  constexpr std::uint64_t kEach = 0x0101'0101'0101'0101;
  static constexpr std::array<double, 16> kDivisors = {1,   -1,   1e1, -1e1, 1e2, -1e2, 1e3, -1e3,
                                                       1e4, -1e4, 1e5, -1e5, 1e6, -1e6, 1e7, -1e7};
  const std::size_t sign = !text.empty() && text.front() == '-' ? 1 : 0;
  text.remove_prefix(sign);
  if (text.empty() || text.size() > 8) return kNoNumber;
  std::uint64_t digits = (packed(text) ^ kEach * '0') << 8 * (8 - text.size());
  const std::uint64_t mark = ((digits + kEach * (127 - 9)) | digits) >> 7 & kEach;  // Above 9.
  const auto marks = static_cast<std::uint64_t>(mark != 0);
  if ((mark & (mark - 1)) != 0 || (digits & mark * 255) != mark * (decimal ^ '0') ||
      text.size() == marks) {
    return kNoNumber;
  }
  const std::uint64_t before = mark - marks;
  digits = (digits & before) << 8 | (digits & ~(before | mark * 255));
  digits = (digits * 10 + (digits >> 8)) & 0x00FF'00FF'00FF'00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000'FFFF'0000'FFFF;
  const auto whole = static_cast<std::uint32_t>(digits * 10'000 + (digits >> 32));
  const std::size_t places = 7 - std::countr_zero(mark | std::uint64_t{1} << 56) / 8;
  return whole / kDivisors[2 * places + sign];
}

// Whether `digits` is like 1,234 or 12,345,678, or like 1,23,456 as in India.
bool is_grouped(std::string_view digits, char mark) {
  if (digits.size() < 5 || digits.front() == '0' || digits[digits.size() - 4] != mark) return false;
  std::size_t run = 0;
  std::size_t least = 1;
  for (const char c : digits) {
    if (c == mark && run < least) return false;
    if (c == mark) least = 2;
    run = c == mark ? 0 : run + 1;
    if (run > 3 || (c != mark && !absl::ascii_isdigit(c))) return false;
  }
  return run == 3;
}

// Reads `text` with this decimal mark, and with the other one or a space between thousands.
std::optional<double> parse_grouped(std::string_view text, char decimal) {
  if (const auto value = parse(text, decimal)) return value;
  std::string_view whole = text.substr(0, text.find(decimal));
  const std::string_view fraction = text.substr(whole.size());
  if (whole.starts_with('-')) whole.remove_prefix(1);
  for (const char mark : {decimal == '.' ? ',' : '.', ' '}) {
    if (!is_grouped(whole, mark) || fraction.find(mark) != std::string_view::npos) continue;
    std::string bare(text);
    std::erase(bare, mark);
    return parse(bare, decimal);
  }
  return std::nullopt;
}

Cell<double> settle(std::optional<double> with_point, std::optional<double> with_comma,
                    bool has_point, DecimalMark mark, const std::optional<Bounds>& bounds) {
  if (mark == DecimalMark::kPoint) with_comma.reset();
  if (mark == DecimalMark::kComma) with_point.reset();
  if (!with_point && !with_comma) return {kNoNumber, kInvalid};
  if (!with_point || !with_comma || with_point == with_comma) {
    return {with_point ? *with_point : *with_comma};
  }
  if (!has_point) {
    return mark == DecimalMark::kLikelyComma ? Cell{*with_comma} : Cell{kNoNumber, kAmbiguous};
  }
  const auto fits = [&](double value) { return value >= bounds->lower && value <= bounds->upper; };
  if (mark == DecimalMark::kLikelyPoint || (bounds && fits(*with_point) && !fits(*with_comma))) {
    return {*with_point};
  }
  return {kNoNumber, kAmbiguous};
}

Cell<double> read_unusual(std::string_view text, DecimalMark mark,
                          const std::optional<Bounds>& bounds) {
  if (text.size() > kMaxLength) return {kNoNumber, kInvalid};
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  std::string plain;
  if (!is_ascii(text) || text.find('\'') != std::string_view::npos) {
    plain = absl::StrReplaceAll(
        std::string(text),
        {{"\u2212", "-"}, {"\u00A0", " "}, {"\u202F", " "}, {"\u2019", " "}, {"'", " "}});
    text = plain;
  }
  const Cell cell = settle(parse_grouped(text, '.'), parse_grouped(text, ','),
                           text.find('.') != std::string_view::npos, mark, bounds);
  if (cell.status != kInvalid) return cell;
  const std::string word = folded(text);
  return word == "true" || word == "false" ? Cell{word == "true" ? 1.0 : 0.0} : cell;
}

// Kept out of line, so that the usual cell does not pay for its frame.
[[gnu::noinline]] Cell<double> read_long(std::string_view text, char decimal, DecimalMark mark,
                                         const std::optional<Bounds>& bounds) {
  const auto value = parse(text, decimal);
  const Cell cell = value ? Cell{*value} : read_unusual(text, mark, bounds);
  return cell.status == kGood && std::isnan(cell.value) ? Cell{kNoNumber, kMissing} : cell;
}

}  // namespace

std::optional<double> plain_number(std::string_view text) { return parse(text, '.'); }

Cell<double> read_number(std::string_view text, DecimalMark mark,
                         const std::optional<Bounds>& bounds) {
  const char decimal = mark == DecimalMark::kComma || mark == DecimalMark::kLikelyComma ? ',' : '.';
  const double value = short_decimal(text, decimal);
  return std::isnan(value) ? read_long(text, decimal, mark, bounds) : Cell{value};
}

std::string number_text(double value) {
  if (std::abs(value) < 0x1p63 && value == std::trunc(value)) {
    return std::to_string(static_cast<std::int64_t>(value));
  }
  return fmt::format("{}", value);
}

double as_written(float value) {
  // A whole number over a power of ten, both exact, rounds as the text does. Adding and taking
  // away 1.5 x 2^52 rounds to a whole number.
  if (std::abs(value) > 1e-6F && std::abs(value) < 0x1p24F) {
    double scale = 1;
    for (int places = 0; places <= 15; ++places, scale *= 10) {
      const double decimal = (value * scale + 0x1.8p52 - 0x1.8p52) / scale;
      if (static_cast<float>(decimal) == value) return decimal;
    }
  }
  if (value == 0 || !std::isfinite(value)) return value;
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific).ptr;
  return *plain_number({text.data(), end});
}

}  // namespace privet::data
