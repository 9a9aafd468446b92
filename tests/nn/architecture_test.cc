#include "privet/nn/architecture.h"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "nn/harness.h"
#include "privet/nn/workspace.h"
#include "support/refusal.h"
#include "support/temporary_folder.h"

namespace privet::nn {
namespace {

using namespace privet::testing;
using ::testing::HasSubstr;

constexpr Inputs kTable{{6}, 102, 8};
constexpr Inputs kImage{{3, 32, 32}};

Network classifier(std::string_view model, const Inputs& inputs) {
  return Network(parse_model(model, inputs, Task::kClassification, 10));
}

Network stack(std::string_view toml, const Inputs& inputs) {
  const TemporaryFolder folder;
  return classifier(folder.write("stack.toml", toml).string(), inputs);
}

TEST(Architecture, NamedModelsHaveTheirParameters) {
  EXPECT_EQ(classifier("logistic", kTable).parameter_count(), 109 * 10);
  EXPECT_EQ(classifier("mlp:512, 256", {{1, 28, 28}}).parameter_count(), 535'818);
  EXPECT_EQ(classifier("cnn", {{3, 16, 40}}).layers().back().input.dense.size(), 32);
}

TEST(Architecture, RefusesBadNames) {
  const std::pair<const char*, const char*> cases[] = {
      {"forest", "unknown model 'forest'"}, {"mlp", "as in mlp:128,64"},
      {"mlp:64,", "as in mlp:128,64"},      {"mlp:0", "as in mlp:128,64"},
      {"mlp:-3", "as in mlp:128,64"},       {"mlp:100000,100000", "too large"},
      {"linear", "Use logistic"},           {"cnn", "needs an image"},
      {"absent.toml", "absent.toml"}};
  for (const auto& [model, cause] : cases) {
    EXPECT_THAT(refusal([&] { return classifier(model, kTable); }), HasSubstr(cause));
  }
  EXPECT_THAT(refusal([] { return classifier("cnn", {{1, 15, 28}}); }), HasSubstr("16 x 16"));
  EXPECT_THAT(refusal([] { return parse_model("logistic", kTable, Task::kRegression, 1); }),
              HasSubstr("Use linear"));
}

TEST(Architecture, ReadsAStackWithItsDefaults) {
  const Network network = stack(
      "\xEF\xBB\xBF[[layer]]\r\ntype = 'convolution'\r\nfilters = 8\r\nkernel = 3\r\n"
      "[[layer]]\ntype = 'group_norm'\ngroups = 4\n"
      "[[layer]]\ntype = 'max_pool'\nkernel = 2\n",
      kImage);
  EXPECT_EQ(network.layers()[0].output, (Shape{8, 30, 30}));
  EXPECT_EQ(network.layers()[2].output, (Shape{8, 15, 15}));
}

TEST(Architecture, RefusesBadStacks) {
  const std::pair<std::string, const char*> cases[] = {
      {"type = 'batch_norm'", "affect each other"},
      {"type = 'lstm'", "needs a type, one of: dense"},
      {"type = 'dense'", "'outputs' of layer 1"},
      {"type = 'dense', outputs = 1.5", "whole number"},
      {"type = 'dense', outputs = -1", "whole number"},
      {"type = 'dense', outputs = inf", "whole number"},
      {"type = 'dense', outputs = 4, dropout = 1", "unknown key 'dropout'"},
      {"type = 'dense', outputs =", "line 1 is not valid TOML"},
      {"type = 'max_pool', kernel = 33", "only 32 x 32"},
      {"type = 'convolution', filters = 1, kernel = 3, padding = 3", "less padding than kernel"},
      {"type = 'convolution', filters = 16777216, kernel = 1", "the limit is"},
      {"type = 'convolution', filters = 1, kernel = 16777216, padding = 16777215", "the limit is"},
      {"type = 'group_norm', groups = 2", "3 channels into 2"},
      {"type = 'embedding', dimensions = 2", "needs categorical features"},
      {"type = 'dense', outputs = 4}, {type = 'max_pool', kernel = 2", "needs an image"}};
  for (const auto& [layer, cause] : cases) {
    EXPECT_THAT(refusal([&] { return stack("layer = [{" + layer + "}]", kImage); }),
                HasSubstr(cause));
  }
  EXPECT_THAT(refusal([] { return stack("layer = [{type = 'relu'}]", kTable); }),
              HasSubstr("cannot take categorical"));
  EXPECT_THAT(refusal([] { return stack("layer = [3]", kTable); }), HasSubstr("needs a type"));
  EXPECT_THAT(refusal([] { return stack("[[layers]]", kTable); }), HasSubstr("[[layer]]"));
  std::string deep = "a";
  while (deep.size() < 60'000) deep += ".a";
  EXPECT_THAT(refusal([&] { return stack(deep + " = 1", kTable); }),
              HasSubstr("more than 16 parts"));
}

TEST(Architecture, ComesBackFromJson) {
  Random random = seeded();
  for (const LayerType type : kLayerTypes) {
    const Architecture architecture = random_architecture(random, type);
    EXPECT_EQ(architecture_from_json(parse_json(json_text(to_json(architecture)), "it")),
              architecture);
  }
  EXPECT_THAT(refusal([] { return architecture_from_json(Json::array()); }), HasSubstr("task"));
}

TEST(Network, StartsWithinOneOverTheRootOfItsInputs) {
  Random random = seeded();
  const Network network =
      stack("layer = [{type = 'dense', outputs = 100}, {type = 'layer_norm'}]", {{8}, 1000, 8});
  const Tensors tensors = network.to_tensors(network.initial_parameters([&] { return random(); }));
  const auto [least, most] = std::ranges::minmax(tensors.at("0.weight").values);
  EXPECT_NEAR(least, -0.25, 1e-3);
  EXPECT_NEAR(most, 0.25, 1e-3);
  EXPECT_THAT(tensors.at("1.weight").values, ::testing::Each(1));
  EXPECT_THAT(tensors.at("1.bias").values, ::testing::Each(0));
}

TEST(LogSoftmax, KeepsTheLossOfAConfidentRow) {
  std::vector<double> logs(2);
  log_softmax(std::vector{1000.0F, 900.0F}, logs);
  EXPECT_DOUBLE_EQ(logs[0], -std::exp(-100.0));
  EXPECT_DOUBLE_EQ(logs[1], -100);
}

}  // namespace
}  // namespace privet::nn
