// Plan files, as far as a dry run takes them.
#include <nlohmann/json.hpp>

#include "harness.h"
#include "privet/stats/description.h"

namespace privet::fuzz {

void try_input(std::string_view input) {
  static const data::Dataset kDataset = data::parse_declarations(kVisits);
  Options options;
  options.add("plan", saved("plan.toml", input));
  options.add("epsilon", "1");
  // Calibrating with a delta is far slower, so only the plans that ask for one get it.
  if (input.starts_with("# delta")) options.add("delta", "1e-6");
  const stats::Request request = stats::Request::from(kDataset, options);
  if (!is_new(options.delta().text() + json_text(stats::details_of(kDataset, request)))) return;
  const stats::Plan plan(kDataset, request, {});
  const Budget cost = ledger::total_of(plan.stages());
  require(cost.epsilon <= request.budget.epsilon && cost.delta <= request.budget.delta,
          "a plan costs no more than was asked");
  require_accepted([&] { stats::preview(plan); });
}

}  // namespace privet::fuzz
