#include "privet/stats/request.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "privet/mechanisms/encoding.h"
#include "privet/mechanisms/joint_quantiles.h"
#include "privet/stats/plan_file.h"

namespace privet::stats {
namespace {

constexpr std::array<std::string_view, 10> kStatistics = {
    "count",  "sum",      "mean",   "proportion", "variance",
    "stddev", "quantile", "median", "histogram",  "distinct"};
constexpr int kDefaultBins = 10;
constexpr std::size_t kMaxNameBytes = 100;

Statistic parse_statistic(const Options& options) {
  const std::string known = fmt::to_string(fmt::join(kStatistics, ", "));
  const auto text = options.text("statistic");
  if (!text) throw InputError("name a statistic ({}), or give --plan FILE", known);
  const auto* found = std::ranges::find(kStatistics, absl::AsciiStrToLower(*text));
  if (found == kStatistics.end()) {
    throw InputError("there is no statistic '{}': choose from {}", *text, known);
  }
  return static_cast<Statistic>(found - kStatistics.begin());
}

std::optional<Mechanism> parse_mechanism(const Options& options) {
  const auto text = options.text("mechanism");
  if (!text) return std::nullopt;
  for (const Mechanism known : {Mechanism::kLaplace, Mechanism::kGaussian}) {
    if (*text == to_text(known)) return known;
  }
  throw InputError("--mechanism must be laplace or gaussian, not '{}'", *text);
}

void refuse_stray_flags(const Release& release, const Options& options) {
  const auto only_for = [&](std::string_view flag, bool applies, std::string_view statistics) {
    if (options.has(flag) && !applies) {
      throw InputError("--{} is for {}, not for {}", flag, statistics, to_text(release.statistic));
    }
  };
  only_for("units", release.is_count(), "count and histogram");
  only_for("of", release.statistic == Statistic::kProportion, "proportion");
  only_for("q", release.statistic == Statistic::kQuantile, "quantile");
  only_for("edges", release.statistic == Statistic::kHistogram, "histogram");
  only_for("denominator", release.statistic == Statistic::kMean, "mean");
  only_for("mechanism", !release.is_quantile(), "statistics that add noise to totals");
}

std::vector<Rational> parse_quantiles(Statistic statistic, const Options& options) {
  if (statistic == Statistic::kMedian) return {Rational(1, 2)};
  if (statistic != Statistic::kQuantile) return {};
  std::set<Rational> levels;
  for (const std::string& text : options.list("q")) {
    const auto q = parse_rational(text);
    if (!q || *q <= 0 || *q >= 1) {
      throw InputError("--q takes numbers above 0 and below 1, such as 0.25, not '{}'", text);
    }
    // Lists that a program wrote hold the likes of 0.30000000000000004.
    constexpr auto kFinest = mechanisms::kMaxQuantileDenominator;
    const BigInt millionths = round_down(*q * kFinest + Rational(1, 2));
    levels.insert(q->get_den() <= kFinest
                      ? *q
                      : Rational(std::clamp<BigInt>(millionths, 1, kFinest - 1)) / kFinest);
  }
  if (levels.empty()) throw InputError("quantile needs --q, such as --q 0.25,0.5,0.75");
  if (levels.size() > kMaxQuantiles) throw InputError("--q takes at most {} values", kMaxQuantiles);
  return {levels.begin(), levels.end()};
}

bool is_number_or_date(const data::Column& column) {
  return column.as<data::NumberColumn>() != nullptr || column.as<data::DateColumn>() != nullptr;
}

void require_measurable(const Release& release, const data::Column& column) {
  const bool fits_dates =
      release.is_quantile() || (release.statistic == Statistic::kMean && !release.denominator);
  if (column.as<data::NumberColumn>() == nullptr &&
      !(fits_dates && column.as<data::DateColumn>() != nullptr)) {
    throw InputError(
        "{} needs a number column, and '{}' is a {} column. Try histogram or proportion, or "
        "declare it with bounds = [lower, upper].",
        to_text(release.statistic), column.name, column.kind_name());
  }
  const auto bounds = column.bounds();
  if (bounds && (std::max(-bounds->lower, bounds->upper) > mechanisms::kMaxBound ||
                 bounds->upper - bounds->lower < mechanisms::kMinWidth)) {
    throw InputError("the bounds of '{}' must lie within +-{} and be at least {} apart",
                     column.name, mechanisms::kMaxBound, mechanisms::kMinWidth);
  }
}

std::string parse_match(const data::Column& column, const Options& options) {
  if (is_number_or_date(column)) {
    throw InputError(
        "proportion needs categories, and '{0}' is a {1} column. Use mean for zeros and ones, or "
        "declare bins such as {{ from = \"{0}\", edges = [0, 18, 100] }}.",
        column.name, column.kind_name());
  }
  std::string of = options.text("of").value_or("");
  absl::StripAsciiWhitespace(&of);
  if (of.empty())
    throw InputError("proportion needs --of VALUE: the value of '{}' to count", column.name);
  return column.labels().empty() ? of : column.labels()[data::code_of(column, of)];
}

std::vector<double> parse_edges(const data::Column& column, const Options& options) {
  std::vector<double> edges;
  if (!is_number_or_date(column)) {
    if (!options.has("edges")) return edges;
    throw InputError("--edges is for numbers and dates, and '{}' is a {} column", column.name,
                     column.kind_name());
  }
  for (const std::string& text : options.list("edges"))
    edges.push_back(data::value_of(column, text));
  if (!edges.empty()) return edges;
  const auto bounds = column.bounds();
  if (!bounds || column.as<data::DateColumn>() != nullptr) {
    throw InputError("a histogram of '{}' needs --edges: where each bin starts, and the last ends",
                     column.name);
  }
  const Rational width = Rational(bounds->upper) - bounds->lower;
  for (int bin = 0; bin <= kDefaultBins; ++bin) {
    edges.push_back(to_double(bounds->lower + width * bin / kDefaultBins));
  }
  return edges;
}

void parse_column(Release& release, const data::Dataset& dataset, const Options& options) {
  const auto typed = options.text("column");
  if (!typed) {
    if (release.statistic == Statistic::kCount) return;
    throw InputError("{} needs a column", to_text(release.statistic));
  }
  if (release.statistic == Statistic::kDistinct && dataset.has_people() &&
      absl::AsciiStrToLower(*typed) == absl::AsciiStrToLower(dataset.privacy_unit)) {
    throw InputError("'{}' identifies people: count those with 'count --units'", *typed);
  }
  const data::Column& column = dataset.column(*typed);
  if (column.as<data::ArrayColumn>() != nullptr) {
    throw InputError("'{}' is an array column, which only training can use", column.name);
  }
  release.column = column.name;
  if (release.needs_bounds()) require_measurable(release, column);
  if (release.statistic == Statistic::kProportion) release.of = parse_match(column, options);
  if (release.statistic == Statistic::kHistogram) release.edges = parse_edges(column, options);
}

void parse_groups(Release& release, const data::Dataset& dataset, const Options& options) {
  std::set<std::string> taken;
  if (release.statistic == Statistic::kHistogram) taken.insert(*release.column);
  if (release.statistic == Statistic::kQuantile) taken.insert("q");
  for (const std::string& name : options.list("by")) {
    const data::Column& column = dataset.column(name);
    if (column.labels().empty() && column.as<data::TextColumn>() == nullptr) {
      throw InputError(
          "--by needs categories or text, and '{0}' is a {1} column. Declare bins of it, such as "
          "{{ from = \"{0}\", {2} }}, and group by those.",
          column.name, column.kind_name(),
          column.as<data::DateColumn>() != nullptr ? "period = \"month\"" : "width = 10");
    }
    if (!taken.insert(column.name).second) {
      throw InputError("'{}' would be a key twice: leave it out of --by", column.name);
    }
    release.by.push_back(column.name);
  }
}

void parse_caps(Release& release, const data::Dataset& dataset, const Options& options) {
  release.max_rows = options.integer("max-rows", 1, mechanisms::kMaxCap);
  release.max_groups = options.integer("max-groups", 1, mechanisms::kMaxCap);
  if (!dataset.has_people()) {
    if (release.max_rows > 1 || release.max_groups > 1) {
      throw InputError(
          "--max-rows and --max-groups cap a person's rows, but the dataset file protects single "
          "rows. Set privacy_unit to the column that identifies a person, or leave them out.");
    }
    release.max_rows = 1;
  }
  if (!release.max_rows) release.max_rows = dataset.max_rows;
  if (release.max_rows > mechanisms::kMaxCap) {
    throw InputError("max_rows can be at most {} for statistics", mechanisms::kMaxCap);
  }
}

std::optional<double> positive(const Options& options, std::string_view flag) {
  const auto number = options.number(flag);
  if (number && !(*number >= mechanisms::kMinWidth && *number <= mechanisms::kMaxBound)) {
    throw InputError("--{} must be above 0, not '{}'", flag, *options.text(flag));
  }
  return number;
}

// The settings of one [[release]], with those of the command line that apply to all.
Options with_shared(Options own, const Options& shared) {
  for (const std::string& clause : shared.all("where")) own.add("where", clause);
  const Statistic statistic = parse_statistic(own);
  for (const std::string_view flag : {"max-rows", "max-groups", "mechanism"}) {
    const bool applies = flag != "mechanism" ||
                         (statistic != Statistic::kQuantile && statistic != Statistic::kMedian);
    if (applies && shared.has(flag) && !own.has(flag)) own.add(flag, *shared.text(flag));
  }
  return own;
}

Release parse_planned(const data::Dataset& dataset, const Options& options) {
  Release release = Release::from(dataset, options);
  if (positive(options, "weight")) release.weight = *options.fraction("weight");
  release.name = options.text("name");
  const auto is_safe = [](char c) { return !absl::ascii_iscntrl(c) && c != '/' && c != '\\'; };
  if (release.name &&
      (release.name->empty() || release.name->size() > kMaxNameBytes ||
       release.name->front() == '.' || !std::ranges::all_of(*release.name, is_safe))) {
    throw InputError(
        "a name becomes a file's name: give it 1 to {} bytes, no slash and no leading dot",
        kMaxNameBytes);
  }
  return release;
}

std::string default_name(const Release& release, std::size_t number) {
  std::string name = fmt::format("{}-{}", number, to_text(release.statistic));
  if (release.column) name += "-" + *release.column;
  if (!release.by.empty()) name += "-by-" + absl::StrJoin(release.by, "-");
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; }, '_');
  return name.substr(0, kMaxNameBytes);
}

