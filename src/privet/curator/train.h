// Training a model under a dataset's budget.
#pragma once

#include <filesystem>
#include <optional>

#include "privet/curator/spend.h"
#include "privet/train/run.h"

namespace privet::curator {

struct TrainRequest {
  train::Request training;
  Spending spending;
  std::optional<std::filesystem::path> out;  // Without it the model stays in the ledger.
  train::Resources resources;
  std::optional<std::int64_t> checkpoint_steps;

  static TrainRequest from(const Options& options);
};

// The model is in the ledger before it is written to `out`, and a replay writes it again. While the
// run lasts, its checkpoint lies beside `out`, or else beside the ledger.
Json train_model(const data::Dataset& dataset, const TrainRequest& request,
                 const train::Watcher& watcher = {});

}  // namespace privet::curator
