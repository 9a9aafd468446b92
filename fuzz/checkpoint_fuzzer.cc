// Checkpoints, and with them the container that models share.
#include <cstdint>

#include "harness.h"
#include "privet/nn/model_file.h"
#include "privet/train/checkpoint.h"

namespace privet::fuzz {
namespace {

// A first line that starts with a brace is taken for the header, and gets its length in front.
// Hardly a change to a header would otherwise get past that length.
std::string with_length(std::string_view input) {
  if (!input.starts_with('{')) return std::string(input);
  const std::uint64_t length = input.find('\n') + 1;
  return std::string(reinterpret_cast<const char*>(&length), sizeof length).append(input);
}

}  // namespace

void try_input(std::string_view input) {
  constexpr auto kKind = nn::FileKind::kCheckpoint;
  const std::filesystem::path path = saved("checkpoint", with_length(input));
  const std::string bytes = nn::model_file_bytes(kKind, nn::read_model_file(path, kKind));
  require_accepted([&] {
    const nn::ModelFile again = nn::read_model_file(saved("copy", bytes), kKind);
    require(nn::model_file_bytes(kKind, again) == bytes, "a file reads back");
  });

  const train::Checkpoint checkpoint = train::read_checkpoint(path);
  const nn::Network network(checkpoint.architecture);
  nn::Optimizer optimizer(network, {}, network.from_tensors(checkpoint.state.optimizer));
  optimizer.restore(checkpoint.state.optimizer);
}

}  // namespace privet::fuzz
