#include "privet/report/guarantee_charts.h"

#include <algorithm>
#include <cmath>

#include "privet/base/threads.h"

namespace privet::report {
namespace {

using accounting::Events;
using accounting::Method;

constexpr double kLeastRate = 1e-4;

Events first_of(const Events& events, std::int64_t steps) {
  Events first;
  for (const auto& [event, count] : events) {
    if (steps == 0) break;
    first.push_back({event, std::min(count, steps)});
    steps -= first.back().count;
  }
  return first;
}

Series epsilon_series(const Events& events, const Decimal& delta, Method method) {
  std::int64_t total = 0;
  for (const accounting::Repeated& repeated : events) total += repeated.count;
  // Each point of a long schedule is costly.
  const double points = events.size() > 32 ? 8 : 40;
  Series series{method == Method::kBest ? "upper bound" : fmt::format("by {}", to_text(method)),
                {}};
  for (int point = 0; point <= points; ++point) {
    // Closer together at the start, where the curve is steep.
    const double steps = std::round(static_cast<double>(total) * std::pow(point / points, 2));
    if (series.points.empty() || steps != series.points.back().x)
      series.points.push_back({steps, 0});
  }
  ThreadPool().for_each(series.points.size(), [&](int /*worker*/, std::size_t index) {
    Point& point = series.points[index];
    const Events first = first_of(events, static_cast<std::int64_t>(point.x));
    point.y = epsilon_bound(first, delta, method, accounting::Precision::kRough).value;
  });
  return series;
}

Series roc_series(std::string label, const accounting::TradeOff& curve, Stroke stroke) {
  constexpr double kPoints = 200;
  Series series{std::move(label), {}, stroke};
  for (int point = 0; point <= kPoints; ++point) {
    const double rate = std::pow(kLeastRate, 1 - point / kPoints);
    series.points.push_back({rate, curve.max_tpr(rate)});
  }
  return series;
}

}  // namespace

Chart epsilon_chart(const Events& events, const Decimal& delta, Method method) {
  Chart chart{fmt::format("Epsilon against steps, at delta {}", delta.text()),
              {.label = "steps", .low = 0},
              {.label = "epsilon", .low = 0},
              {epsilon_series(events, delta, Method::kBest)}};
  if (method != Method::kBest && method != Method::kPld) {
    chart.series.push_back(epsilon_series(events, delta, method));
  }
  return chart;
}

Chart risk_chart(const accounting::Risk& risk) {
  const auto axis = [](const char* label) { return Axis{label, true, kLeastRate, 1}; };
  Chart chart{"The most that any membership attack can achieve",
              axis("share of non-members wrongly flagged (false-positive rate)"),
              axis("share of members found (true-positive rate)"),
              {}};
  if (risk.from_whole_curve) {
    chart.series.push_back(
        roc_series("limit from the whole trade-off curve", risk.curve, Stroke::kSolid));
  }
  if (const auto& guarantee = risk.guarantee) {
    chart.series.push_back(
        roc_series(fmt::format("limit from epsilon {} and delta {} alone",
                               guarantee->epsilon.text(), guarantee->delta.text()),
                   accounting::TradeOff(*guarantee),
                   risk.from_whole_curve ? Stroke::kDashed : Stroke::kSolid));
  }
  chart.series.push_back({"guessing", {{kLeastRate, kLeastRate}, {1, 1}}, Stroke::kGuide});
  return chart;
}

}  // namespace privet::report
