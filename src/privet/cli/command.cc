#include "privet/cli/command.h"

#include <CLI/CLI.hpp>
#include <map>
#include <new>

#include "privet/cli/terminal.h"

namespace privet::cli {
namespace {

void declare(CLI::App& app, const Flag& flag, Options& options) {
  const auto store = [&options, name = flag.name](const CLI::results_t& values) {
    for (const std::string& value : values) options.add(name, value);
    return true;
  };
  if (flag.kind == Flag::kSwitch) {
    app.add_flag_callback(
           "--" + flag.name, [store] { store({"true"}); }, flag.help)
        ->disable_flag_override();
    return;
  }
  const bool positional = flag.kind == Flag::kArgument || flag.kind == Flag::kOptionalArgument;
  CLI::Option* option = app.add_option((positional ? "" : "--") + flag.name, store, flag.help);
  option->type_name(flag.placeholder);
  option->required(flag.kind == Flag::kArgument || flag.kind == Flag::kRequired);
  if (flag.kind == Flag::kRepeated) option->take_all();
}

CLI::App& declare(CLI::App& root, const Command& command, Options& options) {
  CLI::App* parent = &root;
  std::string name = command.name;
  if (const auto space = name.find(' '); space != std::string::npos) {
    const std::string group = name.substr(0, space);
    const auto known = root.get_subcommands([&](CLI::App* app) { return app->check_name(group); });
    parent = known.empty() ? root.add_subcommand(group) : known.front();
    parent->require_subcommand(0, 1)->footer("Example:\n  " + command.example);
    name.erase(0, space + 1);
    const std::string& others = parent->get_description();
    parent->description(others.empty() ? "Subcommands: " + name : others + ", " + name);
  }
  CLI::App& app = *parent->add_subcommand(name, command.summary);
  app.footer("Example:\n  " + command.example);
  for (const Flags& group : command.flags) {
    for (const Flag& flag : group) declare(app, flag, options);
  }
  declare(app, {Flag::kSwitch, "json", "", "Print one JSON object"}, options);
  return app;
}

ExitCode parse_and_run(const std::vector<Command>& commands, int argc, const char* const* argv) {
  CLI::App root("Differential privacy under one durable budget per dataset.", "privet");
  root.set_version_flag("--version", "privet " PRIVET_VERSION);
  root.require_subcommand(0, 1)->footer("Run 'privet COMMAND --help' for flags and an example.");
  Options options;
  std::map<const CLI::App*, const Command*> declared;
  for (const Command& command : commands) declared[&declare(root, command, options)] = &command;
  try {
    root.parse(argc, argv);
  } catch (const CLI::Success& request) {
    root.exit(request);
    return kDone;
  } catch (const CLI::ParseError& error) {
    throw InputError("{}. Run it with --help to see what it takes.", error.what());
  }
  Terminal terminal(options);
  for (const auto& [app, command] : declared) {
    if (app->parsed()) return command->run(options, terminal);
  }
  throw InputError("name a command.\n\n{}", root.help());
}

ExitCode fail(const std::exception& error, ExitCode code) {
  Terminal({}).tell(std::string("privet: ") + error.what());
  return code;
}

}  // namespace

ExitCode run(const std::vector<Command>& commands, int argc, const char* const* argv) {
  try {
    return parse_and_run(commands, argc, argv);
  } catch (const InputError& error) {
    return fail(error, kBadInput);
  } catch (const BudgetExceeded& error) {
    return fail(error, kBudgetRefused);
  } catch (const std::bad_alloc&) {
    return fail(Error("out of memory. If 'budget' lists the request, finish it with --resume."),
                kFailed);
  } catch (const std::exception& error) {
    return fail(error, kFailed);
  }
}

}  // namespace privet::cli
