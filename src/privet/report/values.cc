#include "privet/report/values.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "privet/report/estimates.h"
#include "privet/report/page.h"
#include "privet/report/wording.h"

namespace privet::report {
namespace {

constexpr std::size_t kRowsInView = 10;        // Of a long table; the others unfold.
constexpr std::size_t kMostRowsListed = 5000;  // More would make the page slow to open.

// Long labels, such as dates, are thinned and kept within the ends of the column.
Markup tick_labels(const std::vector<Tick>& ticks) {
  const bool are_long =
      std::ranges::any_of(ticks, [](const Tick& tick) { return tick.text.size() > 7; });
  Markup labels;
  for (std::size_t at = 0; at < ticks.size(); at += are_long ? 2 : 1) {
    const auto& [share, text] = ticks[at];
    const char* anchor = "middle";
    if (are_long && share < 0.05) anchor = "start";
    if (are_long && share > 0.95) anchor = "end";
    labels += Markup::of(R"(<text x="{:.2f}%" y="70%" text-anchor="{}">{}</text>)", 100 * share,
                         anchor, text);
  }
  return Markup::of(R"(<svg aria-hidden="true">{}</svg>)", labels);
}

Markup tick_lines(const std::vector<Tick>& ticks) {
  Markup lines;
  for (const Tick& tick : ticks) {
    lines += Markup::of(R"(<line x1="{0:.2f}%" x2="{0:.2f}%" y2="100%" stroke="#e4e7e9"/>)",
                        100 * tick.share);
  }
  return lines;
}

// A short table holds its own chart, as its last column.
Markup rows_table(const Estimates& estimates, std::span<const Estimate> rows) {
  const bool charted = estimates.rows.size() <= kMostNamedRows;
  const Scale scale = estimates.scale(4);
  const std::vector<Tick> ticks = scale.ticks();
  const auto key_cells = [](const std::vector<std::string>& key, const char* if_none) {
    return key.empty() ? Cells{if_none} : Cells(key.begin(), key.end());
  };
  std::vector<Cells> cells = {key_cells(estimates.keys, "group")};
  const std::string kinds = std::string(cells[0].size(), 't') + (charted ? "nnc" : "nn");
  cells[0].insert(cells[0].end(), {"value", "95% interval"});
  if (charted) cells[0].push_back(tick_labels(ticks));
  const Markup grid = tick_lines(ticks);
  for (const Estimate& row : rows) {
    Cells& line = cells.emplace_back(key_cells(row.key, "all"));
    line.reserve(kinds.size());
    line.push_back(Markup::of("<b>{}</b>", estimates.text(row, row.value)));
    line.emplace_back(estimates.text(row, row.low) + " to " + estimates.text(row, row.high));
    if (!charted) continue;
    line.push_back(Markup::of(R"(<svg aria-hidden="true">{}{}</svg>)", grid,
                              interval_mark(estimates, row, scale)));
  }
  return table(kinds, cells);
}

}  // namespace

Markup values_table(const Json& release) {
  const Estimates estimates = Estimates::of(release);
  const std::span rows(estimates.rows);
  if (rows.empty()) return paragraph("No group is large enough to be shown.");
  if (rows.size() <= kMostNamedRows) return rows_table(estimates, rows);

  const auto folded = rows.first(std::min(rows.size(), kMostRowsListed)).subspan(kRowsInView);
  const std::string more = counted(std::ssize(folded), "more row");
  Markup body = figure([&](Canvas& canvas) { draw(canvas, estimates); }) +
                rows_table(estimates, rows.first(kRowsInView)) +
                Markup::of(
                    "<details><summary>Show {0}</summary>{1}</details>\n"
                    "<p class=\"aside on-paper\">The HTML file lists {0}.</p>\n",
                    more, rows_table(estimates, folded));
  if (rows.size() > kMostRowsListed) {
    body +=
        aside(fmt::format("The chart covers all {}. “privet show” with entry {} lists them all.",
                          counted(std::ssize(rows), "row"), plain(release["entry"])));
  }
  return body;
}

}  // namespace privet::report
