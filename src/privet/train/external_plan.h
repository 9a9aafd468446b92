// A run whose model and gradients are the caller's, as under PyTorch, and what it will cost.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "privet/data/dataset.h"
#include "privet/ledger/stage.h"
#include "privet/train/request.h"

namespace privet::train {

inline constexpr std::string_view kExternalKind = "external training";

struct ExternalPlan {
  data::Dataset declarations;  // With a public size, and no columns.
  Request request;             // With a batch size and a length.
  std::size_t parameters;

  // Reads "model", "parameters" and "public-size" beside the settings of `train`. The last may be
  // left to the dataset. Throws InputError.
  static ExternalPlan from(const data::Dataset& dataset, const Options& options);

  std::int64_t size() const { return declarations.public_size.value(); }
  std::size_t max_rows() const;
  Json details() const;                                  // All that decides the guarantee.
  ledger::Stage cost(const ledger::Terms& terms) const;  // The only stage.
};

}  // namespace privet::train
