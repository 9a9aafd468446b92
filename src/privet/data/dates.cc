#include "privet/data/dates.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "privet/data/columns.h"

namespace privet::data {
namespace {

constexpr absl::CivilDay kEpoch(1970, 1, 1);
constexpr std::size_t kMaxDateLength = 100;

// Tried on text whose slashes, points and dashes have become spaces. %b also reads full names.
constexpr std::array kUsualFormats = {"%Y %m %d",      "%d %m %Y",     "%m %d %Y",
                                      "%d %b %Y",      "%b %d, %Y",    "%b %d %Y",
                                      "%a, %b %d, %Y", "%a, %d %b %Y", "%Y %b %d"};
constexpr std::array kShortYearFormats = {"%y %m %d", "%d %m %y", "%m %d %y", "%d %b %y"};

std::optional<double> valid_day(int year, int month, int day) {
  const absl::CivilDay date(year, month, day);
  if (date.month() != month || date.day() != day) return std::nullopt;
  return day_number(date);
}

// Nothing, or the start of a time of day: "T10:30", " 9:05 PM".
bool is_time_or_nothing(std::string_view rest) {
  if (rest.empty()) return true;
  const std::size_t hour = rest.find_first_not_of("T, ");
  if (hour == 0 || hour == std::string_view::npos) return false;
  const std::size_t colon = rest.find_first_not_of("0123456789", hour);
  return colon > hour && colon <= hour + 2 && rest[colon] == ':';
}

std::optional<double> by_format(const std::string& text, const char* format) {
  std::tm fields{};
  fields.tm_mday = 1;
  const char* rest = ::strptime(text.c_str(), format, &fields);
  if (rest == nullptr || !is_time_or_nothing({rest, text.data() + text.size()})) return {};
  const int year = fields.tm_year + 1900;
  if (year < 1000) return std::nullopt;  // %Y would take "20" for the year 20.
  return valid_day(year, fields.tm_mon + 1, fields.tm_mday);
}

Cell<double> by_usual_formats(std::string text) {
  if (text.size() == 8 && std::ranges::all_of(text, absl::ascii_isdigit)) {
    const auto day = by_format(text, "%Y%m%d");
    return day ? Cell{*day} : Cell{kNoNumber, kInvalid};
  }
  std::ranges::replace_if(text, [](char c) { return c == '/' || c == '.' || c == '-'; }, ' ');
  // strptime would split a run of digits, such as a spreadsheet's day count, into several fields.
  if (std::ranges::count(text, ' ') < 2) return {kNoNumber, kInvalid};
  std::optional<double> agreed;
  for (const char* format : kUsualFormats) {
    const auto day = by_format(text, format);
    if (day && agreed && day != agreed) return {kNoNumber, kAmbiguous};
    if (day) agreed = day;
  }
  if (agreed) return {*agreed};
  const auto fits = [&](const char* format) { return by_format(text, format).has_value(); };
  return {kNoNumber, std::ranges::any_of(kShortYearFormats, fits) ? kAmbiguous : kInvalid};
}

}  // namespace

double day_number(absl::CivilDay day) { return static_cast<double>(day - kEpoch); }

absl::CivilDay civil_day(double days) {
  return kEpoch + static_cast<std::int64_t>(std::clamp(days, -1e15, 1e15));
}

std::string date_text(double days) {
  const absl::CivilDay day = civil_day(days);
  return fmt::format("{:04}-{:02}-{:02}", day.year(), day.month(), day.day());
}

std::optional<double> iso_date(std::string_view text) {
  if (text.size() < 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  bool digits = true;
  const auto field = [&](std::size_t first, std::size_t length) {
    int value = 0;
    for (const char c : text.substr(first, length)) {
      digits &= absl::ascii_isdigit(c);
      value = value * 10 + (c - '0');
    }
    return value;
  };
  const auto day = valid_day(field(0, 4), field(5, 2), field(8, 2));
  return digits && is_time_or_nothing(text.substr(10)) ? day : std::nullopt;
}

Cell<double> read_date(std::string_view text, const std::string& format) {
  if (text.size() > kMaxDateLength) return {kNoNumber, kInvalid};
  if (!format.empty()) {
    if (const auto day = by_format(std::string(text), format.c_str())) return {*day};
  }
  if (const auto day = iso_date(text)) return {*day};
  return format.empty() ? by_usual_formats(std::string(text)) : Cell{kNoNumber, kInvalid};
}

bool is_date_format(std::string_view format) {
  constexpr std::string_view kKnown = "YyFDmdebBjaAHIMSpTRz%";
  bool has_year = false;
  for (std::size_t at = format.find('%'); at != std::string_view::npos;
       at = format.find('%', at + 2)) {
    const auto index = at + 1 < format.size() ? kKnown.find(format[at + 1]) : kKnown.size();
    if (index >= kKnown.size()) return false;
    has_year |= index < 4;
  }
  return has_year && format.size() <= kMaxDateLength && format.find('\0') == std::string_view::npos;
}

}  // namespace privet::data
