// The field numbers are those of onnx.proto, at IR version 8; the operators are of opset 17.
#include "privet/nn/onnx.h"

#include <fmt/format.h>

#include <bit>
#include <deque>
#include <numbers>
#include <utility>
#include <vector>

namespace privet::nn {
namespace {

// A protocol buffer message, written field by field. Weights are copied only into the final bytes.
class Message {
 public:
  Message& integer(int field, std::int64_t value) { return varint(field << 3).varint(value); }
  Message& real(int field, float value) {
    varint(field << 3 | 5);
    pieces_.back().own.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }
  Message& text(int field, std::string_view value) {
    start(field, value.size()).pieces_.back().own.append(value);
    return *this;
  }
  Message& borrowed(int field, std::string_view value) {  // It must outlive the message.
    start(field, value.size()).pieces_.push_back({value, {}});
    return *this;
  }
  Message& message(int field, const Message& value) {
    start(field, value.size());
    pieces_.insert(pieces_.end(), value.pieces_.begin(), value.pieces_.end());
    return *this;
  }

  std::string bytes() const {
    std::string all;
    all.reserve(size());
    for (const Piece& piece : pieces_) all.append(piece.borrowed).append(piece.own);
    return all;
  }

 private:
  struct Piece {
    std::string_view borrowed;
    std::string own;
  };

  std::size_t size() const {
    std::size_t size = 0;
    for (const Piece& piece : pieces_) size += piece.borrowed.size() + piece.own.size();
    return size;
  }
  Message& start(int field, std::size_t size) {
    return varint(field << 3 | 2).varint(static_cast<std::int64_t>(size));
  }
  Message& varint(std::int64_t value) {
    std::string& bytes = pieces_.back().own;
    auto bits = static_cast<std::uint64_t>(value);
    for (; bits >= 0x80; bits >>= 7) bytes += static_cast<char>(bits | 0x80);
    bytes += static_cast<char>(bits);
    return *this;
  }

  std::vector<Piece> pieces_ = std::vector<Piece>(1);
};

static_assert(std::endian::native == std::endian::little);

using Sizes = std::vector<std::size_t>;
using Name = std::string;  // Of a value in the graph.

enum class Element : std::uint8_t { kFloat = 1, kInt64 = 7 };

Message integer_attribute(std::string_view name, std::int64_t value) {
  return Message().text(1, name).integer(3, value).integer(20, 2);
}

Message real_attribute(std::string_view name, float value) {
  return Message().text(1, name).real(2, value).integer(20, 1);
}

Message repeated_attribute(std::string_view name, std::size_t value, int times) {
  Message attribute = Message().text(1, name).integer(20, 7);
  for (int i = 0; i < times; ++i) attribute.integer(8, static_cast<std::int64_t>(value));
  return attribute;
}

class Graph {
 public:
  Name input(const Name& name, Element element, const Sizes& row) {
    graph_.message(11, describe(name, element, row));
    return name;
  }

  void output(const Name& name, const Name& value, std::size_t width) {
    graph_.message(1, Message().text(1, value).text(2, name).text(4, "Identity"));
    graph_.message(12, describe(name, Element::kFloat, {width}));
  }

  Name apply(std::string_view operation, const std::vector<Name>& inputs,
             const std::vector<Message>& attributes = {}) {
    Name name = fresh_name();
    Message node;
    for (const Name& input : inputs) node.text(1, input);
    node.text(2, name).text(4, operation);
    for (const Message& attribute : attributes) node.message(5, attribute);
    graph_.message(1, node);
    return name;
  }

  Name floats(const Sizes& shape, std::vector<float> values) {
    const std::span kept = floats_.emplace_back(std::move(values));
    return constant(Element::kFloat, shape, std::as_bytes(kept));
  }
  Name floats(Tensor tensor) { return floats(tensor.shape, std::move(tensor.values)); }
  Name scalar(double value) { return floats({}, {static_cast<float>(value)}); }
  Name integers(const Sizes& values) {
    const std::span kept = integers_.emplace_back(values);
    return constant(Element::kInt64, {values.size()}, std::as_bytes(kept));
  }

