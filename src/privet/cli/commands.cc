#include "privet/cli/commands.h"

namespace privet::cli {

Commands all_commands() {
  Commands all;
  for (const Commands& topic :
       {dataset_commands(), budget_commands(), release_commands(), training_commands(),
        show_commands(), accounting_commands(), audit_commands(), report_commands()}) {
    all.insert(all.end(), topic.begin(), topic.end());
  }
  return all;
}

}  // namespace privet::cli
