// Making a dataset's ledger, and reading what it holds. None of this reads the data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "privet/curator/spend.h"

namespace privet::curator {

struct InitRequest {
  Budget total;
  ledger::Composition composition = ledger::Composition::kBasic;
  std::optional<Decimal> max_per_request;

  static InitRequest from(const Options& options);
};

// Gives what `budget` would, with "warnings" for the curator.
Json init(const data::Dataset& dataset, const InitRequest& request);

// The ledger's terms, its total, and what is spent and left once `used` is.
Json balance(const ledger::Filter& filter, const ledger::Cost& used);

// For the curator: the ledger's path and its balance; `budget` adds the history.
Json totals(const data::Dataset& dataset);
Json budget(const data::Dataset& dataset);

// The stored answer of the entry with this number or name, as it was first given. Free.
Answer show(const data::Dataset& dataset, const std::string& number_or_name);

Answer stored_answer(const ledger::Ledger& ledger, const ledger::Entry& entry);
std::optional<std::int64_t> entry_number(std::string_view number_or_name);

}  // namespace privet::curator