  // Keeps the number of rows, which a 0 asks for.
  Name reshape(const Name& value, Sizes row) {
    row.insert(row.begin(), 0);
    return apply("Reshape", {value, integers(row)});
  }

  const Message& finish() { return graph_.text(2, "privet"); }

 private:
  static Message describe(const Name& name, Element element, const Sizes& row) {
    Message shape = Message().message(1, Message().text(2, "N"));
    for (const std::size_t length : row)
      shape.message(1, Message().integer(1, static_cast<std::int64_t>(length)));
    const Message tensor = Message().integer(1, static_cast<int>(element)).message(2, shape);
    return Message().text(1, name).message(2, Message().message(1, tensor));
  }

  Name constant(Element element, const Sizes& shape, std::span<const std::byte> data) {
    Name name = fresh_name();
    Message tensor;
    for (const std::size_t length : shape) tensor.integer(1, static_cast<std::int64_t>(length));
    tensor.integer(2, static_cast<int>(element)).text(8, name);
    tensor.borrowed(9, {reinterpret_cast<const char*>(data.data()), data.size()});
    graph_.message(5, tensor);
    return name;
  }

  Name fresh_name() { return fmt::format("v{}", names_++); }

  std::deque<std::vector<float>> floats_;  // The constants, which graph_ borrows.
  std::deque<Sizes> integers_;
  Message graph_;
  int names_ = 0;
};

Sizes image_sizes(const Shape& shape) { return {shape.channels, shape.height, shape.width}; }

// Each layer reshapes its input to what its operator takes, since a row keeps PyTorch's order.
class Exporter {
 public:
  Exporter(Graph& graph, const PlacedLayer& layer, Tensors& tensors, std::size_t number)
      : graph_(graph),
        layer_(layer),
        input_(layer.input.dense),
        tensors_(tensors),
        number_(number) {}

  Name apply(const Name& x) {
    switch (layer_.spec.type) {
      case LayerType::kDense:
        return dense(x);
      case LayerType::kConvolution:
        return slide("Conv", {as_image(x), graph_.floats(weight()), graph_.floats(bias())});
      case LayerType::kMaxPool:
        return slide("MaxPool", {as_image(x)});
      case LayerType::kAveragePool:
        return slide("AveragePool", {as_image(x)});
      case LayerType::kGroupNorm:
        return normalization(x, layer_.spec.groups);
      case LayerType::kLayerNorm:
        return normalization(x, 1);
      case LayerType::kEmbedding:
        return embedding(x);
      case LayerType::kRelu:
        return graph_.apply("Relu", {x});
      case LayerType::kTanh:
        return graph_.apply("Tanh", {x});
      case LayerType::kGelu:
        break;
    }
    const Name erf =
        graph_.apply("Erf", {graph_.apply("Div", {x, graph_.scalar(std::numbers::sqrt2)})});
    return graph_.apply("Mul",
                        {graph_.apply("Mul", {x, graph_.apply("Add", {erf, graph_.scalar(1)})}),
                         graph_.scalar(0.5)});
  }

 private:
  // Each can be taken once.
  Tensor weight() { return std::move(tensors_.at(fmt::format("{}.weight", number_))); }
  Tensor bias() { return std::move(tensors_.at(fmt::format("{}.bias", number_))); }
  Name as_image(const Name& x) { return graph_.reshape(x, image_sizes(input_)); }
  Name as_list(const Name& x) { return graph_.reshape(x, {input_.size()}); }

  // The weights of `count` inputs from `first` on, with a row for each.
  Name weight_rows(const Tensor& all, std::size_t first, std::size_t count) {
    const std::size_t outputs = all.shape[0];
    std::vector<float> rows(count * outputs);
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t output = 0; output < outputs; ++output) {
        rows[row * outputs + output] = all.values[output * all.shape[1] + first + row];
      }
    }
    return graph_.floats({count, outputs}, std::move(rows));
  }

