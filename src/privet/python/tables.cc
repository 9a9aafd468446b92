// Models, and the tables that they and releases give.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/variant.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <variant>

#include "privet/base/files.h"
#include "privet/curator/budget.h"
#include "privet/curator/predict.h"
#include "privet/data/source.h"
#include "privet/formats/open.h"
#include "privet/python/bindings.h"
#include "privet/python/calls.h"
#include "privet/stats/post_processing.h"

namespace privet::python {
namespace {

namespace fs = std::filesystem;
namespace nb = nanobind;

nb::object cells_of(const std::vector<std::string>& texts) {
  nb::list cells;
  for (const std::string& text : texts) cells.append(to_python(text));
  return cells;
}

template <typename Number>
nb::object cells_of(const std::vector<Number>& numbers) {
  return nb::ndarray<nb::numpy, Number>(const_cast<Number*>(numbers.data()), {numbers.size()})
      .cast(nb::rv_policy::copy);
}

// A list for each column of text, and an array for each of numbers.
nb::dict columns_of(const data::Table& table) {
  nb::dict columns;
  for (const auto& [name, values] : table) {
    columns[to_python(name)] =
        std::visit([](const auto& cells) { return cells_of(cells); }, values);
  }
  return columns;
}

using Rows = std::variant<data::Dataset, std::shared_ptr<data::Source>, fs::path>;

data::Dataset declared_for(const train::Encoding& encoding, const Rows& rows) {
  if (const auto* own = std::get_if<data::Dataset>(&rows))
    return train::declared_as(*own, encoding);
  data::Dataset dataset = encoding.declarations;
  if (const auto* file = std::get_if<fs::path>(&rows)) return formats::open_rows(dataset, *file);
  dataset.source = std::get<std::shared_ptr<data::Source>>(rows);
  return dataset;
}

// A row for each row: the classes' probabilities, or the value.
nb::ndarray<nb::numpy, double> predict(const train::Model& model, const Rows& rows) {
  using Numbers = std::vector<double>;
  auto numbers = std::make_unique<Numbers>();
  interruptibly([&] {
    *numbers = curator::Predictions(model, declared_for(model.encoding, rows)).numbers();
  });
  const std::size_t width = model.encoding.outputs();
  const nb::capsule owner(numbers.get(),
                          [](void* own) noexcept { delete static_cast<Numbers*>(own); });
  Numbers& owned = *numbers.release();
  return {owned.data(), {owned.size() / width, width}, owner};
}

}  // namespace

void bind_tables(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::class_<train::Model>(module, "Model")
      .def_static("read", train::read_model, without_gil)
      .def_static("of_bytes",
                  [](const nb::bytes& bytes) {
                    return train::model_from_bytes({bytes.c_str(), bytes.size()});
                  })
      .def_static("of_entry",
                  [](const data::Dataset& dataset, const std::string& entry) {
                    std::string bytes;
                    interruptibly([&] { bytes = curator::show(dataset, entry).attachment; });
                    return train::model_from_bytes(bytes);
                  })
      .def("to_bytes",
           [](const train::Model& model) {
             const std::string bytes = train::model_bytes(model);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def(
          "save",
          [](const train::Model& model, const fs::path& path) {
            train::require_place_for_model(path);
            write_file(path, train::model_bytes(model));
          },
          without_gil)
      .def("predict", predict)
      .def_prop_ro("labels",
                   [](const train::Model& model) {
                     const auto labels =
                         model.encoding.declarations.column(model.encoding.target.column).labels();
                     return std::vector<std::string>(labels.begin(), labels.end());
                   })
      .def_prop_ro("statement",
                   [](const train::Model& model) { return to_python(model.statement); })
      .def_prop_ro("encoding", [](const train::Model& model) {
        return json_to_python(train::to_json(model.encoding));
      });
  module.def("table_of", [](const std::string& release) {
    return columns_of(stats::table_of(parse_json(release, "the answer")));
  });
}

}  // namespace privet::python
