#include "privet/train/model.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "privet/base/files.h"
#include "privet/nn/model_file.h"
#include "privet/nn/onnx.h"
#include "privet/nn/workspace.h"
#include "privet/train/memory.h"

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

double row_loss(nn::Task task, std::span<const float> outputs, float target,
                std::span<double> scratch) {
  if (task == nn::Task::kRegression) {
    const double error = static_cast<double>(outputs[0]) - target;
    return error * error / 2;
  }
  nn::log_softmax(outputs, scratch);
  return -scratch[static_cast<std::size_t>(target)];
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

std::vector<float> outputs_of(const Model& model, const Examples& examples, ThreadPool& pool) {
  const std::size_t step = std::min<std::size_t>(256, rows_that_fit(model.network));
  const std::size_t width = model.encoding.outputs();
  std::vector<float> outputs(examples.rows() * width);
  std::vector<std::optional<std::pair<nn::Microbatch, nn::Workspace>>> workers(
      static_cast<std::size_t>(pool.size()));
  pool.for_each((examples.rows() + step - 1) / step, [&](int worker, std::size_t index) {
    auto& own = workers[static_cast<std::size_t>(worker)];
    if (!own) {
      own.emplace(nn::Microbatch(model.encoding.inputs, step), nn::Workspace(model.network, step));
    }
    auto& [microbatch, workspace] = *own;
    const std::size_t first = index * step;
    examples.gather_rows(first, std::min(step, examples.rows() - first), microbatch);
    std::ranges::copy(workspace.predict(model.parameters, microbatch), &outputs[first * width]);
  });
  return outputs;
}

std::size_t predicted_class(std::span<const float> logits) {
  return static_cast<std::size_t>(std::ranges::max_element(logits) - logits.begin());
}

std::vector<double> unit_losses(const Model& model, const Examples& examples, ThreadPool& pool) {
  const std::size_t width = model.encoding.outputs();
  const std::vector<float> outputs = outputs_of(model, examples, pool);
  std::vector<double> scratch(width);
  std::vector<double> losses(examples.units());
  for (std::size_t unit = 0; unit < losses.size(); ++unit) {
    for (std::size_t row = examples.first_row(unit); row < examples.first_row(unit + 1); ++row) {
      losses[unit] += row_loss(model.encoding.task(), {&outputs[row * width], width},
                               examples.target(row), scratch);
    }
    losses[unit] /= static_cast<double>(examples.rows_of(unit));
  }
  return losses;
}

}  // namespace privet::train
