#include "privet/train/records.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

// A record is the numbers as floats, the indices, and then the arrays as bytes or as floats.

namespace privet::train {
namespace {

constexpr std::size_t kWord = 4;  // The size of a float and of an index.
constexpr std::size_t kCacheLine = 64;

template <typename Value>
void store(std::byte* place, Value value) {
  std::memcpy(place, &value, sizeof value);
}

inline float stored_form(const std::optional<Scaling>& scaling, double value) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  return static_cast<float>(scaling ? (*scaling)(value) : std::clamp(value, -kLargest, kLargest));
}

std::optional<Scaling> scaling_of(const Feature& feature) {
  return feature.bounds ? std::optional(feature.scaling()) : std::nullopt;
}

void pack_numbers(const Feature& feature, data::Numbers numbers, std::span<Record> rows) {
  const std::optional<Scaling> scaling = scaling_of(feature);
  const std::size_t place = feature.offset * kWord;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double number = numbers[row];
    if (std::isnan(number)) rows[row].has_missing = true;
    store(rows[row].features + place, stored_form(scaling, number));
  }
}

void pack_codes(const Feature& feature, data::Codes codes, std::size_t place,
                std::span<Record> rows) {
  const std::size_t missing = feature.missing.value();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::size_t index = codes[row] == data::kMissingCode
                                  ? missing
                                  : feature.offset + static_cast<std::size_t>(codes[row]);
    store(rows[row].features + place, static_cast<std::uint32_t>(index));
  }
}

void pack_arrays(const Feature& feature, const data::Arrays& arrays, std::size_t place,
                 std::span<Record> rows) {
  const Scaling scaling = feature.scaling();
  const auto pack = [&](auto elements) {
    for (const Record& row : rows) {
      std::byte* out = row.features + place;
      if (row.byte_arrays) {
        std::memcpy(out, elements.data(), feature.width);
      } else {
        for (std::size_t i = 0; i < feature.width; ++i) {
          const auto value = static_cast<float>(scaling(static_cast<double>(elements[i])));
          store(out + i * kWord, std::isnan(value) ? 0.0F : value);
        }
      }
      elements = elements.subspan(feature.width);
    }
  };
  std::visit(pack, arrays);
}

void pack_targets(const Feature& target, const data::Batch& batch, std::span<Record> rows) {
  const std::size_t column = batch.columns.size() - 1;
  const std::optional<Scaling> scaling = scaling_of(target);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (target.kind == Feature::kNumber) {
      rows[row].target = stored_form(scaling, batch.numbers(column)[row]);
    } else {
      const std::int32_t code = batch.codes(column)[row];
      rows[row].target = code == data::kMissingCode ? std::nanf("") : static_cast<float>(code);
    }
  }
}

// Runs of a fixed length, which compilers turn into vector code.
void widen(const std::uint8_t* __restrict bytes, float slope, float intercept, std::size_t count,
           float* __restrict out) {
  constexpr std::size_t kRun = 16;
  for (; count >= kRun; count -= kRun, bytes += kRun, out += kRun) {
    for (std::size_t i = 0; i < kRun; ++i)
      out[i] = slope * static_cast<float>(bytes[i]) + intercept;
  }
  for (std::size_t i = 0; i < count; ++i) out[i] = slope * static_cast<float>(bytes[i]) + intercept;
}

}  // namespace

RecordFormat::RecordFormat(const Encoding& encoding)
    : features_(encoding.features), target_(encoding.target) {
  for (const Feature& feature : features_) {
    numbers_ += feature.kind == Feature::kNumber ? 1 : 0;
    categories_ += feature.kind == Feature::kCategory ? 1 : 0;
    if (feature.kind != Feature::kArray) continue;
    const auto [slope, intercept] = feature.scaling().line();
    arrays_.push_back(
        {feature.offset, feature.width, static_cast<float>(slope), static_cast<float>(intercept)});
    elements_ += feature.width;
  }
}

std::size_t RecordFormat::record_size(bool byte_arrays) const {
  return (numbers_ + categories_) * kWord + elements_ * (byte_arrays ? 1 : kWord);
}

Records RecordFormat::pack(const data::Batch& batch) const {
  const bool byte_arrays = std::ranges::all_of(batch.columns, [](const auto& column) {
    const auto* arrays = std::get_if<data::Arrays>(&column);
    return arrays == nullptr || std::holds_alternative<std::span<const std::uint8_t>>(*arrays);
  });
  const std::size_t size = record_size(byte_arrays);
  Records records{std::make_shared_for_overwrite<std::byte[]>(batch.rows * size),
                  std::vector<Record>(batch.rows, {.byte_arrays = byte_arrays})};
  for (std::size_t row = 0; row < batch.rows; ++row) {
    records.rows[row].features = records.storage.get() + row * size;
  }
  std::size_t next_index = numbers_ * kWord;
  std::size_t next_array = next_index + categories_ * kWord;
  for (std::size_t column = 0; column < features_.size(); ++column) {
    const Feature& feature = features_[column];
    if (feature.kind == Feature::kNumber) {
      pack_numbers(feature, batch.numbers(column), records.rows);
    } else if (feature.kind == Feature::kCategory) {
      pack_codes(feature, batch.codes(column), next_index, records.rows);
      next_index += kWord;
    } else {
      pack_arrays(feature, batch.arrays(column), next_array, records.rows);
      next_array += feature.width * (byte_arrays ? 1 : kWord);
    }
  }
  if (batch.columns.size() > features_.size()) pack_targets(target_, batch, records.rows);
  return records;
}

void RecordFormat::prefetch(const Record& record) const {
  // The processor follows on by itself through a longer record.
  const std::size_t size = std::min(record_size(record.byte_arrays), 16 * kCacheLine);
  for (std::size_t at = 0; at < size; at += kCacheLine) hwy::Prefetch(record.features + at);
  hwy::Prefetch(record.features + size - 1);
}

void RecordFormat::unpack(const Record& record, const nn::Microbatch::Row& row) const {
  const std::byte* in = record.features;
  const auto copy = [&in](auto* out, std::size_t count) {
    if (count > 0) std::memcpy(out, in, count * kWord);
    in += count * kWord;
  };
  row.target = record.target;
  copy(row.dense.data(), numbers_);
  copy(row.indices.data(), categories_);
  if (record.byte_arrays) {
    for (const Array& array : arrays_) {
      widen(reinterpret_cast<const std::uint8_t*>(in), array.slope, array.intercept, array.width,
            row.dense.data() + array.offset);
      in += array.width;
    }
  } else {
    copy(row.dense.data() + numbers_, elements_);
  }
  std::ranges::fill(row.dense.subspan(numbers_ + elements_), 0.0F);
  if (!record.has_missing) return;
  for (const Feature& feature : features_) {
    if (feature.kind != Feature::kNumber || !std::isnan(row.dense[feature.offset])) continue;
    row.dense[feature.offset] = 0;
    if (feature.missing) row.dense[*feature.missing] = 1;
  }
}

float RecordFormat::number(const Record& record, const Feature& feature) {
  float value = 0;
  std::memcpy(&value, record.features + feature.offset * kWord, sizeof value);
  return value;
}

void RecordFormat::set_number(const Record& record, const Feature& feature, float value) {
  store(record.features + feature.offset * kWord, value);
}

}  // namespace privet::train
