// Reading a source against its dataset file. The figures are exact, so they are for the curator.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "privet/base/threads.h"
#include "privet/data/dataset.h"
#include "privet/data/scan.h"

namespace privet::data {

struct CapLoss {
  std::int64_t max_rows = 0;
  std::int64_t rows_lost = 0;
  std::int64_t people_capped = 0;
};

struct CheckResult {
  ScanCounts counts;       // Of every declared column, in order.
  std::int64_t units = 0;  // People, or rows where each row is one.
  // At round caps up to the first that loses nothing, and at the declared one. Empty without IDs.
  std::vector<CapLoss> caps;
};

CheckResult check(const Dataset& dataset, ThreadPool& pool);

// Its two halves, for rows that are scanned elsewhere. `for_each_batch` hands over all rows of its
// people, and the counts are of every declared column.
using PeopleByRows = std::map<std::int64_t, std::int64_t>;  // How many have each number of rows.
using CountRows = absl::FunctionRef<void(int worker, const Batch&)>;
PeopleByRows count_people(int workers, absl::FunctionRef<void(CountRows)> for_each_batch);
CheckResult check_result(const Dataset& dataset, ScanCounts counts,
                         const PeopleByRows& people_by_rows);

// Under replace-one, throws InputError unless `public_size` is exactly the number of units in the
// source, before any filter. The second form counts them, in a pass of its own.
void require_public_size(const Dataset& dataset, std::int64_t units);
void require_public_size(const Dataset& dataset, ThreadPool& pool);

}  // namespace privet::data
