// A parcel holds its bucket, counts of the scan and its number of rows, and then its lanes one
// after another: the people, each column and each mask.
#include "privet/stats/cluster/parcels.h"

#include <stdexcept>
#include <utility>

namespace privet::stats::cluster {
namespace {

// A check has no groupings. It scans every column, and then needs only the people.
std::size_t columns_packed(const Layout& layout) {
  return layout.groupings.empty() ? 0 : layout.columns.size();
}

class Packer {
 public:
  void add(const data::Batch& batch, std::size_t columns) {
    buckets_.assign(batch.rows, batches_++ % kBuckets);
    for (std::size_t row = 0; row < batch.people.size(); ++row)
      buckets_[row] = batch.people[row].high % kBuckets;
    for (const std::size_t bucket : buckets_) ++rows_[bucket];
    next_lane_ = 0;
    if (!batch.people.empty()) scatter(batch.people);
    for (const auto& column : std::span(batch.columns).first(columns))
      std::visit([&](const auto& cells) { scatter(cells); }, column);
    for (const auto& mask : batch.masks) scatter(mask);
  }

  // Bucket 0 carries the counts, so it is sent even if it is empty.
  std::vector<Parcel> finish(const data::ScanCounts& counts) const {
    std::vector<Parcel> parcels;
    for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
      if (bucket > 0 && rows_[bucket] == 0) continue;
      std::string bytes;
      put(bytes, bucket);
      put_counts(bytes, bucket == 0 ? counts : data::ScanCounts());
      put(bytes, rows_[bucket]);
      for (const auto& lane : lanes_) bytes += lane[bucket];
      parcels.push_back({bucket, std::move(bytes)});
    }
    return parcels;
  }

 private:
  template <typename Cell>
  void scatter(std::span<const Cell> cells) {
    if (next_lane_ == lanes_.size()) lanes_.emplace_back(kBuckets);
    const std::span<std::string> lane = lanes_[next_lane_++];
    for (std::size_t row = 0; row < cells.size(); ++row) {
      if constexpr (std::is_same_v<Cell, std::string_view>) {
        put_text(lane[buckets_[row]], cells[row]);
      } else {
        put(lane[buckets_[row]], cells[row]);
      }
    }
  }
  static void scatter(const data::Arrays&) { throw std::logic_error("no release reads arrays"); }

  std::vector<std::vector<std::string>> lanes_;  // Each by bucket.
  std::vector<std::size_t> rows_ = std::vector<std::size_t>(kBuckets);
  std::vector<std::size_t> buckets_;  // Of the batch's rows.
  std::size_t next_lane_ = 0;
  std::size_t batches_ = 0;
};

template <typename Cell>
std::span<const Cell> take_lane(ByteReader& reader, std::size_t rows, std::vector<Cell>& cells) {
  if constexpr (std::is_same_v<Cell, std::string_view>) {
    cells.clear();
    while (cells.size() < rows) cells.push_back(reader.take_text());
  } else {
    reader.take(rows, cells);
  }
  return cells;
}

}  // namespace

std::vector<Parcel> pack(const Brief& brief, std::shared_ptr<const data::Source> rows) {
  data::Dataset dataset = brief.dataset;
  dataset.source = std::move(rows);
  ThreadPool pool(1);  // A task has one core.
  Packer packer;
  const data::ScanCounts counts = data::scan(
      dataset, LayoutScan(dataset, brief.layout).request, pool,
      [&](int, const data::Batch& batch) { packer.add(batch, columns_packed(brief.layout)); });
  return packer.finish(counts);
}

void put_counts(std::string& bytes, const data::ScanCounts& counts) {
  put(bytes, counts.rows);
  put_size(bytes, counts.columns.size());
  for (const data::CellCounts& column : counts.columns) put(bytes, column);
}

void add_counts(ByteReader& reader, data::ScanCounts& counts) {
  counts.rows += reader.take<std::int64_t>();
  std::vector<data::CellCounts> columns;
  reader.take(reader.take_size(), columns);
  counts.columns.resize(std::max(counts.columns.size(), columns.size()));
  for (std::size_t at = 0; at < columns.size(); ++at) {
    counts.columns[at].missing += columns[at].missing;
    counts.columns[at].invalid += columns[at].invalid;
    counts.columns[at].clamped += columns[at].clamped;
    counts.columns[at].other += columns[at].other;
  }
}

Unpacker::Unpacker(const Brief& brief)
    : has_people_(brief.dataset.has_people()),
      masks_(LayoutScan(brief.dataset, brief.layout).request.masks.size()) {
  for (const std::string& name :
       std::span(brief.layout.columns).first(columns_packed(brief.layout))) {
    const data::Column& column = brief.dataset.column(name);
    Cells& cells = columns_.emplace_back();
    if (!column.labels().empty()) cells = std::vector<std::int32_t>();
    if (column.as<data::TextColumn>() != nullptr) cells = std::vector<std::string_view>();
  }
}

Unpacker::Unpacked Unpacker::unpack(std::string_view parcel, data::ScanCounts& counts) {
  ByteReader reader(parcel);
  Unpacked unpacked{reader.take<std::size_t>(), {}};
  add_counts(reader, counts);
  data::Batch& batch = unpacked.batch;
  batch.rows = reader.take<std::size_t>();
  if (has_people_) batch.people = take_lane(reader, batch.rows, people_);
  for (Cells& column : columns_) {
    std::visit(
        [&](auto& cells) { batch.columns.emplace_back(take_lane(reader, batch.rows, cells)); },
        column);
  }
  for (auto& mask : masks_) batch.masks.push_back(take_lane(reader, batch.rows, mask));
  require_intact(reader.at_end() && unpacked.bucket < kBuckets);
  return unpacked;
}

}  // namespace privet::stats::cluster