std::vector<Release> parse_plan(const data::Dataset& dataset, const Options& options) {
  for (const std::string_view flag :
       {"statistic", "by", "units", "of", "q", "edges", "denominator"}) {
    if (options.has(flag)) {
      throw InputError("with --plan, '{}' belongs in each [[release]] of the plan file", flag);
    }
  }
  if (options.has("error")) throw InputError("--error is for one statistic: give a plan --epsilon");
  std::vector<Release> releases;
  std::set<std::string> names;
  read_plan_file(options, [&](const Options& own) {
    Release release = parse_planned(dataset, with_shared(own, options));
    release.post_processing = release.post_processing.with(PostProcessing::from(options));
    if (!release.name) release.name = default_name(release, releases.size() + 1);
    if (!names.insert(absl::AsciiStrToLower(*release.name)).second) {
      throw InputError("an earlier release is also named '{}'", *release.name);
    }
    releases.push_back(std::move(release));
  });
  return releases;
}

}  // namespace

std::string_view to_text(Statistic statistic) { return kStatistics[static_cast<int>(statistic)]; }

std::string_view to_text(Mechanism mechanism) {
  return mechanism == Mechanism::kLaplace ? "laplace" : "gaussian";
}

Release Release::from(const data::Dataset& dataset, const Options& options) {
  Release release;
  release.statistic = parse_statistic(options);
  release.q = parse_quantiles(release.statistic, options);
  refuse_stray_flags(release, options);
  release.units = options.has("units");
  release.denominator = positive(options, "denominator");
  release.mechanism = parse_mechanism(options);
  release.filter = data::parse_filter(dataset, options.all("where"));
  parse_column(release, dataset, options);
  parse_groups(release, dataset, options);
  parse_caps(release, dataset, options);
  release.post_processing = PostProcessing::from(options);
  release.post_processing.require_fit(to_text(release.statistic));
  return release;
}

