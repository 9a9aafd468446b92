#include "privet/data/cell_hashes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "privet/data/arrow_column.h"

namespace privet::data {
namespace {

using Kind = ArrowColumn::Kind;
using Words = std::vector<std::uint64_t>;

constexpr std::uint64_t kGap = ~std::uint64_t{0};

std::uint64_t word_of(double number) {
  return std::isnan(number) ? kGap : std::bit_cast<std::uint64_t>(number);
}

std::uint64_t word_of(std::int64_t number) {
  constexpr std::int64_t kExact = std::int64_t{1} << 53;
  return number >= -kExact && number <= kExact ? word_of(static_cast<double>(number))
                                               : XXH3_64bits(&number, sizeof number);
}

std::uint64_t word_of(std::string_view text) {
  return text.empty() ? kGap : XXH3_64bits(text.data(), text.size());
}

Words words_of(const ArrowSchema& schema, const ArrowArray& array, RowRange rows);

void fill_from_lists(const ArrowSchema& schema, const ArrowArray& array, RowRange rows,
                     Words& words) {
  const std::string_view format = schema.format;
  const std::int64_t width = format.starts_with("+w:") ? std::stol(schema.format + 3) : 0;
  const auto start = [&](std::int64_t row) -> std::int64_t {
    if (format == "+l") return static_cast<const std::int32_t*>(array.buffers[1])[row];
    return format == "+L" ? static_cast<const std::int64_t*>(array.buffers[1])[row] : row * width;
  };
  const ArrowArray& elements = *array.children[0];
  visit_number_type(schema.children[0]->format, [&]<typename T>(T) {
    const T* values = static_cast<const T*>(elements.buffers[1]) + elements.offset;
    for (std::int64_t row = array.offset + rows.first; std::uint64_t& word : words) {
      word = XXH3_64bits(values + start(row), (start(row + 1) - start(row)) * sizeof(T));
      ++row;
    }
  });
}

void fill_from_dictionary(const ArrowSchema& schema, const ArrowArray& array,
                          std::span<const std::int64_t> codes, Words& words) {
  const auto size = static_cast<std::size_t>(array.dictionary->length);
  const auto entries = [&](RowRange range) {
    return words_of(*schema.dictionary, *array.dictionary, range);
  };
  const Words all = size > 0 && size <= codes.size() ? entries({0, size}) : Words();
  std::ranges::transform(codes, words.begin(), [&](std::int64_t code) {
    if (static_cast<std::size_t>(code) >= size) return kGap;
    return all.empty() ? entries({code, 1}).front() : all[code];
  });
}

// A type that no scan can read gives gaps: the scan will name it.
Words words_of(const ArrowSchema& schema, const ArrowArray& array, RowRange rows) {
  Words words(rows.count, kGap);
  const auto fill = [&](auto cells) {
    std::ranges::transform(cells, words.begin(), [](auto cell) { return word_of(cell); });
  };
  const std::string_view format = schema.format;
  ArrowColumn column;
  column.bind(schema, array);
  std::deque<std::string> store;
  if (schema.dictionary != nullptr) {
    fill_from_dictionary(schema, array, column.integers(rows), words);
  } else if (format == "+l" || format == "+L" || format.starts_with("+w:")) {
    fill_from_lists(schema, array, rows, words);
  } else if (column.kind() == Kind::kInteger) {
    fill(column.integers(rows));
  } else if (format == "L" || format.starts_with("ts")) {  // As reals they would lose digits.
    fill(std::span(static_cast<const std::int64_t*>(array.buffers[1]) + array.offset + rows.first,
                   rows.count));
    if (format != "L") {  // The unit and the time zone decide the day.
      for (std::uint64_t& word : words) word ^= word_of(format);
    }
  } else if (column.kind() == Kind::kDay || format == "f" || format == "g") {
    fill(column.reals(rows));
  } else if (column.kind() != Kind::kUnsupported) {
    fill(column.texts(rows, store));
  } else {
    return words;
  }
  for_each_null(array, rows, [&](std::size_t row) { words[row] = kGap; });
  return words;
}

}  // namespace

void mix_in_cells(const ArrowSchema& schema, const ArrowArray& array,
                  std::span<std::uint64_t> rows) {
  const Words words = words_of(schema, array, {0, rows.size()});
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::array pair = {rows[row], words[row]};
    rows[row] = XXH3_64bits(pair.data(), sizeof pair);
  }
}

}  // namespace privet::data
