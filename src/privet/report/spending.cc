#include "privet/report/spending.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "privet/report/page.h"
#include "privet/report/wording.h"

namespace privet::report {
namespace {

// A label or a gap is left out where there is no room for it, so small parts merge.
Markup segment(double from, double share, const char* colour, const std::string& label) {
  Markup shapes = Markup::of(R"(<rect x="{:.3f}%" width="{:.3f}%" height="100%" fill="{}"/>)",
                             100 * from, 100 * share, colour);
  if (share > 0.015 * static_cast<double>(label.size()) + 0.01) {
    shapes += Markup::of(R"(<text x="{:.3f}%" y="65%" fill="#fff">{}</text>)",
                         100 * (from + share / 2), label);
  }
  if (share >= 0.01) {
    shapes += Markup::of(R"(<line x1="{0:.3f}%" x2="{0:.3f}%" y2="100%" stroke="#fff" )"
                         R"(stroke-width="2"/>)",
                         100 * from);
  }
  return shapes;
}

Markup bar(const std::string& meaning, const Markup& segments) {
  return Markup::of(R"(<svg class="bar" role="img" aria-label="{}">)"
                    R"(<rect width="100%" height="100%" fill="#e4e9ed"/>{}</svg>)"
                    "\n{}",
                    meaning, segments, aside(meaning));
}

Markup spending_bar(const Json& record) {
  constexpr const char* kSpent = "#0b5585";
  Markup segments = segment(0, record["share_used"], kSpent, "");
  double from = 0;
  for (const Json& entry : record["entries"]) {
    const double share = entry["share"];
    if (share >= 0.01) segments += segment(from, share, kSpent, plain(entry["entry"]));
    from += share;
  }
  return bar(fmt::format("The bar is the whole budget. Blue is spent ({}), by entry number.",
                         percent(record["share_used"])),
             segments);
}

Markup history_table(const Json& record) {
  const bool is_private = record["private"];
  std::vector<Cells> rows = {{"entry", "request", "epsilon", "delta"}};
  if (is_private) rows[0].emplace_back("share");
  for (const Json& entry : record["entries"]) {
    rows.push_back({plain(entry["entry"]),
                    Markup::of(R"(<a href="#entry-{}">{}</a>{})", plain(entry["entry"]),
                               capitalised(plain(entry["what"])),
                               entry.contains("answer") ? "" : " (unfinished)"),
                    exact(entry["epsilon"]), exact(entry["delta"])});
    if (is_private) rows.back().emplace_back(percent(entry["share"]));
  }
  return table("ntnnn", rows);
}

std::string balance_text(const Json& record) {
  const Json& left = record["remaining"];
  std::string text =
      record.contains("spent")
          ? fmt::format(
                "Each request uses up part of the budget for good, and the parts add up. "
                "Spent: {}. Left: {}.",
                cost_text(record["spent"]), cost_text(left))
          : fmt::format(
                "Each request uses up part of the budget for good. The parts are combined by Rényi "
                "composition, so their epsilons may add up to more than the total while the "
                "guarantee holds; their shares add up. The share used is a measure of room, not a "
                "stronger guarantee. The largest single request that still fits has epsilon {}.",
                exact(left["epsilon"]));
  text += " A request that does not fit is refused";
  if (record.contains("max_per_request")) {
    text += ", and so is any above epsilon " + exact(record["max_per_request"]);
  }
  return text + ".";
}

// From the dry run of one release.
std::string expected_error_text(const Json& release) {
  if (release.contains("error")) {
    return release["error"] == 0 ? "none" : "within " + rough(release["error"]);
  }
  if (release.contains("expected_error")) return "within about " + rough(release["expected_error"]);
  if (release.contains("error_times_rows")) {
    const double most = release["error_times_rows"];
    return fmt::format("within about {} for a group of 100 rows, and {} for one of 10,000",
                       rough(most / 100), rough(most / 10'000));
  }
  if (release.contains("unit_noise")) {
    const Json& least = release["unit_noise"];
    if (release.contains("bounds") || least.contains("parts")) {
      return "not known until a cap or bounds have been estimated";
    }
    return fmt::format("grows with a cap that is estimated first; typically {} at one row a person",
                       rough(least["std"]));
  }
  const Json& noise = release["noise"];
  if (!noise.contains("unit")) return "depends on the size of each group";
  return fmt::format("depends on the data; the rank typically moves by {} rows",
                     rough(noise["std"]));
}

Markup proposal_bar(const Json& record) {
  const double used = record["share_used"];
  const double asked = record["proposal"]["share"];
  return bar(
      fmt::format("The bar is the whole budget. Blue is spent ({}); orange is proposed ({}).",
                  percent(used), percent(asked)),
      segment(0, used, "#0b5585", "spent") +
          segment(used, std::min(asked, 1 - used), "#b35c00", "proposed"));
}

Markup proposal_verdict(const Json& record) {
  const Json& proposal = record["proposal"];
  const std::int64_t runs = proposal["repeat"];
  const std::int64_t fitting = proposal["runs_that_fit"];
  if (fitting == runs) return paragraph(Markup::of("<b>This fits the budget.</b>"));
  const bool has_room = record["share_used"].get<double>() + proposal["share"].get<double>() <= 1;
  return caution(Markup::of(
      "<b>This does not fit the budget.</b> The ledger would accept {} of {}, and then refuse.{}",
      fitting, counted(runs, "run"),
      has_room ? " Epsilon would last: the obstacle is delta, or the limit on one request." : ""));
}

}  // namespace

Markup budget_section(const Json& record) {
  Markup body;
  if (record["private"] == true) body = paragraph(balance_text(record));
  if (record["entries"].empty()) {
    body += paragraph("Nothing has been released yet.");
  } else {
    if (record["private"] == true) body += spending_bar(record);
    body += history_table(record);
  }
  return section(record["private"] == true ? "The budget, and what has spent it" : "Requests",
                 body);
}

Markup proposal_section(const Json& record) {
  const Json& proposal = record["proposal"];
  const Json& run = proposal["run"];
  Markup body = paragraph(
      fmt::format("The proposal is {} of a plan of {}, at {} a run{}. Nothing has been paid for "
                  "it, and no data was read.",
                  counted(proposal["repeat"], "run"),
                  counted(std::ssize(run["releases"]), "statistic"), cost_text(run),
                  proposal["uses_the_rest"] == true ? ": the most that the budget allows" : ""));
  if (record["private"] == true) body += proposal_verdict(record) + proposal_bar(record);
  std::vector<Cells> rows = {{"statistic", "error from the noise, 95 times in 100"}};
  for (const Json& release : run["releases"]) {
    rows.push_back({capitalised(plain(release["summary"])),
                    expected_error_text(release) +
                        (release.contains("threshold") ? "; small groups are left out" : "")});
  }
  return section("Proposed, and not yet paid for", body + table("tt", rows));
}

}  // namespace privet::report
