#include "privet/cli/release_text.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "privet/cli/table.h"
#include "privet/report/wording.h"

namespace privet::cli {
namespace {

using report::plain;

std::string rough(const Json& number) {
  const double value = number_from_json(number);
  return std::abs(value) >= 1e4 && std::abs(value) < 1e15 ? fmt::format("{:.0f}", value)
                                                          : fmt::format("{:.4g}", value);
}

// An answer may have millions of cells, so these keep clear of the library's iterators and writer.
const Json::object_t& fields_of(const Json& object) {
  return object.get_ref<const Json::object_t&>();
}

std::string cell_text(const Json& cell) {
  return cell.is_number_integer() ? fmt::to_string(cell.get<std::int64_t>()) : plain(cell);
}

Row row_text(const Json::object_t& row, std::size_t cells) {
  const Json& low = row.at("low");
  const Json& high = row.at("high");
  const bool is_whole =
      row.at("value").is_number_integer() && low.is_number_integer() && high.is_number_integer();
  Row line;
  line.reserve(cells);
  for (const auto& key : fields_of(row.at("key"))) line.push_back(cell_text(key.second));
  for (const auto& [name, cell] : row) {
    if (cell.is_object()) continue;
    const bool is_estimate = !is_whole && (name == "value" || name == "low" || name == "high");
    line.push_back(is_estimate ? report::rounded_bare(cell, high.get<double>() - low.get<double>())
                               : cell_text(cell));
  }
  return line;
}

std::string rows_text(const Json& release) {
  const Json& rows = release["rows"];
  if (rows.empty()) return "No group can be shown.\n";
  std::vector<Row> table(1);
  table.reserve(rows.size() + 1);
  for (const Json& key : release["keys"]) table[0].push_back(key);
  for (const auto& field : fields_of(rows[0])) {
    if (field.first != "key") table[0].push_back(field.first);
  }
  for (const Json& row : rows) table.push_back(row_text(fields_of(row), table[0].size()));
  return table_text(table);
}

std::string limits_text(const Json& release) {
  const Json bought = release.value("bought", Json::object());
  std::string text;
  const auto add = [&](const char* key, const char* label) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", label,
                        release[key].is_null() ? "to be bought" : plain(release[key]));
    if (bought.contains(key) && !release[key].is_null()) text += " (bought)";
  };
  if (release.contains("bounds")) add("bounds", "bounds");
  if (release["privacy_unit"] != "row") {
    add("max_rows", "rows a person");
    if (!release["keys"].empty() && !release["max_groups"].is_null())
      add("max_groups", "groups a person");
  }
  return text;
}

std::string noise_text(const Json& release) {
  const bool is_unit = release.contains("unit_noise");
  const Json& noise = release[is_unit ? "unit_noise" : "noise"];
  if (noise["mechanism"] == "none") {
    return noise["sensitivity"] == 0 ? "none: the declarations give the answer" : "none";
  }
  std::string text =
      fmt::format("{}, sensitivity {}, scale {}, std {}", plain(noise["mechanism"]),
                  rough(noise["sensitivity"]), rough(noise["scale"]), rough(noise["std"]));
  if (noise.contains("unit")) {
    text += " (in rows)";
  } else if (noise.contains("parts")) {
    text += fmt::format(", on each of {} totals", noise["parts"].size());
  }
  return is_unit ? text + "; times what is bought" : text;
}

std::string error_text(const Json& release) {
  if (release.contains("error")) return fmt::format("within {} at 95%", rough(release["error"]));
  if (release.contains("expected_error")) {
    return fmt::format("within about {} at 95%", rough(release["expected_error"]));
  }
  if (release.contains("error_times_rows")) {
    return fmt::format("within about {} / the rows of the group, at 95%",
                       rough(release["error_times_rows"]));
  }
  return {};
}

std::string selection_text(const Json& release) {
  if (release["threshold"].is_null()) return "the threshold follows from the cap that is bought";
  const Json& method = release["key_selection"]["method"];
  return fmt::format("{} {}; an absent group does not mean zero",
                     method == "noisy count" ? "shown from a noisy count of"
                                             : "shown from about this many people:",
                     rough(release["threshold"]));
}

std::string one_release_text(const Json& release) {
  std::string title = plain(release["summary"]);
  if (release.contains("name")) title = plain(release["name"]) + ": " + title;
  std::vector<Row> facts;
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) facts.push_back({label, text});
  };
  add("limits", limits_text(release));
  add("noise", noise_text(release));
  if (!release.contains("rows")) add("error", error_text(release));
  if (release.contains("threshold")) add("groups", selection_text(release));
  if (release.contains("suppressed")) {
    add("suppressed",
        fmt::format("{} below {}", plain(release["suppressed"]), plain(release["suppress_below"])));
  }
  add("warning", release.value("warning", ""));
  return table_text({{title}}) + "\n" +
         (release.contains("rows") ? rows_text(release) + "\n" : "") + table_text(facts);
}

std::string terms_text(const Json& answer) {
  const bool is_dry = answer.contains("dry_run");
  std::string text =
      fmt::format("{} epsilon {}, delta {}; unit {}, {} neighbours.\n",
                  is_dry ? "Dry run, nothing charged: would cost"
                         : fmt::format("Entry {}{}:", plain(answer["entry"]),
                                       answer.contains("replayed") ? " (replayed, free)" : ""),
                  plain(answer["epsilon"]), plain(answer["delta"]), plain(answer["privacy_unit"]),
                  plain(answer["neighbours"]));
  if (answer["stages"].size() > 1) {
    std::string shares;
    for (const Json& stage : answer["stages"]) {
      shares += fmt::format("{}{} {}", shares.empty() ? "" : ", ", plain(stage["label"]),
                            plain(stage["epsilon"]));
    }
    text += "Epsilon by stage: " + shares + ".\n";
  }
  if (!is_dry) text += "Low and high bound the noise at 95%, not the effect of caps and bounds.\n";
  if (!answer["private"]) text += "NOT PRIVATE: do not publish this unless the data is public.\n";
  return text;
}

}  // namespace

std::string release_text(const Json& answer) {
  if (!answer.contains("releases")) return one_release_text(answer) + "\n" + terms_text(answer);
  std::string text;
  for (const Json& release : answer["releases"]) text += one_release_text(release) + "\n";
  return text + terms_text(answer);
}

}  // namespace privet::cli
