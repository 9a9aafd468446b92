// DP-SGD over rows that the caller holds: which of them each microbatch has.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "privet/base/json.h"
#include "privet/mechanisms/dp_sgd.h"

namespace privet::train {

// One of several processes that hold the same rows and take each step together.
//
// Claim: their batches together are one Poisson sample, of which one more unit changes only one
// microbatch.
// Why: the common seed gives each unit to one process, independently of the other units, and each
// process samples its own units with its own bits. That holds for every seed, which is no secret.
struct Share {
  std::uint32_t rank = 0;
  std::uint32_t ranks = 1;
  std::uint64_t seed = 0;
};

struct ExternalData {
  std::size_t rows = 0;
  // Numbered from 0 without gaps. Empty where rows are the unit.
  std::span<const std::int64_t> unit_of_row;
  Share share;
  std::optional<std::size_t> microbatch_rows;  // Otherwise a batch is all but never split.
  int workers = 1;
  std::optional<std::uint64_t> insecure_seed;  // The ledger must have allowed it.
};

struct ExternalMicrobatch {
  std::vector<std::int64_t> rows;         // Those of a unit are together.
  std::vector<std::int64_t> unit_of_row;  // From 0 within the microbatch; empty as above.
};

class ExternalSteps {
 public:
  // Arithmetic::rounding of the caller's sums, for microbatches that have this many rows together.
  using Rounding = absl::FunctionRef<double(std::size_t rows, std::size_t max_unit_rows)>;

  // For the run of this statement. Throws InputError for data or arithmetic that does not suit it.
  ExternalSteps(const Json& statement, const ExternalData& data, Rounding rounding);
  ExternalSteps(const ExternalSteps&) = delete;
  ExternalSteps& operator=(const ExternalSteps&) = delete;
  ~ExternalSteps() = default;

  mechanisms::DpSgd& mechanism() { return mechanism_; }
  int workers() const { return workers_; }
  bool dropped_rows() const { return dropped_rows_; }  // For the curator alone.

  std::vector<ExternalMicrobatch> draw_batch();  // None for an empty batch.

 private:
  mechanisms::DpSgd start(const Json& statement, const ExternalData& data, Rounding rounding);
  void keep_share(const ExternalData& data, std::size_t units, std::size_t max_rows,
                  random::BitSource& bits);

  int workers_;
  bool has_people_;
  bool dropped_rows_ = false;
  std::vector<std::uint32_t> rows_;  // Of this process's units, which begin at `starts_`.
  std::vector<std::uint32_t> starts_{0};
  mechanisms::DpSgd mechanism_;
};

}  // namespace privet::train
