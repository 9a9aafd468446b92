#include "privet/cli/table.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace privet::cli {
namespace {

std::size_t characters_in(const std::string& utf8) {
  return static_cast<std::size_t>(std::ranges::count_if(
      utf8, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }));
}

}  // namespace

std::string table_text(const std::vector<Row>& rows) {
  constexpr std::size_t kWidest = 60;  // One long cell does not pad every other line.
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at) {
      widths[at] = std::clamp(characters_in(row[at]), widths[at], kWidest);
    }
  }
  std::string text;
  std::string line;
  for (const Row& row : rows) {
    line.clear();
    for (std::size_t at = 0; at < row.size(); ++at) {
      line += row[at];
      line.append(2 + widths[at] - std::min(widths[at], characters_in(row[at])), ' ');
    }
    std::ranges::replace_if(line, [](char c) { return absl::ascii_iscntrl(c); }, ' ');
    text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace privet::cli
