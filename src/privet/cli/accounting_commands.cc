// `epsilon`, `calibrate` and `risk`.
#include <nlohmann/json.hpp>

#include "privet/accounting/answers.h"
#include "privet/base/files.h"
#include "privet/cli/commands.h"
#include "privet/cli/outputs.h"
#include "privet/cli/table.h"
#include "privet/report/guarantee_charts.h"

namespace privet::cli {
namespace {

std::optional<accounting::Events> listed_events(const Options& options) {
  constexpr std::uintmax_t kMaxBytes = 16 << 20;
  if (const auto listed = options.text("events-json")) {  // From Python.
    return accounting::events_from_json(parse_json(*listed, "the events"));
  }
  const auto path = options.text("events");
  if (!path) return std::nullopt;
  const std::string text = read_file(*path, "events file", kMaxBytes);
  return accounting::events_from_json(parse_json(text, fmt::format("the events file '{}'", *path)));
}

void plot_if_asked(const Options& options, const std::function<report::Chart()>& chart) {
  if (const auto path = output_file(options, "plot", ".svg")) write_file(*path, to_svg(chart()));
}

std::string exact(const Json& number) { return fmt::format("{}", number_from_json(number)); }

// A bound stays a bound when it is shortened. One that is short already is shown as it is.
std::string shortened(const Json& number, Decimal (*cut)(const Rational&, int), int digits = 6) {
  const auto value = parse_rational(exact(number));
  return value ? cut(*value, digits).text() : "inf";
}

// Rounded up, with more digits near 50% and 100%.
std::string percent_at_most(const Json& share) {
  const double points = 100 * number_from_json(share);
  const bool near_edge = points > 99 || (points > 50 && points < 51);
  const Rational value = *parse_rational(fmt::format("{:.10g}", points));
  return Decimal::rounded_up(value, near_edge ? 6 : 4).text() + "%";
}

std::string run_text(const Json& answer) {
  if (!answer.contains("steps")) return "";
  return fmt::format(
      "\nFor {} steps at sample rate {:.6g} and noise multiplier {}, {} neighbours.\n",
      json_text(answer["steps"]), number_from_json(answer["sample_rate"]),
      exact(answer["noise_multiplier"]), answer.value("neighbours", ""));
}

std::string epsilon_text(const Json& answer) {
  const std::string proof = fmt::format("upper bound, by {}", answer.value("method", ""));
  if (!answer.contains("epsilon_lower")) {
    return table_text({{"delta", shortened(answer["delta"], Decimal::rounded_up), proof},
                       {"epsilon", exact(answer["epsilon"])}}) +
           run_text(answer);
  }
  std::vector<Row> rows = {
      {"epsilon", shortened(answer["epsilon"], Decimal::rounded_up), proof},
      {"epsilon_lower", shortened(answer["epsilon_lower"], Decimal::rounded_down),
       "no accountant can prove less"},
      {"delta", exact(answer["delta"])}};
  if (!answer["approximation"].is_null()) {
    rows.push_back({"approximation",
                    fmt::format("{:.4g}", number_from_json(answer["approximation"])),
                    "a rule of thumb, and no bound: do not report it"});
  }
  return table_text(rows) + run_text(answer);
}

std::string calibration_text(const Json& answer) {
  const std::string unknown = answer["solved_for"];
  const bool steps = unknown == "steps";
  return table_text({{unknown, json_text(answer[unknown]),
                      fmt::format("the {} that meets the target", steps ? "most" : "least")},
                     {"epsilon", shortened(answer["epsilon"], Decimal::rounded_up), "upper bound"},
                     {"delta", exact(answer["delta"])}}) +
         run_text(answer);
}

std::string risk_text(const Json& answer) {
  std::vector<Row> rows = {{"  If it wrongly flags", "it finds at most"}};
  for (const auto& [rate, most] : answer["max_tpr"].items()) {
    rows.push_back({fmt::format("  {:g}% of non-members", 100 * std::stod(rate)),
                    percent_at_most(most) + " of members"});
  }
  std::string text = fmt::format(
      "Suppose that an attacker knows everyone else's data, and wants to learn whether one\n"
      "person's was used. From even odds, the best attack is right at most {} of the time;\n"
      "a coin is right 50% of the time. Its advantage is at most {}.\n\n{}\n",
      percent_at_most(answer["max_accuracy"]),
      shortened(answer["max_advantage"], Decimal::rounded_up, 4), table_text(rows));
  const bool whole = answer["from_whole_curve"];
  if (whole) text += "These limits come from the whole trade-off curve.\n";
  if (answer.contains("epsilon")) {
    text += fmt::format("{} epsilon {} at delta {}.\n",
                        whole ? "One point of it is" : "These limits hold for anything with",
                        exact(answer["epsilon"]), exact(answer["delta"]));
  }
  return text + "They do not limit what can be guessed about a person from other people's data.\n";
}

ExitCode epsilon(const Options& options, Caller& caller) {
  const accounting::Events events = accounting::events_from(options, listed_events(options));
  const Json answer = accounting::epsilon_answer(events, options);
  plot_if_asked(options, [&] {
    if (options.has("epsilon"))
      throw InputError("--plot draws epsilon at a --delta: give that, not --epsilon");
    return report::epsilon_chart(events, options.delta(), accounting::method_from(options));
  });
  caller.answer(answer, epsilon_text);
  return kDone;
}

ExitCode calibrate(const Options& options, Caller& caller) {
  caller.answer(accounting::calibrate_answer(options), calibration_text);
  return kDone;
}

ExitCode risk(const Options& options, Caller& caller) {
  const accounting::Risk found = accounting::risk_from(options, listed_events(options));
  plot_if_asked(options, [&] { return report::risk_chart(found); });
  caller.answer(accounting::risk_answer(found), risk_text);
  return kDone;
}

}  // namespace

Commands accounting_commands() {
  const Flags run = {
      {Flag::kValue, "sample-rate", "Q",
       "Each person's chance of being in a batch: 0.01, 256/60000"},
      {Flag::kValue, "noise-multiplier", "S", "The noise's deviation over the clip norm"},
      {Flag::kValue, "steps", "T", "The number of steps"},
      {Flag::kValue, "epochs", "N", "In place of --steps: ceil(N / Q) of them"},
      {Flag::kValue, "neighbours", "add-remove|replace-one", "Default add-remove"}};
  const Flags any_events = {
      {Flag::kValue, "events", "FILE", "In place of a run: a JSON list of mechanisms"},
      {Flag::kValue, "method", "best|pld|rdp|basic|advanced",
       "Default best: the least valid bound"}};
  return {
      {"epsilon",
       "Work out what a run of DP-SGD, or any list of mechanisms, costs",
       "privet epsilon --sample-rate 256/60000 --noise-multiplier 1.1 --steps 14062 --delta 1e-5",
       {run,
        any_events,
        {{Flag::kValue, "delta", "D", "The delta at which to state epsilon"},
         {Flag::kValue, "epsilon", "E", "In place of --delta: find the delta of this epsilon"},
         {Flag::kValue, "plot", "FILE.svg", "Draw epsilon against steps"}}},
       epsilon},
      {"calibrate",
       "Find the least noise, or the most steps, that meets a target",
       "privet calibrate --sample-rate 2048/60000 --epochs 40 --epsilon 3 --delta 1e-5",
       {run,
        {{Flag::kRequired, "epsilon", "E", "The target"},
         {Flag::kRequired, "delta", "D", "Above 0, and well below 1 / the number of people"}}},
       calibrate},
      {"risk",
       "Say what the best attacker can learn about one person",
       "privet risk --epsilon 1",
       {{{Flag::kValue, "epsilon", "E", "A guarantee; or describe a run, or give --events"},
         {Flag::kValue, "delta", "D", "Default 0"},
         {Flag::kValue, "plot", "FILE.svg", "Draw the trade-off curve"}},
        run,
        any_events},
       risk}};
}

}  // namespace privet::cli
