#include "privet/formats/csv_syntax.h"

#include <algorithm>

#include "privet/data/text.h"

namespace privet::formats {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool is_break(char c) { return c == '\n' || c == '\r'; }
bool ends_cell(char c, char separator) { return c == separator || is_break(c); }
bool is_padding(char c, char separator) { return c == ' ' || (c == '\t' && c != separator); }

std::size_t skip_padding(std::string_view text, std::size_t at, char separator) {
  while (at < text.size() && is_padding(text[at], separator)) ++at;
  return at;
}

// The quote that closes the one at `open`. Two in a row stand for one in the text.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  std::size_t at = text.find('"', open + 1);
  while (at < text.size() - 1 && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

}  // namespace

bool Record::is_blank() const {
  return !(cells.size() == 1 && quoted) && std::ranges::all_of(cells, [](const std::string& cell) {
    return data::trim(cell).empty();
  });
}

std::size_t next_line(std::string_view text, std::size_t start) {
  while (start < text.size() && !is_break(text[start])) ++start;
  return std::min(start + (text.substr(start).starts_with("\r\n") ? 2 : 1), text.size());
}

std::optional<Record> read_record(std::string_view text, std::size_t start, char separator) {
  constexpr std::size_t kMaxCells = 200'000;
  Record record;
  for (std::size_t at = start; record.cells.size() < kMaxCells; ++at) {
    std::string& cell = record.cells.emplace_back();
    at = skip_padding(text, at, separator);
    if (at < text.size() && text[at] == '"') {
      const std::size_t close = closing_quote(text, at);
      if (close == kNone) return std::nullopt;
      for (++at; at < close; at += text[at] == '"' ? 2 : 1) cell += text[at];
      at = skip_padding(text, close + 1, separator);
      if (at < text.size() && !ends_cell(text[at], separator)) return std::nullopt;
      record.quoted = true;
    }
    while (at < text.size() && !ends_cell(text[at], separator)) cell += text[at++];
    if (at < text.size() && text[at] == separator) continue;
    record.end = next_line(text, at);
    return record;
  }
  return std::nullopt;
}

std::string_view quoted_content(std::string_view cell, std::string& store) {
  const std::size_t open = skip_padding(cell, 0, kNoSeparator);
  if (open == cell.size() || cell[open] != '"') return cell;
  while (cell.back() != '"') cell.remove_suffix(1);
  cell = cell.substr(open + 1, cell.size() - open - 2);
  if (cell.find('"') == kNone) return cell;
  store.clear();
  for (std::size_t at = 0; at < cell.size(); at += cell[at] == '"' ? 2 : 1) store += cell[at];
  return store;
}

OddQuotes find_odd_quotes(std::string_view text, char separator, bool is_last) {
  OddQuotes odd;
  for (std::size_t quote = 0, at = 0; (quote = text.find('"', at)) != kNone;) {
    std::size_t start = quote;
    while (start > at && is_padding(text[start - 1], separator)) --start;
    at = quote + 1;
    if (start > 0 && !ends_cell(text[start - 1], separator)) {
      odd.strays.push_back(quote);
      continue;
    }
    const std::size_t close = closing_quote(text, quote);
    at = close == kNone ? text.size() : skip_padding(text, close + 1, separator);
    if (at == text.size() && !is_last) break;
    if (close == kNone || (at < text.size() && !ends_cell(text[at], separator))) {
      odd.bad = quote;
      break;
    }
  }
  return odd;
}

}  // namespace privet::formats
