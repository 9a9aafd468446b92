#include "privet/formats/csv_block.h"

#include <algorithm>

#include "privet/data/arrow_export.h"
#include "privet/data/text.h"
#include "privet/data/text_stream.h"
#include "privet/formats/csv_syntax.h"

namespace privet::formats {
namespace {

class Cells {
 public:
  explicit Cells(const CsvBlock& block) : text_(block.text), index_(index_cells(block.marks)) {}

  std::size_t records() const { return index_.records; }
  std::uint32_t first_of(std::size_t record) const { return index_.firsts[record]; }
  std::size_t start_of(std::uint32_t cell) const { return index_.starts[cell]; }
  std::size_t size_of(std::uint32_t cell) const { return start_of(cell + 1) - start_of(cell) - 1; }

  std::string_view content(std::uint32_t cell) {  // Until the next call.
    return content_of({text_.data() + start_of(cell), size_of(cell)}, store_);
  }

  // As Record::is_blank. Two bytes settle most records.
  bool is_blank(std::uint32_t first, std::uint32_t end) {
    if (size_of(first) > 0) {
      const char* start = text_.data() + start_of(first);
      const char letter = start[*start == '"' ? 1 : 0];
      if (letter > '"' && letter <= '~') return false;
    }
    for (std::uint32_t cell = first; cell < end; ++cell) {
      if (size_of(cell) > 0 && !data::trim(content(cell)).empty()) return false;
    }
    return end - first > 1 || content(first).size() == size_of(first);
  }

 private:
  std::string_view text_;
  CellIndex index_;
  std::string store_;
};

[[noreturn]] void refuse_ragged_row(const CsvHeader& header, std::size_t cells,
                                    const std::string& place) {
  const std::string_view keys =
      header.line == 0 ? "Check `header` and `separator`" : "`on_invalid` covers cells, not rows";
  if (cells < header.cells.size()) {
    throw InputError(
        "{}, column '{}': the row is short, with {} of the header's {} cells, so it is unclear "
        "which are lacking. Complete the row, or take it out if it is a note or a total. {}.",
        place, data::trim(header.cells[cells]), cells, header.cells.size(), keys);
  }
  throw InputError(
      "{}: the row has more than the header's {} cells. Put quotes around a cell that holds the "
      "separator. {}.",
      place, header.cells.size(), keys);
}

// The first cell of each record that is not blank.
std::vector<std::uint32_t> find_rows(const CsvBlock& block, Cells& cells) {
  const CsvFile& file = *block.file;
  std::vector<std::uint32_t> rows;
  rows.reserve(cells.records());
  for (std::size_t record = 0; record < cells.records(); ++record) {
    const std::uint32_t first = cells.first_of(record);
    const std::uint32_t end = cells.first_of(record + 1);
    if (cells.is_blank(first, end)) continue;
    if (end - first != file.header.cells.size()) {
      refuse_ragged_row(file.header, end - first, file.place(block.offset + cells.start_of(first)));
    }
    rows.push_back(first);
  }
  return rows;
}

}  // namespace

std::string CsvFile::place(std::uint64_t offset) const {
  data::TextStream stream(path, encoding);
  std::int64_t line = 1;
  char last = 0;
  for (std::string text; offset > 0 && stream.append(text, 1 << 18); text.clear()) {
    text.resize(std::min<std::uint64_t>(text.size(), offset));
    offset -= text.size();
    for (const char c : text) {
      if (c == '\r' || (c == '\n' && last != '\r')) ++line;
      last = c;
    }
  }
  return fmt::format("line {} of '{}'", line, path.string());
}

std::string CsvBlock::place(std::int64_t row) const {
  Cells cells(*this);
  return file->place(offset + cells.start_of(find_rows(*this, cells).at(row)));
}

void CsvBlock::parse(ArrowArrayStream* out) const {
  Cells cells(*this);
  const std::vector<std::uint32_t> rows = find_rows(*this, cells);
  std::vector<data::ExportedColumn> columns;
  for (const int column : file->wanted) {
    std::size_t bytes = 0;
    for (const std::uint32_t first : rows) bytes += cells.size_of(first + column);
    data::TextBuffer buffer(rows.size(), bytes);
    for (const std::uint32_t first : rows) buffer.add(cells.content(first + column));
    columns.push_back(std::move(buffer).finish());
  }
  data::export_batch(std::move(columns), std::ssize(rows), out);
}

}  // namespace privet::formats
