// The program's commands, for a caller that holds its inputs and answers in memory.
#include "privet/cli/commands.h"

#include <absl/cleanup/cleanup.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "privet/base/interruption.h"
#include "privet/cli/release_text.h"
#include "privet/cli/training_text.h"
#include "privet/data/source.h"
#include "privet/formats/open.h"
#include "privet/python/bindings.h"
#include "privet/python/calls.h"
#include "privet/report/audit_page.h"
#include "privet/report/record_page.h"
#include "privet/report/release_plots.h"
#include "privet/train/model.h"

namespace privet::python {
namespace {

namespace fs = std::filesystem;
namespace nb = nanobind;
using namespace nb::literals;

using Datasets = std::map<std::string, data::Dataset, std::less<>>;  // By the flag that each is.
using SourcePointer = std::shared_ptr<data::Source>;

struct Inputs {
  Datasets datasets;
  SourcePointer rows;  // In place of "file".
  const train::Model* model;
};

struct Outputs {
  std::string json;
  std::optional<std::int64_t> entry;
  std::string text;
  std::vector<std::string> messages;
};

class PythonCaller final : public cli::Caller {
 public:
  PythonCaller(const Options& options, const Inputs& inputs, Outputs& outputs)
      : options_(options), inputs_(inputs), outputs_(outputs) {}

  data::Dataset dataset(std::string_view flag) const override {
    return inputs_.datasets.at(std::string(flag));
  }
  data::Dataset rows(data::Dataset declarations) const override {
    if (!inputs_.rows) return formats::open_rows(declarations, options_.text("file").value());
    declarations.source = inputs_.rows;
    return declarations;
  }
  train::Model model() const override { return *inputs_.model; }

  void answer(const Json& answer, const cli::Readable& readable) override {
    outputs_.json = json_text(answer);
    if (answer.contains("entry")) outputs_.entry = answer["entry"];
    outputs_.text = readable(answer);
  }
  void tell(const std::string& message) override { outputs_.messages.push_back(message); }

  bool holds_models() const override { return true; }
  bool wants_checkpoint() override { return take_stop_request(); }

 private:
  const Options& options_;
  const Inputs& inputs_;
  Outputs& outputs_;
};

const cli::Command& command_named(const std::string& name) {
  static const cli::Commands kAll = cli::all_commands();
  return kAll.at(std::ranges::find(kAll, name, &cli::Command::name) - kAll.begin());
}

// Whether each flag of the command is required.
std::map<std::string, bool> flags_of(const std::string& name) {
  std::map<std::string, bool> flags;
  for (const cli::Flags& group : command_named(name).flags) {
    for (const cli::Flag& flag : group) flags[flag.name] = flag.kind == cli::Flag::kRequired;
  }
  return flags;
}

// Python's collector would walk a large answer many times as it grows, and find no cycle.
nb::object parsed(const std::string& json) {
  const nb::object loads = nb::module_::import_("json").attr("loads");
  const absl::Cleanup resume = [was_on = PyGC_Disable() != 0] {
    if (was_on) PyGC_Enable();
  };
  return loads(json);
}

// Gives the answer, its text, and the messages for the curator.
nb::tuple run(const std::string& name, const Flags& flags, Datasets datasets, SourcePointer rows,
              const train::Model* model) {
  const Options options = options_from(flags);
  const Inputs inputs{std::move(datasets), std::move(rows), model};
  Outputs outputs;
  interruptibly([&] {
    PythonCaller caller(options, inputs, outputs);
    command_named(name).run(options, caller);
    if (take_stop_request() && outputs.entry) {
      throw Interrupted(
          "The answer came first. It is entry {}, which 'privet show' gives for free.",
          *outputs.entry);
    }
  });
  nb::list messages;
  for (const std::string& message : outputs.messages) messages.append(to_python(message));
  return nb::make_tuple(parsed(outputs.json), to_python(outputs.text), messages);
}

// Binds a function from an answer to its text or its picture.
template <typename... Rest>
auto of_answer(std::string (*render)(const Json&, Rest...)) {
  return [render](const std::string& answer, Rest... rest) {
    std::string text;
    interruptibly([&] { text = render(parse_json(answer, "the answer"), rest...); });
    return to_python(text);
  };
}

void bind_dataset(nb::module_& module) {
  const nb::class_<data::Source> source(module, "Source");
  nb::class_<data::Dataset>(module, "Dataset")
      .def_static("open", [](const fs::path& path) { return formats::open_dataset(path); })
      .def_static("of_keys",
                  [](const std::string& keys, const fs::path& folder) {
                    return formats::open_dataset(parse_json(keys, "the declarations"), folder);
                  })
      .def_static(
          "of_ledger",
          [](const fs::path& ledger, const std::string& unit, const std::string& neighbours,
             std::optional<std::int64_t> public_size) {
            data::Dataset dataset;
            dataset.ledger = ledger;
            dataset.privacy_unit = unit;
            dataset.neighbours = parse_neighbours(neighbours);
            dataset.public_size = public_size;
            return dataset;
          },
          "ledger"_a, "privacy_unit"_a, "neighbours"_a, "public_size"_a.none())
      .def("with_source",
           [](data::Dataset dataset, SourcePointer rows) {
             dataset.source = std::move(rows);
             return dataset;
           })
      .def_rw("ledger", &data::Dataset::ledger)
      .def_ro("privacy_unit", &data::Dataset::privacy_unit)
      .def_prop_ro("declarations", [](const data::Dataset& dataset) {
        std::vector<std::string> names;
        names.reserve(dataset.columns.size());
        for (const data::Column& column : dataset.columns) names.push_back(column.name);
        return json_to_python(data::declarations_json(dataset, names));
      });
}

}  // namespace

void bind_commands(nb::module_& module) {
  bind_dataset(module);
  module.def("flags_of", flags_of);
  module.def("run", run, "command"_a, "flags"_a, "datasets"_a, "rows"_a.none(), "model"_a.none());
  module.def("release_text", of_answer(cli::release_text));
  module.def("training_text", of_answer(cli::training_text));
  module.def("release_plot", of_answer(report::release_plot));
  module.def("audit_page", of_answer(report::audit_page));
  module.def("record_page", of_answer(report::record_page), "record"_a, "title"_a.none());
}

}  // namespace privet::python
