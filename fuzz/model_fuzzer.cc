// What a model says of itself. The input is a JSON object of its metadata, and gets tensors to fit.
// A model that is accepted can be written again, exported, and used to predict.
#include <nlohmann/json.hpp>

#include "harness.h"
#include "privet/data/table.h"
#include "privet/nn/model_file.h"
#include "privet/train/model.h"

namespace privet::fuzz {
namespace {

constexpr std::size_t kMaxValues = 1 << 14;  // Larger models only make the fuzzer slow.

bool is_small(const nn::Network& network) {
  return network.parameter_count() <= kMaxValues &&
         std::ranges::all_of(network.layers(), [](const nn::PlacedLayer& layer) {
           return std::max(layer.input.dense.size(), layer.output.size()) <= kMaxValues;
         });
}

data::Dataset row_of_ones(data::Dataset dataset) {
  data::Table table;
  for (const data::Column& column : dataset.columns) {
    const auto* array = column.as<data::ArrayColumn>();
    table.push_back({column.name, std::vector<double>(array ? array->elements() : 1, 1)});
  }
  dataset.spelling.invalid_is_missing = true;
  dataset.source = data::table_source(std::move(table));
  return dataset;
}

}  // namespace

void try_input(std::string_view input) {
  const Json parts = parse_json(input, "the input");
  if (!parts.contains("architecture")) return;
  nn::ModelFile file{nn::architecture_from_json(parts["architecture"]), {}, {}};
  const nn::Network network(file.architecture);
  if (!is_small(network)) return;
  file.tensors = network.to_tensors(std::vector(network.parameter_count(), 0.01F));
  for (const auto& part : parts.items()) file.metadata[part.key()] = json_text(part.value());

  const train::Model model =
      train::read_model(saved("model", nn::model_file_bytes(nn::FileKind::kModel, file)));
  require_accepted([&] {
    const std::string bytes = train::model_bytes(model);
    require(train::model_bytes(train::read_model(saved("copy", bytes))) == bytes,
            "a model reads back");
    train::onnx_bytes(model);
  });
  ThreadPool pool(1);
  const auto examples =
      train::Examples::unlabelled(row_of_ones(model.encoding.declarations), model.encoding, pool);
  require(train::outputs_of(model, examples, pool).size() == model.encoding.outputs(),
          "a row has one prediction");
}

}  // namespace privet::fuzz
