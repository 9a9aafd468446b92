#include "privet/formats/csv_marks.h"

#include <array>
#include <bit>

#include "privet/formats/csv_syntax.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "privet/formats/csv_marks.cc"
#include <hwy/foreach_target.h>  // Before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace privet::formats::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

static_assert(std::endian::native == std::endian::little);

struct Signs {
  std::uint64_t quotes = 0;
  std::uint64_t separators = 0;
  std::uint64_t breaks = 0;
};

HWY_INLINE Signs signs_in(const char* text, char separator) {
  const hn::CappedTag<std::uint8_t, 64> d;
  Signs signs;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < 64; at += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(text) + at);
    const auto bits_of = [&](char wanted) HWY_ATTR {
      std::uint64_t bits = 0;
      hn::StoreMaskBits(d, hn::Eq(bytes, hn::Set(d, static_cast<std::uint8_t>(wanted))),
                        reinterpret_cast<std::uint8_t*>(&bits));
      return bits << at;
    };
    signs.quotes |= bits_of('"');
    signs.separators |= bits_of(separator);
    signs.breaks |= bits_of('\n') | bits_of('\r');
  }
  return signs;
}

// Each bit becomes the parity of the bits up to it.
HWY_INLINE std::uint64_t running_parity(std::uint64_t bits) {
#pragma GCC unroll 6
  for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
  return bits;
}

// Marks `text` and a line break after it, with the quotes at `strays` taken for letters. Says
// whether all other quotes stand as in the claim, with none left open at the end of the last text.
bool mark(std::string_view text, char separator, bool is_last,
          std::span<const std::uint32_t> strays, std::span<Marks> marks) {
  std::array<char, 64> tail{};
  tail.at(text.copy(tail.data(), tail.size(), text.size() / 64 * 64)) = '\n';
  std::uint64_t misplaced = 0;
  std::uint64_t was_inside = 0;  // These three are of the byte before the word.
  std::uint64_t was_sign = 1;
  std::uint64_t was_closing = 0;
  for (std::size_t word = 0; word < marks.size(); ++word) {
    auto [quotes, separators, breaks] =
        signs_in(word + 1 < marks.size() ? text.data() + 64 * word : tail.data(), separator);
    for (; !strays.empty() && strays.front() / 64 == word; strays = strays.subspan(1)) {
      quotes ^= std::uint64_t{1} << strays.front() % 64;
    }
    const std::uint64_t inside = running_parity(quotes) ^ -was_inside;
    const std::uint64_t signs = quotes | separators | breaks;
    const std::uint64_t closing = quotes & ~inside;
    misplaced |= quotes & inside & ~(signs << 1 | was_sign);
    misplaced |= (closing << 1 | was_closing) & ~signs;
    marks[word] = {(separators | breaks) & ~inside, breaks & ~inside};
    was_inside = inside >> 63;
    was_sign = signs >> 63;
    was_closing = closing >> 63;
  }
  return misplaced == 0 && !(is_last && was_inside != 0);
}

// Writes ahead of what there is, since the number of marks in a word is hard to foresee.
CellIndex index_marks(std::span<const Marks> marks) {
  constexpr std::size_t kAtOnce = 8;
  std::size_t all_cells = 0;
  std::size_t all_records = 0;
  for (const auto [cell_ends, record_ends] : marks) {
    all_cells += hwy::PopCount(cell_ends);
    all_records += hwy::PopCount(record_ends);
  }
  CellIndex index{std::make_unique_for_overwrite<std::uint32_t[]>(all_cells + 1 + kAtOnce),
                  std::make_unique_for_overwrite<std::uint32_t[]>(all_records + 2), all_records};
  std::uint32_t* const starts = index.starts.get();
  std::uint32_t* first = index.firsts.get();
  starts[0] = *first++ = 0;
  std::size_t cells = 0;
  for (std::size_t base = 1; auto [cell_ends, record_ends] : marks) {
    do {
      *first = cells + hwy::PopCount(cell_ends & (record_ends ^ (record_ends - 1)));
      first += static_cast<int>(record_ends != 0);
      record_ends &= record_ends - 1;
    } while (record_ends != 0);
    std::uint32_t* start = starts + 1 + cells;
    cells += hwy::PopCount(cell_ends);
    do {
#pragma GCC unroll 8
      for (std::size_t step = 0; step < kAtOnce; ++step) {
        *start++ = base + hwy::Num0BitsBelowLS1Bit_Nonzero64(cell_ends | std::uint64_t{1} << 63);
        cell_ends &= cell_ends - 1;
      }
    } while (cell_ends != 0);
    base += 64;
  }
  return index;
}

}  // namespace privet::formats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace privet::formats {

HWY_EXPORT(mark);
HWY_EXPORT(index_marks);

namespace {

// Takes out the marks after the last record that ends before `limit`, and gives where that ends.
std::size_t keep_records_before(std::size_t limit, std::vector<Marks>& marks) {
  for (; limit > 0; limit = 64 * marks.size()) {
    marks.resize((limit + 63) / 64);
    Marks& last = marks.back();
    last.record_ends &= ~std::uint64_t{0} >> (64 * marks.size() - limit);
    if (last.record_ends != 0) {
      const int unused = std::countl_zero(last.record_ends);
      last.cell_ends &= ~std::uint64_t{0} >> unused;
      return 64 * marks.size() - unused;
    }
    marks.pop_back();
  }
  marks.clear();
  return 0;
}

}  // namespace

WholeRecords find_whole_records(std::string_view text, char separator, bool is_last) {
  WholeRecords whole{0, std::vector<Marks>(text.size() / 64 + 1), {}};
  if (!HWY_DYNAMIC_DISPATCH(mark)(text, separator, is_last, {}, whole.marks)) {
    const OddQuotes odd = find_odd_quotes(text, separator, is_last);
    if (!odd.strays.empty()) {
      HWY_DYNAMIC_DISPATCH(mark)(text, separator, is_last, odd.strays, whole.marks);
    }
    whole.bad_quote = odd.bad;
  }
  const std::size_t limit = whole.bad_quote.value_or(text.size() + (is_last ? 1 : 0));
  whole.length = std::min(keep_records_before(limit, whole.marks), text.size());
  return whole;
}

CellIndex index_cells(std::span<const Marks> marks) {
  return HWY_DYNAMIC_DISPATCH(index_marks)(marks);
}

}  // namespace privet::formats
#endif
