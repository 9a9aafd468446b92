// The rules of CSV text: cells, quotes, padding and line breaks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace privet::formats {

inline constexpr std::string_view kSeparators = ",;\t|";
inline constexpr char kNoSeparator = '\x1F';  // For a file of one column.

struct Record {
  std::vector<std::string> cells;
  std::size_t end = 0;  // After its line break.
  bool quoted = false;  // One of its cells is.

  // An empty row, which is skipped. A lone "" is how a table of one column writes a missing cell.
  bool is_blank() const;
};

// The record that starts at `start`, the slow way; nothing where its quotes are wrong.
std::optional<Record> read_record(std::string_view text, std::size_t start, char separator);

std::size_t next_line(std::string_view text, std::size_t start);  // Or the end of the text.

// What a cell holds, given all that lies between its separators. Its quotes must be right. The
// result points into `cell`, or into `store` where quotes were doubled.
std::string_view quoted_content(std::string_view cell, std::string& store);
inline std::string_view content_of(std::string_view cell, std::string& store) {
  return cell.empty() || cell.front() > '"' ? cell : quoted_content(cell, store);
}

struct OddQuotes {
  std::vector<std::uint32_t> strays;  // In cells that are not quoted, as in: 5" disk
  std::optional<std::size_t> bad;     // The first that opens a cell and is not closed well.
};

// `text` starts a record. With `is_last` nothing follows it.
OddQuotes find_odd_quotes(std::string_view text, char separator, bool is_last);

}  // namespace privet::formats
