// `show`.
#include "privet/base/files.h"
#include "privet/cli/commands.h"
#include "privet/cli/release_command.h"
#include "privet/cli/spending.h"
#include "privet/cli/training_text.h"
#include "privet/curator/budget.h"
#include "privet/stats/post_processing.h"
#include "privet/train/model.h"

namespace privet::cli {
namespace {

// Answers of `train` and `evaluate` have no table to work on; the first has a model to write.
void print_training(const Options& options, Caller& caller, const data::Dataset& dataset,
                    const curator::Answer& answer) {
  const bool has_model = !answer.attachment.empty();
  for (const Flags& flags : {post_processing_flags(), release_output_flags()}) {
    for (const Flag& flag : flags) {
      if (options.has(flag.name) && !(has_model && flag.name == "out")) {
        throw InputError("--{} is for statistics, and this entry is not one; leave it out",
                         flag.name);
      }
    }
  }
  if (const auto out = options.text("out")) {
    data::require_not_part_of(dataset, *out);
    train::require_place_for_model(*out);
    write_file(*out, answer.attachment);
  }
  caller.answer(answer.json, answer.json.contains("steps") ? training_text : scores_text);
}

ExitCode show(const Options& options, Caller& caller) {
  const data::Dataset dataset = caller.dataset("dataset");
  curator::Answer answer = curator::show(dataset, options.text("entry").value());
  if (is_release(answer.json)) {
    if (options.has("as-drawn")) stats::forget_post_processing(answer.json);
    print_release(options, caller, dataset, std::move(answer.json));
  } else {
    print_training(options, caller, dataset, answer);
  }
  return kDone;
}

}  // namespace

Commands show_commands() {
  return {
      {"show",
       "Print a stored answer again, free; --out also writes a stored model",
       "privet show visits.toml 3 --out table.csv",
       {dataset_flags(),
        {{Flag::kArgument, "entry", "", "Its number in 'budget', or its --name"},
         {Flag::kSwitch, "as-drawn", "", "Without the post-processing that it was released with"}},
        post_processing_flags(),
        release_output_flags()},
       show}};
}

}  // namespace privet::cli
