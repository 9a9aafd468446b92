#include "privet/train/model.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "privet/base/files.h"
#include "privet/nn/model_file.h"
#include "privet/nn/onnx.h"

namespace privet::train {
namespace {

nn::Metadata metadata_of(const Model& model) {
  return {{"encoding", json_text(to_json(model.encoding))},
          {"recipe", json_text(to_json(model.recipe))},
          {"privacy", model.statement}};
}

Model model_of(nn::ModelFile file) {
  const auto part = [&](const char* key) { return parse_json(file.metadata[key], key); };
  Encoding encoding = encoding_from_json(part("encoding"));
  const nn::Architecture& architecture = file.architecture;
  if (architecture.inputs != encoding.inputs || architecture.task != encoding.task() ||
      architecture.outputs != encoding.outputs()) {
    throw InputError("its layers do not fit its features");
  }
  if (!part("privacy").at("private").is_boolean()) throw InputError("it states no privacy");
  nn::Network network(architecture);
  std::vector<float> parameters = network.from_tensors(file.tensors);
  return {std::move(encoding), std::move(network), std::move(parameters),
          recipe_from_json(part("recipe")), file.metadata["privacy"]};
}

Model checked_model(nn::ModelFile file, const std::string& what) {
  const auto damaged = [&](const std::exception& cause) {
    return InputError("{} is damaged ({}); use a file that 'privet train' wrote", what,
                      cause.what());
  };
  try {
    return model_of(std::move(file));
  } catch (const InputError& error) {
    throw damaged(error);
  } catch (const Json::exception& error) {
    throw damaged(error);
  }
}

}  // namespace

std::string model_bytes(const Model& model) {
  return nn::model_file_bytes(nn::FileKind::kModel,
                              {model.network.architecture(),
                               model.network.to_tensors(model.parameters), metadata_of(model)});
}

Model read_model(const std::filesystem::path& path) {
  return checked_model(nn::read_model_file(path, nn::FileKind::kModel),
                       fmt::format("the model '{}'", path.string()));
}

Model model_from_bytes(std::string_view bytes) {
  return checked_model(nn::model_file_from_bytes(bytes, nn::FileKind::kModel), "the model");
}

void require_place_for_model(const std::filesystem::path& path) {
  require_writable(path);
  if (!std::filesystem::exists(path) || std::filesystem::is_empty(path)) return;
  try {
    nn::read_model_file(path, nn::FileKind::kModel);
  } catch (const InputError&) {
    throw InputError("'{}' exists and is not a model, so it is left alone; choose another --out",
                     path.string());
  }
}

std::string onnx_bytes(const Model& model) {
  const Feature& target = model.encoding.target;
  const Line line = target.bounds ? target.scaling().inverse().line() : Line{};
  return nn::to_onnx(model.network, model.parameters, metadata_of(model), line.slope,
                     line.intercept);
}

}  // namespace privet::train
