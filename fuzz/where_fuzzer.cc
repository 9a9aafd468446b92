// The clauses of --where, one a line. Their stored spelling selects the same rows.
#include <absl/strings/str_split.h>

#include "harness.h"
#include "privet/data/filter.h"

namespace privet::fuzz {

void try_input(std::string_view input) {
  static const data::Dataset kDataset = data::parse_declarations(kVisits);
  const std::vector<std::string> clauses = absl::StrSplit(std::string(input), '\n');
  const data::Filter filter = data::parse_filter(kDataset, clauses);
  const auto same = [](const data::Condition& a, const data::Condition& b) {
    return a.column == b.column && a.comparison == b.comparison && a.values == b.values &&
           a.text == b.text;
  };
  require_accepted([&] {
    for (const std::vector<std::string>& spelled : {filter.texts(), {filter.text()}}) {
      const data::Filter again = data::parse_filter(kDataset, spelled);
      require(std::ranges::equal(filter.conditions, again.conditions, same), "a filter reads back");
    }
  });
}

}  // namespace privet::fuzz
