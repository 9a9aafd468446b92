// A request set against a dataset's declarations, and what it will cost. No data is read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "privet/data/filter.h"
#include "privet/nn/network.h"
#include "privet/train/encoding.h"
#include "privet/train/request.h"
#include "privet/train/stages.h"

namespace privet::train {

struct Plan {
  Request request;
  Encoding encoding;  // Without the bounds that are to be bought.
  nn::Network network;
  data::Filter filter;
  std::size_t max_rows;
  // The units that are trained on, if that is public. A declared size says nothing of those that
  // pass a filter, so under one the size is bought.
  std::optional<std::int64_t> size;

  Neighbours neighbours() const { return encoding.declarations.neighbours; }
  std::string model_name() const;                         // Never a path.
  std::int64_t training_share(std::int64_t units) const;  // Those expected outside the holdout.
};

std::size_t max_rows_for(const data::Dataset& dataset, const Request& request);  // Of a unit.

Plan make_plan(const data::Dataset& dataset, const Request& request);  // Throws InputError.

// All that decides the answer.
Json details_of(const Plan& plan, const data::Dataset& dataset);

// The labels of the stages, in their order. All but the training stage may be absent.
inline constexpr std::string_view kSizeStage = "size";
inline constexpr std::string_view kBoundsStage = "bounds";  // An event for each unbounded column.
inline constexpr std::string_view kTrainingStage = "training";
inline constexpr std::string_view kHoldoutStage = "holdout";

struct Costing {
  ledger::Stages stages;
  std::optional<Sampling> sampling;  // Unless it waits for a bought size.
};

// With an epsilon, the other stages take their shares out of it. With a noise multiplier, they
// take the same shares of what the training costs, on top.
Costing cost(const Plan& plan, const ledger::Terms& terms);

}  // namespace privet::train
