// Which rows a statistic sees, and what it keeps of them. All of it is public.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "privet/data/filter.h"
#include "privet/mechanisms/bounds.h"
#include "privet/mechanisms/cap_choice.h"
#include "privet/mechanisms/capping.h"
#include "privet/mechanisms/distinct_values.h"
#include "privet/mechanisms/key_selection.h"
#include "privet/mechanisms/moments.h"
#include "privet/mechanisms/quantile_grid.h"
#include "privet/stats/grouping.h"

namespace privet::stats {

// The filters and groupings of a request, each once, so that a pass works each out once.
struct Layout {
  std::vector<std::string> columns;  // Every pass reads them all, so the first one checks them all.
  std::vector<data::Filter> filters;
  std::vector<Grouping> groupings;
};

// The number that a row brings. A row whose cell is missing is left out.
struct Value {
  enum Kind : std::uint8_t {
    kNone,      // 0, and no cell is read.
    kPresence,  // 0.
    kItself,    // The number, the date or the category's code.
    kTextKey,   // The number of the text's group in `grouping`.
    kMatch,     // 1 if the cell is `match`, else 0.
  };
  Kind kind = kNone;
  std::string column = {};
  std::string match = {};
  std::size_t grouping = 0;

  bool operator==(const Value&) const = default;
};

// No cap at all. A tally of such a view may be measured for its size, but never gets noise.
inline constexpr mechanisms::Caps kEveryRow{.rows = mechanisms::Caps::kNone};

// The rows that pass the filter and have their keys and their value; then capped.
struct View {
  std::size_t filter = 0;  // In the layout, as is the next.
  std::size_t grouping = 0;
  Value value;
  mechanisms::Caps caps;

  bool operator==(const View&) const = default;
};

// Each can `add` contributions and `merge` another of its kind, exactly and in any order.
using Tally =
    std::variant<mechanisms::GroupMoments, mechanisms::GridCounts, mechanisms::DistinctValues,
                 mechanisms::KeyWeights, mechanisms::CapCounts, mechanisms::Magnitudes>;

struct Question {
  View view;
  Tally tally;  // Empty.
};

}  // namespace privet::stats
