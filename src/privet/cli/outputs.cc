#include "privet/cli/outputs.h"

#include <absl/strings/ascii.h>

#include "privet/base/files.h"
#include "privet/data/dataset.h"

namespace privet::cli {

namespace fs = std::filesystem;

std::optional<fs::path> output_file(const Options& options, std::string_view flag,
                                    std::string_view ending,
                                    std::initializer_list<const data::Dataset*> datasets) {
  std::optional<fs::path> file = options.text(flag);
  if (!file) return std::nullopt;
  for (const data::Dataset* dataset : datasets) data::require_not_part_of(*dataset, *file);
  const auto resolved = [](const fs::path& path) {
    return path.empty() ? path : fs::weakly_canonical(fs::absolute(path));
  };
  // The ending, after any link, keeps a slip from writing over files that this command never sees.
  const fs::path target = resolved(*file);
  bool is_own = absl::AsciiStrToLower(target.extension().string()) == ending;
  for (const std::string_view other :
       {"events", "model", "out", "plan", "proposed", "scores-out"}) {
    if (other != flag && resolved(options.text(other).value_or("")) == target) is_own = false;
  }
  if (!is_own) {
    throw InputError("--{} must name a file of its own that ends in {}, not '{}'", flag, ending,
                     file->string());
  }
  require_writable(*file);
  return file;
}

bool names_the_model(const Options& options, const fs::path& output) {
  std::error_code absent;
  return fs::equivalent(options.text("model").value_or(""), output, absent);
}

}  // namespace privet::cli
