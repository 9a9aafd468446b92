// Writing a table as CSV.
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>

#include "privet/data/numbers.h"
#include "privet/data/table.h"
#include "privet/data/text.h"

namespace privet::data {
namespace {

std::string cell_text(double value) { return std::isnan(value) ? "" : number_text(value); }
std::string cell_text(std::int64_t value) { return std::to_string(value); }

// Spreadsheets run text that starts with one of these signs, also after padding or quotes or in
// full width. A plain number is harmless.
bool could_be_formula(std::string_view text) {
  text = trim(text.substr(std::min(text.find_first_not_of('"'), text.size())));
  if (const auto number = plain_number(text); number && std::isfinite(*number)) return false;
  return std::ranges::any_of(std::initializer_list<std::string_view>{"=", "+", "-", "@", "\uFF1D",
                                                                     "\uFF0B", "\uFF0D", "\uFF20"},
                             [&](std::string_view sign) { return text.starts_with(sign); });
}

std::string cell_text(const std::string& text) {
  // A spreadsheet that expects semicolons or tabs would start a new cell after each.
  constexpr std::string_view kBreaks = ";\t\r\n";
  std::string cell;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(kBreaks, start), text.size() - 1) + 1;
    const std::string_view piece = std::string_view(text).substr(start, end - start);
    if (could_be_formula(piece)) cell += '\'';
    cell += piece;
    start = end;
  }
  if (cell.find_first_of(",\";\t\r\n|") == std::string::npos) return cell;
  return '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"';
}

}  // namespace

std::string csv_text(const Table& table) {
  std::string text;
  const auto add_line = [&](const auto& cell_of) {
    const std::size_t start = text.size();
    for (const TableColumn& column : table) {
      if (&column != &table.front()) text += ',';
      text += cell_of(column);
    }
    text += text.size() == start ? "\"\"\n" : "\n";  // Readers skip an empty line.
  };
  add_line([](const TableColumn& column) { return cell_text(column.name); });
  for (std::size_t row = 0; !table.empty() && row < table.front().size(); ++row) {
    add_line([row](const TableColumn& column) {
      return std::visit([row](const auto& cells) { return cell_text(cells.at(row)); },
                        column.values);
    });
  }
  return text;
}

}  // namespace privet::data
