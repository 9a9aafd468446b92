// `report`.
#include "privet/base/files.h"
#include "privet/cli/commands.h"
#include "privet/cli/outputs.h"
#include "privet/cli/release_command.h"
#include "privet/cli/spending.h"
#include "privet/curator/record.h"
#include "privet/report/record_page.h"
#include "privet/report/wording.h"

namespace privet::cli {
namespace {

std::string record_text(const Json& record) {
  std::string text = "NOT PRIVATE: this ledger has no limits, and the report says so.\n";
  if (record["private"] == true) {
    text =
        fmt::format("The guarantee is {}; {} used {} of it.\n", report::cost_text(record["total"]),
                    report::counted(std::ssize(record["entries"]), "request"),
                    report::percent(record["share_used"]));
  }
  if (!record.contains("proposal")) return text;
  const Json& proposal = record["proposal"];
  return text + fmt::format("Proposed, nothing charged: {} at {}, of which {} would fit.\n",
                            report::counted(proposal["repeat"], "run"),
                            report::cost_text(proposal["run"]),
                            report::exact(proposal["runs_that_fit"]));
}

ExitCode write_report(const Options& options, Caller& caller) {
  const data::Dataset dataset = caller.dataset("dataset");
  const auto out = output_file(options, "out", ".html", {&dataset});
  const Json record = curator::record(dataset, curator::RecordRequest::from(dataset, options));
  if (out) write_file(*out, report::record_page(record, options.text("title")));
  caller.answer(record, [&](const Json& answer) {
    return record_text(answer) + (out ? fmt::format("Wrote {}\n", out->string()) : "");
  });
  return kDone;
}

}  // namespace

Commands report_commands() {
  const Flags page = {{Flag::kRequired, "out", "FILE.html", "The page to write"},
                      {Flag::kValue, "title", "TEXT", "Its heading, which is published with it"}};
  const Flags proposal = {
      {Flag::kValue, "proposed", "PLAN", "Also show what this plan file would cost, and its error"},
      {Flag::kValue, "repeat", "N", "How many times the plan would be run (default 1)"},
      {Flag::kValue, "epsilon", "E", "Of each run; default: the runs share what is left"},
      {Flag::kValue, "delta", "D", "Of each run; default: 0 with --epsilon, else a share"},
      {Flag::kRepeated, "where", "CONDITION", "As for 'release --plan'"},
      {Flag::kValue, "max-rows", "N", "As for 'release --plan'"},
      {Flag::kValue, "max-groups", "N", "As for 'release --plan'"},
      {Flag::kValue, "mechanism", "laplace|gaussian", "As for 'release --plan'"}};
  return {{"report",
           "Write the public record as one page that a privacy officer can sign; free",
           "privet report visits.toml --out report.html --proposed monthly.toml --repeat 12",
           {dataset_flags(), page, post_processing_flags(), proposal},
           write_report}};
}

}  // namespace privet::cli
