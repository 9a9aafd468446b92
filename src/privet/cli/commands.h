// Every command of the program, by topic.
#pragma once

#include <vector>

#include "privet/cli/command.h"

namespace privet::cli {

using Commands = std::vector<Command>;

Commands all_commands();  // In the order of --help.

Commands accounting_commands();
Commands audit_commands();
Commands budget_commands();
Commands show_commands();
Commands dataset_commands();
Commands release_commands();
Commands report_commands();
Commands training_commands();

}  // namespace privet::cli
