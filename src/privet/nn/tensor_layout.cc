// Network's flat array as named tensors in PyTorch's layouts.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "privet/base/errors.h"
#include "privet/kernels/matrix.h"
#include "privet/nn/network.h"

namespace privet::nn {
namespace {

// Where the value that PyTorch has at `index` of the layer's input lies in a row.
std::size_t input_position(const PlacedLayer& layer, std::size_t index) {
  if (!layer.channels_last) return index;
  const Shape& image = layer.input.dense;
  return index % image.positions() * image.channels + index / image.positions();
}

// Where a tensor lies in the flat array: as the transpose of tight panels with so many columns,
// and with the elements of each column in another order.
struct Placement {
  std::size_t offset;
  std::size_t columns;
  absl::FunctionRef<std::size_t(std::size_t element)> row_of;
};

using Sizes = std::vector<std::size_t>;
using TensorVisitor =
    absl::FunctionRef<void(std::string name, Sizes shape, const Placement& placement)>;

// Calls pair(tensor's element, flat element) for all, in blocks that keep both sides in cache.
template <typename Value, typename Flat, typename Pair>
void pair_up(std::span<Value> values, Flat* flat, const Placement& placement, Pair pair) {
  const std::size_t rows = values.size() / placement.columns;
  const auto panels = kernels::tight_panels(flat + placement.offset, rows, placement.columns);
  std::array<std::size_t, 1024> block{};
  for (std::size_t first = 0; first < rows; first += block.size()) {
    const std::size_t count = std::min(block.size(), rows - first);
    for (std::size_t i = 0; i < count; ++i) block[i] = placement.row_of(first + i);
    for (std::size_t column = 0; column < placement.columns; ++column) {
      Value* const own = &values[column * rows + first];
      Flat* const top = panels.at(0, column);
      const std::size_t stride = panels.stride_at(column);
      for (std::size_t i = 0; i < count; ++i) pair(own[i], top[block[i] * stride]);
    }
  }
}

void visit_tensors(const PlacedLayer& layer, const std::string& name, TensorVisitor visit) {
  const Shape& input = layer.input.dense;
  const std::size_t size = layer.spec.size;
  const std::size_t area = layer.spec.kernel * layer.spec.kernel;
  const auto same = [](std::size_t i) { return i; };
  const auto as_input = [&](std::size_t i) { return input_position(layer, i); };
  const auto as_patch = [&](std::size_t i) { return i % area * input.channels + i / area; };
  const std::string weight = name + ".weight";
  const std::string bias = name + ".bias";
  const std::size_t biases = layer.offset + layer.weights;
  if (layer.spec.type == LayerType::kDense) {
    visit(weight, {size, layer.weights / size}, {layer.offset, size, as_input});
    visit(bias, {size}, {biases, 1, same});
  } else if (layer.spec.type == LayerType::kConvolution) {
    visit(weight, {size, input.channels, layer.spec.kernel, layer.spec.kernel},
          {layer.offset, size, as_patch});
    visit(bias, {size}, {biases, 1, same});
  } else if (layer.spec.type == LayerType::kEmbedding) {
    visit(weight, {layer.input.one_hot, size}, {layer.offset, 1, same});
  } else if (layer.spec.type == LayerType::kLayerNorm && input.positions() > 1) {
    visit(weight, {input.channels, input.height, input.width}, {layer.offset, 1, as_input});
    visit(bias, {input.channels, input.height, input.width}, {biases, 1, as_input});
  } else if (layer.weights > 0) {
    visit(weight, {layer.weights}, {layer.offset, 1, same});
    visit(bias, {layer.biases}, {biases, 1, same});
  }
}

void visit_tensors(const Network& network, std::string_view prefix, TensorVisitor visit) {
  for (std::size_t i = 0; i < network.layers().size(); ++i) {
    visit_tensors(network.layers()[i], fmt::format("{}{}", prefix, i), visit);
  }
}

}  // namespace

Tensors Network::to_tensors(std::span<const float> flat, std::string_view prefix) const {
  Tensors tensors;
  visit_tensors(*this, prefix, [&](std::string name, Sizes shape, const Placement& placement) {
    std::size_t count = 1;
    for (const std::size_t length : shape) count *= length;
    std::vector<float> values(count);
    pair_up(std::span(values), flat.data(), placement, [](float& to, float from) { to = from; });
    tensors[std::move(name)] = {std::move(shape), std::move(values)};
  });
  return tensors;
}

std::vector<float> Network::from_tensors(const Tensors& tensors, std::string_view prefix) const {
  // Checked before any memory is taken, since a small file can describe a huge network.
  visit_tensors(*this, prefix, [&](const std::string& name, const Sizes& shape, const Placement&) {
    const auto found = tensors.find(name);
    if (found != tensors.end() && found->second.shape == shape) return;
    throw InputError("the model needs a tensor '{}' of shape [{}], and the file has none", name,
                     fmt::join(shape, ", "));
  });
  std::vector<float> flat(parameter_count_);
  visit_tensors(*this, prefix,
                [&](const std::string& name, const Sizes&, const Placement& placement) {
                  pair_up(std::span(tensors.at(name).values), flat.data(), placement,
                          [](float from, float& to) { to = from; });
                });
  return flat;
}

}  // namespace privet::nn
