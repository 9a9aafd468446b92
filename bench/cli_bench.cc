// Times a request through the library in a running process, for bench/survey.py.
//
//   cli_bench SECONDS WORD...
//
// The words are those of `privet`. It repeats them for SECONDS, at least once, and ends standard
// error with the least time that one took.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include "privet/cli/commands.h"

int main(int argc, char** argv) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  if (argc < 3) {
    fmt::print(stderr, "usage: cli_bench SECONDS WORD...\n");
    return 2;
  }
  const privet::cli::Commands commands = privet::cli::all_commands();
  const auto end = Clock::now() + Seconds(std::stod(argv[1]));
  Seconds least = Seconds::max();
  do {
    const Clock::time_point start = Clock::now();
    if (const auto code = privet::cli::run(commands, argc - 1, argv + 1)) return code;
    least = std::min<Seconds>(least, Clock::now() - start);
  } while (Clock::now() < end);
  fmt::print(stderr, "{}\n", least.count());
}
