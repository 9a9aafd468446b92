#include "privet/cli/release_command.h"

#include <absl/strings/ascii.h>

#include <filesystem>
#include <utility>

#include "privet/base/files.h"
#include "privet/cli/commands.h"
#include "privet/cli/outputs.h"
#include "privet/cli/release_text.h"
#include "privet/cli/spending.h"
#include "privet/curator/proposal.h"
#include "privet/curator/release.h"
#include "privet/formats/parquet_writer.h"
#include "privet/report/release_plots.h"

namespace privet::cli {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

// What --out names: one file, or for a plan a folder with a table for each release and the answer.
// `names` are those of a plan's releases. Throws InputError unless all can be written.
std::vector<fs::path> output_files(const Options& options, const data::Dataset& dataset,
                                   const std::vector<std::string>& names) {
  if (!options.has("out")) return {};
  fs::path out = *options.text("out");
  const std::string extension = extension_of(out);
  const bool is_file = extension == ".csv" || extension == ".parquet" || extension == ".json";
  if (is_file != names.empty()) {
    throw InputError("--out must name {}, not '{}'",
                     is_file ? "a folder for the tables of a plan"
                             : "a file that ends in .csv, .parquet or .json",
                     out.string());
  }
  std::vector<fs::path> files;
  files.reserve(names.size() + 1);
  for (const std::string& name : names) files.push_back(out / (name + ".csv"));
  files.push_back(is_file ? out : out / "answer.json");
  const bool is_new_folder = !is_file && !fs::exists(out);
  if (is_new_folder) require_writable(out.has_filename() ? out : out.parent_path());
  for (const fs::path& file : files) {
    data::require_not_part_of(dataset, file);
    if (!is_new_folder) require_writable(file);
  }
  return files;
}

std::string file_bytes(const fs::path& file, const Json& answer) {
  if (extension_of(file) == ".json") return json_text(answer) + "\n";
  const data::Table table = stats::table_of(answer);
  return extension_of(file) == ".csv" ? data::csv_text(table) : formats::parquet_bytes(table);
}

void write_files(const std::vector<fs::path>& files, const std::optional<fs::path>& plot,
                 const Json& answer) {
  try {
    if (plot) write_file(*plot, report::release_plot(answer));
    if (files.size() > 1) fs::create_directory(files.back().parent_path());
    for (std::size_t at = 0; at < files.size(); ++at) {
      write_file(files[at],
                 file_bytes(files[at], at + 1 < files.size() ? answer["releases"][at] : answer));
    }
  } catch (const std::exception& error) {
    throw Error(
        "{} The answer is safe in the ledger: 'privet show' with entry {} takes --out and --plot "
        "too.",
        error.what(), json_text(answer["entry"]));
  }
}

ExitCode release(const Options& options, Caller& caller) {
  const data::Dataset dataset = caller.dataset("dataset");
  const auto request = stats::Request::from(dataset, options);

  // Whatever would stop the printing must come out before the charge.
  std::vector<std::string> names;
  for (const stats::Release& planned : request.releases) {
    if (planned.name) names.push_back(*planned.name);
  }
  output_files(options, dataset, names);
  const auto plot = output_file(options, "plot", ".svg", {&dataset});

  Json answer = curator::release(dataset, request, curator::Spending::from(options));
  if (plot && answer.contains("dry_run")) {
    write_file(*plot,
               report::noise_plot(answer, curator::at_other_epsilons(dataset, request, answer)));
  }
  print_release(options, caller, dataset, std::move(answer));
  return kDone;
}

}  // namespace

Flags release_flags() {
  return {
      {Flag::kOptionalArgument, "statistic", "",
       "count, sum, mean, proportion, variance, stddev, quantile, median, histogram or distinct"},
      {Flag::kOptionalArgument, "column", "", "The column that it is of"},
      {Flag::kValue, "epsilon", "E", "The privacy to spend"},
      {Flag::kValue, "delta", "D", "Needed for text keys and Gaussian noise; charged only if used"},
      {Flag::kValue, "error", "W",
       "In place of --epsilon: the least that keeps values within W at 95%"},
      {Flag::kRepeated, "by", "A,B", "Group by these columns"},
      {Flag::kRepeated, "where", "CONDITION", "Keep the rows that meet it: 'age >= 18'"},
      {Flag::kSwitch, "units", "", "Count people, not rows"},
      {Flag::kValue, "max-rows", "N", "Rows kept of each person, in all; bought if not declared"},
      {Flag::kValue, "max-groups", "N", "Groups kept of each person"},
      {Flag::kValue, "of", "VALUE", "For proportion: the value to count"},
      {Flag::kValue, "q", "0.25,0.5", "For quantile: which ones"},
      {Flag::kValue, "edges", "0,18,100", "For histogram: the edges of the bins"},
      {Flag::kValue, "denominator", "N", "For mean: divide the noisy sum by this public number"},
      {Flag::kValue, "mechanism", "laplace|gaussian", "Default: whichever has less error"}};
}

Flags post_processing_flags() {
  return {{Flag::kSwitch, "nonnegative", "", "Raise negative values to 0"},
          {Flag::kValue, "suppress-below", "N", "Leave out rows whose noisy count is below N"}};
}

Flags release_output_flags() {
  return {
      {Flag::kValue, "out", "FILE", "Also write a .csv, .parquet or .json; for a plan, a folder"},
      {Flag::kValue, "plot", "FILE.svg", "Draw the values; in a dry run, the noise"}};
}

bool is_release(const Json& answer) {
  return answer.contains("releases") || answer.contains("statistic");
}

void print_release(const Options& options, Caller& caller, const data::Dataset& dataset,
                   Json answer) {
  const auto post_processing = stats::PostProcessing::from(options);
  std::vector<std::string> names;
  if (answer.contains("releases")) {
    for (const Json& release : answer["releases"]) names.push_back(release["name"]);
  } else {
    post_processing.require_fit(answer["statistic"].get<std::string>());
  }
  post_processing.apply(answer);
  const std::vector<fs::path> files = output_files(options, dataset, names);
  if (!answer.contains("dry_run")) {
    write_files(files, output_file(options, "plot", ".svg", {&dataset}), answer);
  } else if (!files.empty()) {
    caller.tell("A dry run writes nothing to --out.");
  }
  caller.answer(answer, release_text);
}

Commands release_commands() {
  const Flags own = {
      {Flag::kValue, "plan", "FILE", "Release all the statistics of this file, as one charge"}};
  return {{"release",
           "Publish statistics with noise",
           "privet release visits.toml mean age --by sex --epsilon 0.5",
           {dataset_flags(), release_flags(), own, post_processing_flags(), release_output_flags(),
            spending_flags()},
           release}};
}

}  // namespace privet::cli
