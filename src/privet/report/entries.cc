#include "privet/report/entries.h"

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
  for (const Estimate& row : rows) {
    Cells& line = cells.emplace_back(key_cells(row.key, "all"));
    line.push_back(Markup::of("<b>{}</b>", estimates.text(row, row.value)));
    line.emplace_back(estimates.text(row, row.low) + " to " + estimates.text(row, row.high));
    if (!charted) continue;
    line.push_back(Markup::of(R"(<svg aria-hidden="true">{}{}</svg>)", tick_lines(ticks),
                              interval_mark(estimates, row, scale)));
  }
  return table(kinds, cells);
}

Markup values_of(const Json& release) {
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

std::string origin_text(bool is_bought) { return is_bought ? " (estimated with noise)" : ""; }

std::string noise_text(const Json& noise) {
  if (noise["mechanism"] == "none") {
    return noise["sensitivity"] == 0 ? "No noise: the declarations alone give this answer."
                                     : "No noise was added.";
  }
  const std::string size =
      fmt::format("of scale {}{}, for a sensitivity of {}.", rough(noise["scale"]),
                  noise.contains("unit")    ? " in ranks"
                  : noise.contains("parts") ? " on each total behind the value"
                                            : "",
                  rough(noise["sensitivity"]));
  if (noise["mechanism"] == "exponential") return "A random choice, with weights " + size;
  return capitalised(plain(noise["mechanism"])) + " noise " + size;
}

// All that stands between the data and the values.
std::string method_text(const Json& release) {
  const Json bought = release.value("bought", Json::object());
  std::string text = noise_text(release["noise"]);
  if (release.contains("bounds")) {
    const Json& bounds = release["bounds"];
    const bool dated = !release["rows"].empty() && release["rows"][0].contains("date");
    text += dated ? " Dates are held within their declared bounds."
                  : fmt::format(" Values are held between {} and {}{}.", exact(bounds[0]),
                                exact(bounds[1]), origin_text(bought.contains("bounds")));
  }
  if (release["privacy_unit"] != "row") {
    text += " A person adds at most " + counted(release["max_rows"], "row");
    if (!release["keys"].empty()) text += " in " + counted(release["max_groups"], "group");
    text += origin_text(bought.contains("max_rows") || bought.contains("max_groups")) + ".";
  }
  if (release.contains("denominator")) {
    text +=
        fmt::format(" The sum is divided by the public number {}.", exact(release["denominator"]));
  }
  if (release.contains("threshold")) {
    text += " Small groups are left out, so an absent group does not mean zero.";
  }
  if (release.contains("suppressed")) {
    text += fmt::format(" Suppressed for a noisy count below {}: {}.",
                        exact(release["suppress_below"]), counted(release["suppressed"], "row"));
  }
  if (release.contains("nonnegative")) text += " Negative values are raised to 0.";
  return text;
}

Markup release_body(const Json& release) {
  Markup body = values_of(release) + aside(method_text(release));
  if (release.contains("warning")) body += caution(plain(release["warning"]));
  return body;
}

void add_filter(const Json& answer, std::vector<Fact>& items) {
  if (answer["where"].empty()) return;
  items.push_back({"Only rows where", listed(plain_each(answer["where"]))});
}

void add_scores(const Json& scores, const std::string& where, std::vector<Fact>& items) {
  const bool classifies = scores.contains("accuracy");
  const auto shown = [&](const char* key) {
    return classifies ? percent(scores[key]) : rough(scores[key]);
  };
  items.push_back(
      {classifies ? "Accuracy" : "Typical error (RMSE)",
       Markup::of("<b>{}</b>{} (with the noise, {} to {})", shown(classifies ? "accuracy" : "rmse"),
                  where, shown("low"), shown("high"))});
  if (scores.contains("auc")) items.push_back({"AUC", rough(scores["auc"]) + where});
}

Markup model_body(const Json& model) {
  const bool has_people = model["privacy_unit"] != "row";
  const char* units = has_people ? "people" : "rows";
  const bool external = model["kind"] != "train";
  std::vector<Fact> items;
  if (!external) {
    items.push_back({"Predicts", fmt::format("{}, from {}", plain(model["target"]),
                                             listed(plain_each(model["features"])))});
  }
  items.push_back(
      {"Model", plain(model["model"]) + ", " + counted(model["parameters"], "parameter")});
  if (!external) add_filter(model, items);
  items.push_back({"Planned for", fmt::format("{} {}{}", exact(model["size"]), units,
                                              origin_text(model["size_source"] == "bought"))});
  items.push_back({"Training", fmt::format("{} ({} passes), each on a random sample of about {} {}",
                                           counted(model["steps"], "step"), rough(model["epochs"]),
                                           rough(model["expected_batch_size"]), units)});
  if (has_people) items.push_back({"Rows a person", "at most " + exact(model["max_rows"])});
  items.push_back(
      {"Protection",
       model["noise_multiplier"] == 0
           ? "None: no noise was added"
           : fmt::format("Each {}’s pull on a step is limited to {} (the clip norm), and noise of "
                         "{} times that limit is added",
                         has_people ? "person" : "row", rough(model["max_grad_norm"]),
                         rough(model["noise_multiplier"]))});
  const Json bought = model.value("bought_bounds", Json::object());
  for (const auto& [column, bounds] : bought.items()) {
    items.push_back(
        {"Bounds of " + column, exact(bounds["lower"]) + " to " + exact(bounds["upper"]) +
                                    (bounds["guess"] == true ? " (a guess)" : origin_text(true))});
  }
  if (model.contains("holdout")) {
    const Json& holdout = model["holdout"];
    add_scores(holdout, fmt::format(" on the {} held out", percent(holdout["share"])), items);
  }
  if (!external) return facts(items);
  return facts(items) +
         aside(
             "The model and the training loop are the curator’s own code. privet drew the batches, "
             "clipped, added the noise and counted the steps; the run may have stopped early. The "
             "guarantee assumes that this code treats each example on its own, and lets the data "
             "reach the model in no other way.");
}

Markup answer_body(const Json& answer) {
  if (answer.contains("statistic")) return release_body(answer);
  Markup body;
  if (answer.contains("releases")) {
    for (const Json& release : answer["releases"]) {
      body += Markup::of("<h4>{}</h4>\n{}", capitalised(plain(release["summary"])),
                         release_body(release));
    }
  } else if (answer.value("kind", "") == "train" ||
             answer.value("kind", "") == "external training") {
    body = model_body(answer);
  } else if (answer.value("kind", "") == "evaluate") {
    std::vector<Fact> items;
    add_filter(answer, items);
    add_scores(answer, "", items);
    body = facts(items);
    if (answer["model_private"] != true) {
      body += caution(
          "This model was trained without privacy. The guarantee covers these scores only if it "
          "was not trained on the same people, and privet cannot check that.");
    }
  }
  return body;
}

std::string stages_text(const Json& stages) {
  std::vector<std::string> shares;
  for (const Json& stage : stages) {
    shares.push_back(plain(stage["label"]) + " " + exact(stage["epsilon"]));
  }
  return shares.size() > 1 ? " (epsilon by stage: " + listed(shares) + ")" : "";
}

}  // namespace

Markup entry_article(const Json& entry) {
  return Markup::of(
      "<article id=\"entry-{0}\">\n<p class=\"kicker\">Entry {0} · {1}{2}</p>\n"
      "<h3>{3}</h3>\n{4}</article>\n",
      plain(entry["entry"]), cost_text(entry), stages_text(entry["stages"]),
      capitalised(plain(entry["what"])),
      entry.contains("answer")
          ? answer_body(entry["answer"])
          : caution("This request is paid for and not finished. It counts as spent in full, since "
                    "part of its result may already exist."));
}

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

}  // namespace privet::report
