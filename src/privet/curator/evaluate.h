// Scoring a model on a dataset.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "privet/curator/spend.h"
#include "privet/train/model.h"

namespace privet::curator {

struct EvaluateRequest {
  std::vector<std::string> where;
  // Without one the scores are exact, free and not to be published.
  std::optional<Decimal> epsilon;
  Spending spending;

  static EvaluateRequest from(const Options& options);
};

// The rows are read with the model's bounds and categories. The source, the privacy unit and the
// ledger are the dataset's.
Json evaluate(const train::Model& model, const data::Dataset& dataset,
              const EvaluateRequest& request);

}  // namespace privet::curator
