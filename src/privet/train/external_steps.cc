#include "privet/train/external_steps.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <string>

#include "privet/accounting/normal.h"
#include "privet/train/workload.h"

namespace privet::train {
namespace {

constexpr double kLeastClipShare = 0.75;

// How many rows people have is not public. Room for more would cost every run more of its margin.
constexpr std::size_t kUsualUnitRows = 4;

// More than a batch of such units has, but for a chance below 1e-20, if the public size is right.
std::size_t ample_rows(double batch, std::size_t unit_rows) {
  return static_cast<std::size_t>(batch + 10 * std::sqrt(batch) + 16) * unit_rows;
}

std::size_t default_rows(double batch, std::size_t max_rows) {
  return std::max(ample_rows(batch, std::min(max_rows, kUsualUnitRows)), max_rows);
}

// Each microbatch costs the caller a pass through its model, and one that comes out too large is
// split, so the count is the one that expects the fewest passes. People are taken to have one row.
mechanisms::MicrobatchShape shape_of(double batch, std::size_t max_rows, const ExternalData& data) {
  const std::size_t capacity =
      std::clamp(data.microbatch_rows.value_or(default_rows(batch, max_rows)), max_rows,
                 ample_rows(batch, max_rows));
  const auto room = static_cast<double>(capacity);
  const double own = batch / data.share.ranks;
  const auto passes = [&](double count) {
    const double mean = own / count;
    return count * (1 + accounting::normal_tail((room + 0.5 - mean) / std::sqrt(mean)));
  };
  double best = std::ceil(own / room);
  while (passes(best + 1) < passes(best)) ++best;
  return {static_cast<std::size_t>(best), capacity};
}

// Claim: the settings are public, and the margin covers every microbatch that any data can give.
// Why: they follow from the statement, the number of ranks and the size asked for, and from no
// count of the data's. The shape's count only spares passes: whatever it is, a microbatch that
// passes the shape's max_rows is split, and `rows` is no less than that.
mechanisms::DpSgdSettings settings_for(const Json& statement, const ExternalData& data,
                                       ExternalSteps::Rounding rounding) {
  const double batch = statement.at("expected_batch_size");
  const std::size_t max_rows = statement.at("max_rows");
  const double clip = number_from_json(statement.at("max_grad_norm"));
  const mechanisms::MicrobatchShape shape = shape_of(batch, max_rows, data);
  // As in the native trainer, small microbatches share one margin, and so give one update.
  const std::size_t rows =
      std::max(shape.max_rows, std::min(default_rows(batch, max_rows), kMaxMicrobatchRows));
  return {.clip_norm = std::isinf(clip) ? std::nullopt : std::optional(ClipNorm(clip)),
          .public_size = statement.at("size"),
          .arithmetic = {statement.at("parameters"), max_rows, rounding(rows + max_rows, max_rows)},
          .microbatches = shape,
          .workers = data.workers};
}

std::size_t units_in(const ExternalData& data) {
  if (data.rows > mechanisms::kMaxTrainingUnits) {
    throw InputError("privet trains on at most {} rows", mechanisms::kMaxTrainingUnits);
  }
  if (data.unit_of_row.empty()) return data.rows;
  return static_cast<std::size_t>(std::ranges::max(data.unit_of_row)) + 1;
}

void require_unit(const std::string& unit, bool has_people) {
  if (unit != "row" && !has_people) {
    throw InputError(
        "this ledger protects people (privacy_unit = \"{}\"), so give unit_ids: the person of each "
        "row of the dataset",
        unit);
  }
  // A row more would change its person's clipped gradient, by up to twice the clip norm.
  if (unit == "row" && has_people) {
    throw InputError(
        "unit_ids makes people the privacy unit, but this ledger was made for rows, and epsilons "
        "for different units do not add up. Use a ledger whose privacy_unit names the ID.");
  }
}

}  // namespace

ExternalSteps::ExternalSteps(const Json& statement, const ExternalData& data, Rounding rounding)
    : workers_(data.workers),
      has_people_(!data.unit_of_row.empty()),
      mechanism_(start(statement, data, rounding)) {
  const double kept =
      mechanism_.margin().unit_norm / number_from_json(statement.at("max_grad_norm"));
  if (kept < kLeastClipShare) {
    throw InputError(
        "the margin for rounding would take {:.0f}% of max_grad_norm. Give a smaller "
        "microbatch_size or max_rows, or train fewer parameters.",
        100 * (1 - kept));
  }
}

mechanisms::DpSgd ExternalSteps::start(const Json& statement, const ExternalData& data,
                                       Rounding rounding) {
  const accounting::SampledGaussian event{
      SampleRate(statement.at("sample_rate").get<double>()),
      NoiseMultiplier(statement.at("noise_multiplier").get<double>()),
      parse_neighbours(statement.at("neighbours").get<std::string>())};
  require_unit(statement.at("privacy_unit"), has_people_);
  const std::size_t units = units_in(data);
  if (event.neighbours == Neighbours::kReplaceOne && units != statement.at("size")) {
    throw InputError(
        "this ledger has replace-one neighbours, under which public_size must be the exact number "
        "of units in the dataset, and it is not");
  }
  // The seed itself keys the receipt's noise, which must be independent of the batches.
  auto bits = data.insecure_seed
                  ? random::BitSource::insecure(~(*data.insecure_seed + data.share.rank))
                  : random::BitSource::secure();
  keep_share(data, units, statement.at("max_rows"), bits);
  return {event,
          bits,
          settings_for(statement, data, rounding),
          {starts_.size() - 1,
           [this](std::uint32_t unit) { return starts_[unit + 1] - starts_[unit]; }}};
}

void ExternalSteps::keep_share(const ExternalData& data, std::size_t units, std::size_t max_rows,
                               random::BitSource& bits) {
  const auto unit_of = [&](std::size_t row) {
    return has_people_ ? static_cast<std::size_t>(data.unit_of_row[row]) : row;
  };
  // A counting sort by unit. Placing rows from the back turns each end into a start.
  std::vector<std::uint32_t> starts(units + 1);
  for (std::size_t row = 0; row < data.rows; ++row) ++starts.at(unit_of(row));
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint32_t> sorted(data.rows);
  for (auto row = static_cast<std::uint32_t>(data.rows); row-- > 0;) {
    sorted[--starts[unit_of(row)]] = row;
  }

  std::vector<std::uint32_t> owners(units);
  auto common_bits = random::BitSource::insecure(data.share.seed);
  random::fill_below(common_bits, data.share.ranks, owners);
  for (std::size_t unit = 0; unit < units; ++unit) {
    if (owners[unit] != data.share.rank) continue;
    std::span rows(sorted.data() + starts[unit], sorted.data() + starts[unit + 1]);
    if (rows.size() > max_rows) {
      bits.shuffle(rows);
      rows = rows.first(max_rows);
      dropped_rows_ = true;
    }
    rows_.insert(rows_.end(), rows.begin(), rows.end());
    starts_.push_back(static_cast<std::uint32_t>(rows_.size()));
  }
}

std::vector<ExternalMicrobatch> ExternalSteps::draw_batch() {
  const mechanisms::BoundedMicrobatches& drawn = mechanism_.draw_batch();
  std::vector<ExternalMicrobatch> batch(drawn.size());
  for (std::size_t index = 0; index < batch.size(); ++index) {
    auto& [rows, unit_of_row] = batch[index];
    rows.reserve(drawn[index].size());
    std::int64_t place = 0;
    for (const std::uint32_t unit : drawn[index]) {
      for (auto at = starts_[unit]; at < starts_[unit + 1]; ++at) rows.push_back(rows_[at]);
      if (has_people_) unit_of_row.resize(rows.size(), place++);
    }
  }
  return batch;
}

}  // namespace privet::train