  Name dense(const Name& x) {
    Name sum = graph_.floats(bias());
    if (layer_.input.one_hot == 0) {
      return graph_.apply("Gemm", {as_list(x), graph_.floats(weight()), sum},
                          {integer_attribute("transB", 1)});
    }
    const Tensor all = weight();
    if (input_.size() > 0)
      sum = graph_.apply("Gemm", {as_list(x), weight_rows(all, 0, input_.size()), sum});
    const Name rows =
        graph_.apply("Gather", {weight_rows(all, input_.size(), layer_.input.one_hot), "indices"});
    const Name one_hot =
        graph_.apply("ReduceSum", {rows, graph_.integers({1})}, {integer_attribute("keepdims", 0)});
    return graph_.apply("Add", {sum, one_hot});
  }

  Name embedding(const Name& x) {
    Name rows = graph_.reshape(graph_.apply("Gather", {graph_.floats(weight()), "indices"}),
                               {layer_.input.indices * layer_.spec.size});
    if (input_.size() == 0) return rows;
    return graph_.apply("Concat", {as_list(x), rows}, {integer_attribute("axis", 1)});
  }

  Name slide(std::string_view operation, const std::vector<Name>& inputs) {
    return graph_.apply(operation, inputs,
                        {repeated_attribute("kernel_shape", layer_.spec.kernel, 2),
                         repeated_attribute("strides", layer_.spec.stride, 2),
                         repeated_attribute("pads", layer_.spec.padding, 4)});
  }

  Name normalization(const Name& x, std::size_t groups) {
    const Name normalized = graph_.apply("InstanceNormalization",
                                         {graph_.reshape(x, {groups, input_.size() / groups}),
                                          graph_.floats({groups}, std::vector<float>(groups, 1)),
                                          graph_.floats({groups}, std::vector<float>(groups, 0))},
                                         {real_attribute("epsilon", kVarianceFloor)});
    const std::size_t channels = layer_.weights;
    const Name scaled =
        graph_.apply("Mul", {graph_.reshape(normalized, {channels, input_.size() / channels}),
                             graph_.floats({channels, 1}, weight().values)});
    return graph_.apply("Add", {scaled, graph_.floats({channels, 1}, bias().values)});
  }

  Graph& graph_;
  const PlacedLayer& layer_;
  const Shape& input_;
  Tensors& tensors_;
  std::size_t number_;
};

}  // namespace

std::string to_onnx(const Network& network, std::span<const float> parameters,
                    const Metadata& metadata, double scale, double shift) {
  const Architecture& architecture = network.architecture();
  const auto& [dense, one_hot, indices] = architecture.inputs;
  Graph graph;
  Name x;
  if (dense.size() > 0) {
    x = graph.input("dense", Element::kFloat,
                    dense.positions() > 1 ? image_sizes(dense) : Sizes{dense.size()});
  }
  if (one_hot > 0) graph.input("indices", Element::kInt64, {indices});
  Tensors tensors = network.to_tensors(parameters);
  for (std::size_t i = 0; i < network.layers().size(); ++i) {
    x = Exporter(graph, network.layers()[i], tensors, i).apply(x);
  }
  if (architecture.task == Task::kRegression) {
    const Name scaled = graph.apply("Mul", {x, graph.scalar(scale)});
    graph.output("prediction", graph.apply("Add", {scaled, graph.scalar(shift)}), 1);
  } else {
    graph.output("logits", x, architecture.outputs);
    graph.output("probabilities", graph.apply("Softmax", {x}), architecture.outputs);
  }

  Message model;
  model.integer(1, 8)
      .text(2, "privet")
      .message(7, graph.finish())
      .message(8, Message().integer(2, 17));
  for (const auto& [key, value] : metadata)
    model.message(14, Message().text(1, key).text(2, value));
  return model.bytes();
}

}  // namespace privet::nn
