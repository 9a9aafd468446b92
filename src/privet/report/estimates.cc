#include "privet/report/estimates.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "privet/data/columns.h"
#include "privet/report/wording.h"

namespace privet::report {
namespace {

std::string day_text(double days) { return data::date_text(std::round(days)); }

std::string label_of(const Estimate& row) {
  return row.key.empty() ? "all" : absl::StrJoin(row.key, ", ");
}

void draw_named(Canvas& canvas, const Estimates& estimates) {
  constexpr double kRowHeight = 24;
  const Scale scale = estimates.scale(canvas.intervals() - 2);
  const auto count = static_cast<double>(estimates.rows.size());
  std::vector<Tick> names;
  names.reserve(estimates.rows.size());
  for (double place = 0.5; const Estimate& row : estimates.rows) {
    names.push_back({1 - place++ / count, label_of(row)});
  }
  const Area area = canvas.grid(scale.ticks(), names, kRowHeight * count);
  for (double place = 0; const Estimate& row : estimates.rows) {
    canvas.draw(Markup::of(
        R"(<svg x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}" overflow="visible">{}</svg>)"
        "\n",
        area.left, area.top + kRowHeight * place++, area.width, kRowHeight,
        interval_mark(estimates, row, scale)));
  }
}

// Rows run from left to right. Those that share a stripe are drawn as one, from the least of them
// to the greatest, so no outlier is lost and the picture does not grow with the table.
void draw_outline(Canvas& canvas, const Estimates& estimates) {
  const std::vector<Estimate>& rows = estimates.rows;
  const std::size_t count = rows.size();
  const std::size_t stripes = std::min(count, static_cast<std::size_t>(canvas.width() / 3));
  const auto middle = [](std::size_t index, std::size_t among) {
    return (static_cast<double>(index) + 0.5) / static_cast<double>(among);
  };
  const auto named = static_cast<std::size_t>(canvas.intervals() / 2) + 1;
  std::vector<Tick> names;
  for (std::size_t name = 0; name < named; ++name) {
    const std::size_t at = name * (count - 1) / (named - 1);
    names.push_back({middle(at, count), cut_to(label_of(rows[at]), canvas.width() / 8 + 40)});
  }
  const Scale scale = estimates.scale(6);
  const Area area = canvas.grid(names, scale.ticks(), 220);

  std::string intervals;
  std::string values;
  for (std::size_t stripe = 0; stripe < stripes; ++stripe) {
    const auto sharing =
        std::span(rows).first((stripe + 1) * count / stripes).subspan(stripe * count / stripes);
    const auto line = [&](double Estimate::* from, double Estimate::* to) {
      return fmt::format("M{:.1f} {:.1f}V{:.1f}", area.x(middle(stripe, stripes)),
                         area.y(scale.share(std::ranges::min(sharing, {}, from).*from)),
                         area.y(scale.share(std::ranges::max(sharing, {}, to).*to)));
    };
    intervals += line(&Estimate::low, &Estimate::high);
    values += line(&Estimate::value, &Estimate::value);
  }
  const double thickness = std::clamp(0.7 * area.width / static_cast<double>(stripes), 2.0, 6.0);
  canvas.draw(Markup::of(R"(<g stroke-width="{:.1f}"><path d="{}" stroke="#b5d3e6"/>)"
                         R"(<path d="{}" stroke="#0b5585" stroke-linecap="round"/></g>)",
                         thickness, intervals, values));
  canvas.centred(fmt::format("{}: {} in the order of the table{}", listed(estimates.keys),
                             counted(std::ssize(rows), "row"),
                             stripes < count ? "; a stripe spans several" : ""));
}

}  // namespace

Estimates Estimates::of(const Json& release) {
  const Json& statistic = release["statistic"];
  Estimates estimates{.keys = plain_each(release["keys"]),
                      .rows = {},
                      .are_totals = statistic == "count" || statistic == "histogram" ||
                                    statistic == "sum" || statistic == "distinct"};
  estimates.rows.reserve(release["rows"].size());
  for (const Json& row : release["rows"]) {
    estimates.rows.push_back({plain_each(row["key"]), number_from_json(row["value"]),
                              number_from_json(row["low"]), number_from_json(row["high"])});
    for (const char* field : {"value", "low", "high"}) {
      if (!row[field].is_number_integer()) estimates.are_whole = false;
    }
    estimates.are_dates = row.contains("date");
  }
  return estimates;
}

Scale Estimates::scale(double intervals) const {
  std::vector<double> ends;
  for (const Estimate& row : rows) ends.insert(ends.end(), {row.low, row.high});
  // Noise takes an empty group a little below zero, which is not worth a whole step of the axis.
  if (are_totals) {
    ends.push_back(0);
    return {{.label = {}, .low = std::ranges::min(ends)}, ends, intervals};
  }
  if (!are_dates) return {{}, ends, intervals};
  ends.push_back(ends.front() + intervals);  // So that no two ticks fall on one day.
  return {{.label = {}, .tick_text = day_text}, ends, intervals / 2};
}

std::string Estimates::text(const Estimate& row, double number) const {
  if (are_dates) return day_text(number);
  return are_whole ? exact(number) : rounded(number, row.high - row.low);
}

Markup interval_mark(const Estimates& estimates, const Estimate& row, const Scale& scale) {
  const auto at = [&](double number) { return 100 * scale.share(number); };
  Markup mark;
  if (estimates.are_totals) {
    mark += Markup::of(R"(<rect x="{:.2f}%" y="20%" width="{:.2f}%" height="60%" fill="#cfe3ef"/>)",
                       at(std::min(0.0, row.value)), std::abs(at(row.value) - at(0)));
  }
  return mark + Markup::of(R"(<line x1="{:.2f}%" x2="{:.2f}%" y1="50%" y2="50%" stroke="#0b5585" )"
                           R"(stroke-width="2"/><circle cx="{:.2f}%" cy="50%" r="3.5" )"
                           R"(fill="#0b5585"/>)",
                           at(row.low), at(row.high), at(row.value));
}

void draw(Canvas& canvas, const Estimates& estimates) {
  if (estimates.rows.empty()) {
    canvas.caption("No group can be shown.");
  } else if (estimates.rows.size() <= kMostNamedRows) {
    draw_named(canvas, estimates);
  } else {
    draw_outline(canvas, estimates);
  }
}

}  // namespace privet::report
