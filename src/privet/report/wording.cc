#include "privet/report/wording.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

namespace privet::report {
namespace {

std::string with_commas(std::string number) {
  const std::size_t first = number.starts_with('-') ? 1 : 0;
  for (std::size_t at = std::min(number.find_first_not_of("0123456789", first), number.size());
       at > first + 3; at -= 3) {
    number.insert(at - 3, ",");
  }
  return number;
}

int exponent_of(double number) {
  return static_cast<int>(std::floor(std::log10(std::abs(number))));
}

}  // namespace

std::string plain(const Json& value) {
  if (value.is_number_unsigned()) return std::to_string(value.get<std::uint64_t>());  // For speed.
  return value.is_string() ? value.get<std::string>() : json_text(value);
}

std::vector<std::string> plain_each(const Json& values) {
  std::vector<std::string> texts;
  for (const Json& value : values) texts.push_back(plain(value));
  return texts;
}

double to_digits(double number, int digits) {
  return std::strtod(fmt::format("{:.{}g}", number, digits).c_str(), nullptr);
}

double lower_bound_shown(const Json& bound) {
  return std::floor(number_from_json(bound) * 1000) / 1000;
}

std::string exact(double number) {
  if (std::isinf(number)) return "infinite";
  const std::string shortest = fmt::format("{}", number == 0 ? 0 : number);
  const std::size_t mark = shortest.find("e-");
  if (mark == std::string::npos) return with_commas(shortest);
  const int places = std::stoi(shortest.substr(mark + 2));
  std::string digits = shortest.substr(0, mark);
  if (places > 6) return fmt::format("{}e-{}", digits, places);
  std::erase_if(digits, [](char c) { return c == '.' || c == '-'; });
  return fmt::format("{}0.{}{}", number < 0 ? "-" : "", std::string(places - 1, '0'), digits);
}

std::string exact(const Json& number) { return exact(number_from_json(number)); }

std::string rough(double number) {
  if (std::abs(number) >= 100 && std::abs(number) < 1e15) return exact(std::round(number));
  return exact(to_digits(number, 3));
}

std::string rough(const Json& number) { return rough(number_from_json(number)); }

std::string rounded(double number, double width) {
  return with_commas(rounded_bare(number, width));
}

std::string rounded_bare(double number, double width) {
  if (!(width >= 1e-12) || std::abs(number) >= 1e18) return fmt::format("{:.15g}", number);
  const int decimals = std::max(0, 1 - exponent_of(width));
  const bool vanishes = std::abs(number) <= std::pow(10, -decimals) / 2;  // Else "-0.0".
  return fmt::format("{:.{}f}", vanishes ? 0 : number, decimals);
}

std::string percent(double share) { return rough(100 * share) + "%"; }

std::string percent_at_most(double share) {
  if (share == 0) return percent(0);
  const double step = std::pow(10, exponent_of(share) - 2);
  return percent(std::ceil(share / step) * step);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(std::to_string(count)), noun, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& items) {
  std::string text;
  for (std::size_t at = 0; at < items.size(); ++at) {
    if (at > 0) text += at + 1 < items.size() ? ", " : " and ";
    text += items[at];
  }
  return text;
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = absl::ascii_toupper(text[0]);
  return text;
}

std::string cost_text(const Json& paid) {
  const std::string epsilon = "epsilon " + exact(paid["epsilon"]);
  return paid["delta"] == 0 ? epsilon : epsilon + ", delta " + exact(paid["delta"]);
}

}  // namespace privet::report
