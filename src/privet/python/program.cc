// The command line, for the `privet` command that the wheel installs.
#include <nanobind/stl/vector.h>

#include <vector>

#include "privet/cli/commands.h"
#include "privet/python/bindings.h"

namespace privet::python {

void bind_program(nanobind::module_& module) {
  module.attr("version") = PRIVET_VERSION;
  module.def("run_program", [](const std::vector<nanobind::bytes>& arguments) -> int {
    std::vector<const char*> argv;
    argv.reserve(arguments.size());
    for (const auto& argument : arguments) argv.push_back(argument.c_str());
    return cli::run(cli::all_commands(), static_cast<int>(argv.size()), argv.data());
  });
}

}  // namespace privet::python
