#include "privet/stats/plan_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "privet/base/files.h"
#include "privet/base/toml.h"

namespace privet::stats {
namespace {

constexpr std::uintmax_t kMaxBytes = 1 << 24;
constexpr std::array<std::string_view, 16> kKeys = {
    "statistic",   "column",        "name", "weight", "by",    "where",       "units",
    "max-rows",    "max-groups",    "of",   "q",      "edges", "denominator", "mechanism",
    "nonnegative", "suppress-below"};

std::string as_typed(const Json& value, const std::string& key) {
  if (value.is_structured()) throw InputError("'{}' takes text, a number or a list of those", key);
  return value.is_string() ? value.get<std::string>() : json_text(value);
}

Options settings_of(const Json& release) {
  Options options;
  for (const auto& [key, value] : release.items()) {
    std::string flag = key;
    std::ranges::replace(flag, '_', '-');
    if (std::ranges::find(kKeys, flag) == kKeys.end()) {
      throw InputError("a release has no key '{}'. Its keys are {}.", key, fmt::join(kKeys, ", "));
    }
    if (flag == "units" || flag == "nonnegative") {
      if (!value.is_boolean()) throw InputError("'{}' must be true or false", key);
      if (value == true) options.add(flag, "true");
    } else if (value.is_array()) {
      for (const Json& item : value) options.add(flag, as_typed(item, key));
    } else {
      options.add(flag, as_typed(value, key));
    }
  }
  return options;
}

}  // namespace

void read_plan_file(const Options& options, absl::FunctionRef<void(const Options&)> take) {
  const std::string path = options.text("plan").value();
  const auto listed = options.text("plan-json");
  const std::string text = listed ? *listed : read_file(path, "plan file", kMaxBytes);
  std::string place = path;
  try {
    const Json top = listed ? Json{{"release", parse_json(text, "the list")}} : parse_toml(text);
    const Json releases = top.value("release", Json());
    if (top.size() != 1 || !releases.is_array() || releases.empty() ||
        releases.size() > kMaxReleases || !std::ranges::all_of(releases, &Json::is_object)) {
      throw InputError(
          "a plan file holds from 1 to {} tables that start with [[release]], and nothing else",
          kMaxReleases);
    }
    for (std::size_t at = 0; at < releases.size(); ++at) {
      place = fmt::format("{}, release {}", path, at + 1);
      take(settings_of(releases[at]));
    }
  } catch (const InputError& error) {
    throw InputError("{}: {}", place, error.what());
  }
}

}  // namespace privet::stats
