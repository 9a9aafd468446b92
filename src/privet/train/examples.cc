#include "privet/train/examples.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

namespace privet::train {

Examples Examples::subset(std::span<const std::uint32_t> units) const {
  Examples part(format_);
  part.storage_ = storage_;
  if (!starts_.empty()) part.starts_.push_back(0);
  for (const std::uint32_t unit : units) {
    std::copy_n(&rows_[first_row(unit)], rows_of(unit), std::back_inserter(part.rows_));
    if (starts_.empty()) continue;
    part.starts_.push_back(static_cast<std::uint32_t>(part.rows()));
    part.people_.push_back(people_[unit]);
  }
  return part;
}

void Examples::append(const Examples& more) {
  if (starts_.empty() != more.starts_.empty()) throw std::logic_error("rows cannot join people");
  for (std::size_t unit = 1; unit < more.starts_.size(); ++unit) {
    starts_.push_back(static_cast<std::uint32_t>(rows() + more.starts_[unit]));
  }
  std::ranges::copy(more.storage_, std::back_inserter(storage_));
  std::ranges::copy(more.rows_, std::back_inserter(rows_));
  std::ranges::copy(more.people_, std::back_inserter(people_));
}

void Examples::cap(std::size_t max_rows, random::BitSource& bits) {
  if (starts_.empty()) return;
  std::uint32_t kept = 0;
  for (std::size_t unit = 0; unit < units(); ++unit) {
    const std::span own(&rows_[starts_[unit]], rows_of(unit));
    if (own.size() > max_rows) bits.shuffle(own);
    starts_[unit] = kept;
    for (const Record& row : own.first(std::min(own.size(), max_rows))) rows_[kept++] = row;
  }
  starts_.back() = kept;
  rows_.resize(kept);
}

double Examples::unscaled(const Feature& feature, bool is_target, std::size_t row) const {
  return is_target ? rows_[row].target : RecordFormat::number(rows_[row], feature);
}

void Examples::scale(const Feature& feature, bool is_target) {
  const Scaling scaling = feature.scaling();
  for (std::size_t row = 0; row < rows(); ++row) {
    const auto value = static_cast<float>(scaling(unscaled(feature, is_target, row)));
    if (is_target) {
      rows_[row].target = value;
    } else {
      RecordFormat::set_number(rows_[row], feature, value);
    }
  }
}

void Examples::gather_units(std::span<const std::uint32_t> units,
                            nn::Microbatch& microbatch) const {
  // A sample is scattered over memory, so each row is asked for well before it is needed.
  constexpr std::size_t kAhead = 8;
  const auto records_of = [this](std::uint32_t unit) {
    return std::span(&rows_[first_row(unit)], rows_of(unit));
  };
  for (const std::uint32_t unit : units) {
    hwy::Prefetch(&records_of(unit).front());
    hwy::Prefetch(&records_of(unit).back());
  }
  microbatch.clear();
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (i + kAhead < units.size()) {
      for (const Record& row : records_of(units[i + kAhead])) format_.prefetch(row);
    }
    for (const Record& row : records_of(units[i])) {
      format_.unpack(row, microbatch.add_row());
    }
    microbatch.end_unit();
  }
}

void Examples::gather_rows(std::size_t first, std::size_t count, nn::Microbatch& microbatch) const {
  microbatch.clear();
  for (const Record& row : std::span(rows_).subspan(first, count)) {
    format_.unpack(row, microbatch.add_row());
  }
}

}  // namespace privet::train
