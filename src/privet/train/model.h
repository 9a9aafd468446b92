// A trained network with all that is needed to use it, to judge it and to train it again.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "privet/base/threads.h"
#include "privet/nn/network.h"
#include "privet/train/encoding.h"
#include "privet/train/examples.h"
#include "privet/train/recipe.h"

namespace privet::train {

struct Model {
  Encoding encoding;
  nn::Network network;
  std::vector<float> parameters;
  Recipe recipe;
  std::string statement;  // JSON text: the answer of `train`, with "private", "epsilon", "delta".
};

std::string model_bytes(const Model& model);          // A safetensors file.
Model read_model(const std::filesystem::path& path);  // Throws InputError.
Model model_from_bytes(std::string_view bytes);       // So does this.
std::string onnx_bytes(const Model& model);

// Throws InputError unless a model can be written there, and would replace only another model.
void require_place_for_model(const std::filesystem::path& path);

// What follows is exact, so it is not for publication. The examples have the model's encoding.

// Encoding::outputs() values for each row: the logits, or the scaled prediction.
std::vector<float> outputs_of(const Model& model, const Examples& examples, ThreadPool& pool);

std::size_t predicted_class(std::span<const float> logits);  // The first of any that tie.

// Each unit's mean loss: the cross-entropy, or half the squared error of the scaled target.
std::vector<double> unit_losses(const Model& model, const Examples& examples, ThreadPool& pool);

}  // namespace privet::train
