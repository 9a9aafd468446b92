#include "privet/data/parsers.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cmath>

#include "privet/data/dates.h"
#include "privet/data/text.h"

namespace privet::data {
namespace {

constexpr std::int32_t kSeveralCodes = -2;

std::uint64_t length_bit(std::string_view text) { return std::uint64_t{1} << (text.size() % 64); }

bool contains(const std::vector<double>& sorted, double value) {
  return !sorted.empty() && std::ranges::binary_search(sorted, value);
}

// The number that `text` spells in the one usual way, with at most 18 digits and no zero in front;
// otherwise -1.
std::int64_t whole_number(std::string_view text) {
  if (text.empty() || text.size() > 18 || (text[0] == '0' && text.size() > 1)) return -1;
  std::int64_t value = 0;
  for (const char c : text) {
    if (c < '0' || c > '9') return -1;
    value = value * 10 + (c - '0');
  }
  return value;
}

template <typename Map, typename Key>
void add_loosely(Map& map, const Key& key, std::int32_t code) {
  if (auto& known = map.try_emplace(key, code).first->second; known != code) known = kSeveralCodes;
}

template <typename Map, typename Key>
Cell<std::int32_t> look_up(const Map& map, const Key& key) {
  const auto found = map.find(key);
  if (found == map.end() || found->second == kSeveralCodes) return {kMissingCode, kInvalid};
  return {found->second};
}

}  // namespace

MissingMarkers::MissingMarkers(std::span<const std::string> declared)
    : texts_{"", "na", "n/a", "nan", "null"} {
  for (const std::string& marker : declared) {
    texts_.insert(folded(marker));
    const auto number = plain_number(trim(marker));
    if (number && !std::isnan(*number)) numbers_.push_back(*number);
    if (const auto day = iso_date(trim(marker))) dates_.push_back(*day);
  }
  for (const std::string& text : texts_) lengths_ |= is_ascii(text) ? length_bit(text) : ~0ULL;
  std::ranges::sort(numbers_);
  std::ranges::sort(dates_);
}

bool MissingMarkers::holds(std::string_view trimmed) const {
  return trimmed.empty() ||
         ((lengths_ & length_bit(trimmed)) != 0 && texts_.contains(folded(trimmed)));
}

CategoryIndex::CategoryIndex(const CategoryColumn& column) : numeric_(column.numeric) {
  exact_.reserve(column.labels.size());
  folded_.reserve(column.labels.size());
  for (std::int32_t code = 0; const std::string& label : column.labels) add(label, code++);
  for (const auto& [alias, code] : column.aliases) add(alias, code);
}

void CategoryIndex::add(const std::string& text, std::int32_t code) {
  exact_.emplace(text, code);
  add_loosely(folded_, folded(text), code);
  // Codes such as "250.1" and "250.10", or "7" and "07", differ unless they are declared numbers.
  const auto number = plain_number(text);
  if (number && std::abs(*number) < 0x1p53 &&
      (numeric_ || text == number_text(std::trunc(*number)))) {
    add_loosely(numbers_, *number, code);
  }
}

Cell<std::int32_t> CategoryIndex::find(std::string_view trimmed, DecimalMark mark) const {
  const absl::string_view key(trimmed.data(), trimmed.size());
  if (const Cell cell = look_up(exact_, key); cell.status == kGood) return cell;
  if (const Cell cell = look_up(folded_, folded(trimmed)); cell.status == kGood) return cell;
  const bool padded =
      trimmed.size() > 1 && trimmed[0] == '0' && whole_number(trimmed.substr(1, 1)) >= 0;
  if (numbers_.empty() || (padded && !numeric_)) return {kMissingCode, kInvalid};
  const Cell number = read_number(trimmed, mark);
  if (number.status == kGood) return look_up(numbers_, number.value);
  return {kMissingCode, number.status == kAmbiguous ? kAmbiguous : kInvalid};
}

Cell<double> parse_number(std::string_view text, const NumberColumn& column,
                          const MissingMarkers& missing, DecimalMark mark) {
  text = trim(text);
  if (text.empty()) return {kNoNumber, kMissing};
  const Cell cell = read_number(text, mark, column.bounds);
  const bool marked =
      cell.status == kGood ? contains(missing.numbers(), cell.value) : missing.holds(text);
  return marked ? Cell{kNoNumber, kMissing} : cell;
}

Cell<double> parse_date(std::string_view text, const DateColumn& column,
                        const MissingMarkers& missing) {
  text = trim(text);
  if (missing.holds(text)) return {kNoNumber, kMissing};
  const Cell cell = read_date(text, column.format);
  if (cell.status == kGood && contains(missing.dates(), cell.value)) return {kNoNumber, kMissing};
  return cell;
}

Cell<std::int32_t> parse_category(std::string_view text, const CategoryColumn& column,
                                  const CategoryIndex& index, const MissingMarkers& missing,
                                  DecimalMark mark) {
  text = trim(text);
  const Cell cell = index.find(text, mark);
  if (cell.status != kInvalid) return cell;
  if (missing.holds(text)) return {kMissingCode, kMissing};
  if (!missing.numbers().empty() && parse_number(text, {}, missing, mark).status == kMissing) {
    return {kMissingCode, kMissing};
  }
  if (!is_ascii(text) && !is_utf8(text)) return {kMissingCode, kNotUtf8};
  return column.other ? Cell{*column.other, kOther} : cell;
}

Cell<std::string_view> parse_text(std::string_view text, const MissingMarkers& missing,
                                  std::deque<std::string>& store) {
  text = trim(text);
  // Fields of a fixed width are filled with zeros.
  while (text.ends_with('\0')) text = trim(text.substr(0, text.size() - 1));
  if (missing.holds(text)) return {{}, kMissing};
  if (is_ascii(text)) return {text};
  if (!is_utf8(text)) return {{}, kNotUtf8};
  if (auto changed = normalised(text)) return {store.emplace_back(std::move(*changed))};
  return {text};
}

PersonId person_id(std::string_view text) {
  if (const std::int64_t number = whole_number(text); number >= 0) return person_id(number);
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {hash.low64, hash.high64};
}

}  // namespace privet::data
