// Events files, and events as ledgers store them.
#include <nlohmann/json.hpp>

#include "harness.h"
#include "privet/accounting/accountant.h"

namespace privet::fuzz {

void try_input(std::string_view input) {
  using namespace accounting;
  const Events events = events_from_json(parse_json(input, "the input"));
  const std::string text = json_text(to_json(events));
  require_accepted([&] {
    require(events_from_json(parse_json(text, "the copy")) == events, "stored events read back");
  });
  if (events.size() > 2 || !is_new(text)) return;
  const Bound bound = epsilon_bound(events, Decimal("1e-6"), Method::kBest, Precision::kRough);
  require(bound.value >= 0, "epsilon is a number of 0 or more");
}

}  // namespace privet::fuzz
