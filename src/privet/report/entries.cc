#include "privet/report/entries.h"

#include <nlohmann/json.hpp>

#include "privet/report/page.h"
#include "privet/report/values.h"
#include "privet/report/wording.h"

namespace privet::report {
namespace {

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
  Markup body = values_table(release) + aside(method_text(release));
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

}  // namespace privet::report
