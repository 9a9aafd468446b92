#include "privet/train/external_steps.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

namespace privet::train {
namespace {

constexpr std::size_t kMaxRows = 9;

struct Seen {
  std::size_t covered = 0;  // The rows that the margin for rounding allows for.
  double unit_norm = 0;
  std::size_t largest = 0;  // The rows of a microbatch.
  std::size_t most_parts = 0;
};

// Twenty batches, under a statement that declares 1,000 people whatever there are.
Seen run(std::size_t people, std::size_t rows_each, std::optional<std::size_t> microbatch_rows) {
  const Json statement = {
      {"sample_rate", 0.2},    {"expected_batch_size", 200}, {"size", 1000},
      {"noise_multiplier", 1}, {"max_grad_norm", 1},         {"neighbours", "add-remove"},
      {"max_rows", kMaxRows},  {"privacy_unit", "id"},       {"parameters", 10}};
  std::vector<std::int64_t> unit_of_row(people * rows_each);
  for (std::size_t row = 0; row < unit_of_row.size(); ++row) {
    unit_of_row[row] = static_cast<std::int64_t>(row % people);
  }
  Seen seen;
  ExternalSteps steps(statement, {unit_of_row.size(), unit_of_row, {}, microbatch_rows, 1, 1},
                      [&](std::size_t rows, std::size_t /*max_unit_rows*/) {
                        seen.covered = rows;
                        return 1e-6 * static_cast<double>(rows);
                      });
  seen.unit_norm = steps.mechanism().margin().unit_norm;
  for (int step = 0; step < 20; ++step) {
    const std::vector<ExternalMicrobatch> batch = steps.draw_batch();
    seen.most_parts = std::max(seen.most_parts, batch.size());
    for (const ExternalMicrobatch& part : batch) {
      seen.largest = std::max(seen.largest, part.rows.size());
    }
  }
  return seen;
}

TEST(ExternalSteps, TheMarginIsPublicAndCoversEveryMicrobatchWithOneMoreUnit) {
  for (const auto size : {std::optional<std::size_t>(), {1}, {40}, {700}, {3000}, {100'000}}) {
    const Seen declared = run(1000, 1, size);
    // Far more people than declared, with more rows than are kept, overflow every first deal.
    const Seen crowded = run(6000, kMaxRows + 2, size);
    EXPECT_EQ(crowded.unit_norm, declared.unit_norm);
    EXPECT_LE(crowded.largest + kMaxRows, crowded.covered);
    EXPECT_LE(declared.largest + kMaxRows, declared.covered);
  }
}

// Were the count taken from the data, 100 people would need only one microbatch.
TEST(ExternalSteps, TheCountOfMicrobatchesFollowsTheDeclaredSize) {
  EXPECT_EQ(run(100, 1, 60).most_parts, 4U);
  EXPECT_EQ(run(500, 1, 60).most_parts, 4U);
}

}  // namespace
}  // namespace privet::train
