#include "privet/cli/terminal.h"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <utility>

#include "privet/formats/open.h"
#include "privet/train/model.h"

namespace privet::cli {
namespace {

std::atomic<bool> stop_asked = false;

// The first signal asks for a clean stop, and a second one ends the process as usual.
void stop_at_next_step_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop_asked = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
}

}  // namespace

data::Dataset Terminal::dataset(std::string_view flag) const {
  data::Dataset dataset = formats::open_dataset(options_.text(flag).value());
  if (const auto ledger = options_.text("ledger")) dataset.ledger = *ledger;
  return dataset;
}

data::Dataset Terminal::rows(data::Dataset declarations) const {
  return formats::open_rows(std::move(declarations), options_.text("file").value());
}

train::Model Terminal::model() const { return train::read_model(options_.text("model").value()); }

void Terminal::answer(const Json& answer, const Readable& readable) {
  const std::string text = options_.has("json") ? json_text(answer) + "\n" : readable(answer);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("cannot print the answer: {}. One that was paid for is in the ledger: use 'show'.",
                std::generic_category().message(errno));
  }
}

void Terminal::tell(const std::string& message) {
  static_cast<void>(std::fputs((message + "\n").c_str(), stderr));
}

bool Terminal::wants_checkpoint() {
  if (!std::exchange(stepping_, true)) stop_at_next_step_on_signals();
  return stop_asked.exchange(false);
}

}  // namespace privet::cli
