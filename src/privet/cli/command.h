// A command as plain data, so that only the parser depends on the flags library.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "privet/base/options.h"
#include "privet/cli/caller.h"

namespace privet::cli {

enum ExitCode : std::uint8_t {
  kDone = 0,
  kFailed = 1,
  kBadInput = 2,
  kBudgetRefused = 3,
  kRefuted = 4,
};

struct Flag {
  enum Kind : std::uint8_t {
    kArgument,          // Positional and required.
    kOptionalArgument,  // Positional.
    kRequired,          // --name VALUE
    kValue,             // --name VALUE, optional.
    kRepeated,          // --name VALUE, any number of times.
    kSwitch,            // --name
  };
  Kind kind;
  std::string name;         // Also its name in Options.
  std::string placeholder;  // "FILE"; empty for arguments and switches.
  std::string help;
};
using Flags = std::vector<Flag>;

struct Command {
  std::string name;  // "release", or "audit model".
  std::string summary;
  std::string example;
  std::vector<Flags> flags;  // In groups, since commands share some. All get --json as well.
  std::function<ExitCode(const Options&, Caller&)> run;
};

// Parses the command line, runs the command that it names, and turns errors into exit codes.
ExitCode run(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace privet::cli
