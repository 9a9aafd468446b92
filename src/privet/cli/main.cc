#include <csignal>

#include "privet/cli/commands.h"

int main(int argc, char** argv) {
  // A closed pipe or a file-size limit becomes an error message, not a silent death.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  return privet::cli::run(privet::cli::all_commands(), argc, argv);
}
