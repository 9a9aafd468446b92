// The container of models and checkpoints: a safetensors file of float32 tensors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "privet/nn/architecture.h"
#include "privet/nn/tensor.h"

namespace privet::nn {

enum class FileKind : std::uint8_t { kModel, kCheckpoint };

using Metadata = std::map<std::string, std::string, std::less<>>;

struct ModelFile {
  Architecture architecture;
  Tensors tensors;    // From Network::to_tensors, or Optimizer::state.
  Metadata metadata;  // But for "format", "format_version" and "architecture", which are taken.
};

// They depend on the arguments alone.
std::string model_file_bytes(FileKind kind, const ModelFile& file);

// Throws InputError for a file that is damaged, of another kind or from a later format version.
ModelFile read_model_file(const std::filesystem::path& path, FileKind kind);
ModelFile model_file_from_bytes(std::string_view bytes, FileKind kind);

}  // namespace privet::nn
