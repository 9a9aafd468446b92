// Where the cells and records of CSV text end, found 64 bytes at a time. Arrow's parser copies
// every cell, wanted or not, which takes four times as long; it also lets a stray quote swallow the
// rows after it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace privet::formats {

struct Marks {  // A bit for each of 64 bytes.
  std::uint64_t cell_ends = 0;
  std::uint64_t record_ends = 0;  // CRLF ends a record and then an empty one.
};

struct WholeRecords {
  std::size_t length = 0;
  std::vector<Marks> marks;              // Of that much text.
  std::optional<std::size_t> bad_quote;  // Opens a cell of the next record, and is not closed well.
};

// How much of `text`, which starts a record, is whole records. With `is_last` nothing follows it.
//
// Claim: they are the records that read_record gives, so each depends on its own bytes alone.
// Why: a separator or a break is inside a cell just where an odd number of quotes precede it, once
// those that stand in unquoted cells are left out. There is none such, and no quote is bad, if each
// odd quote starts a cell or follows a quote, and each even one ends a cell or precedes a quote.
// Any other text has its quotes checked one by one, by read_record's rules.
WholeRecords find_whole_records(std::string_view text, char separator, bool is_last);

// The marks as numbers. Cell i is the text from starts[i] up to starts[i + 1] - 1, and record r has
// the cells from firsts[r] up to firsts[r + 1].
struct CellIndex {
  std::unique_ptr<std::uint32_t[]> starts;
  std::unique_ptr<std::uint32_t[]> firsts;
  std::size_t records = 0;
};

CellIndex index_cells(std::span<const Marks> marks);

}  // namespace privet::formats
