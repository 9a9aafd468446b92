// Checked and decoded rows, packed by person for a shuffle.
//
// Claim: all rows of a person get the same bucket, on whichever machine they are read.
// Why: the bucket is a function of the PersonId, which is what identifies a person on one machine.
// The cluster's own idea of equal IDs (its padding, collations, signed zeros) has no part in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "privet/stats/cluster/brief.h"
#include "privet/stats/cluster/bytes.h"
#include "privet/stats/reader.h"

namespace privet::stats::cluster {

// The most tasks that can cap at once. More buckets would make the parcels small.
inline constexpr std::size_t kBuckets = 1024;

struct Parcel {
  std::size_t bucket = 0;  // Where each row is a unit, it means nothing.
  std::string bytes;
};

// Scans some rows of the briefed dataset, and gives at most one parcel for each bucket. Throws
// InputError for bad input.
std::vector<Parcel> pack(const Brief& brief, std::shared_ptr<const data::Source> rows);

void put_counts(std::string& bytes, const data::ScanCounts& counts);
void add_counts(ByteReader& reader, data::ScanCounts& counts);

// Gives back the batches that the scans made, regrouped.
class Unpacker {
 public:
  explicit Unpacker(const Brief& brief);

  struct Unpacked {
    std::size_t bucket = 0;
    data::Batch batch;  // May have no rows.
  };

  // It points into `parcel`, and lasts until the next call. Over all parcels, `counts` add up to
  // those of the scans.
  Unpacked unpack(std::string_view parcel, data::ScanCounts& counts);

 private:
  using Cells =
      std::variant<std::vector<double>, std::vector<std::int32_t>, std::vector<std::string_view>>;

  bool has_people_;
  std::vector<data::PersonId> people_;
  std::vector<Cells> columns_;
  std::vector<std::vector<std::uint8_t>> masks_;
};

}  // namespace privet::stats::cluster