bool Release::needs_bounds() const {
  return !is_count() && statistic != Statistic::kProportion && statistic != Statistic::kDistinct;
}

std::vector<std::string> Release::columns() const {
  std::vector<std::string> names = filter.columns();
  names.insert(names.end(), by.begin(), by.end());
  if (column) names.push_back(*column);
  return names;
}

std::string Release::summary() const {
  std::string text(to_text(statistic));
  if (column) text += " of " + *column;
  if (of) text += " = " + *of;
  if (units) text += column ? ", in people," : " of people";
  if (!by.empty()) text += " by " + absl::StrJoin(by, ", ");
  if (!filter.conditions.empty()) text += " where " + filter.text();
  if (text.ends_with(',')) text.pop_back();
  return text;
}

Request Request::from(const data::Dataset& dataset, const Options& options) {
  Request request;
  request.is_plan = options.has("plan");
  request.releases =
      request.is_plan ? parse_plan(dataset, options) : std::vector{Release::from(dataset, options)};
  request.error = positive(options, "error");
  const auto budget = options.budget();
  if (budget.has_value() == request.error.has_value()) {
    throw InputError(
        "give either --epsilon E, the privacy to spend, or --error W, the accuracy to pay for");
  }
  request.budget = budget.value_or(Budget{{}, options.delta()});
  return request;
}

std::vector<std::string> Request::columns() const {
  std::set<std::string> names;
  for (const Release& release : releases) {
    for (std::string& name : release.columns()) names.insert(std::move(name));
  }
  return {names.begin(), names.end()};
}

std::string Request::summary() const {
  if (!is_plan) return releases.front().summary();
  if (releases.size() == 1) return "plan: " + releases.front().summary();
  return fmt::format("plan: {}, and {} more", releases.front().summary(), releases.size() - 1);
}

}  // namespace privet::stats
