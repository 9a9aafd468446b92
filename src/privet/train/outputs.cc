#include "privet/train/outputs.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "privet/nn/workspace.h"
#include "privet/train/memory.h"
#include "privet/train/pieces.h"

namespace privet::train {
namespace {

// Forward passes, on any of a pool's threads.
class Passes {
 public:
  Passes(const Model& model, const ThreadPool& pool)
      : model_(&model),
        max_rows_(std::min<std::size_t>(256, rows_that_fit(model.network))),
        workers_(static_cast<std::size_t>(pool.size())) {}

  std::size_t max_rows() const { return max_rows_; }

  // The outputs for the rows that `fill` adds, valid until the worker's next pass.
  std::span<const float> run(int worker, absl::FunctionRef<void(nn::Microbatch&)> fill) {
    std::optional<Worker>& own = workers_[static_cast<std::size_t>(worker)];
    if (!own) own = Worker{{model_->encoding.inputs, max_rows_}, {model_->network, max_rows_}};
    own->microbatch.clear();
    fill(own->microbatch);
    return own->workspace.predict(model_->parameters, own->microbatch);
  }

 private:
  struct alignas(64) Worker {
    nn::Microbatch microbatch;
    nn::Workspace workspace;
  };

  const Model* model_;
  std::size_t max_rows_;
  std::vector<std::optional<Worker>> workers_;
};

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

std::vector<float> outputs_of(const Model& model, const Examples& examples, ThreadPool& pool) {
  Passes passes(model, pool);
  const std::size_t step = passes.max_rows();
  const std::size_t width = model.encoding.outputs();
  std::vector<float> outputs(examples.rows() * width);
  pool.for_each((examples.rows() + step - 1) / step, [&](int worker, std::size_t index) {
    const std::size_t first = index * step;
    const auto fill = [&](nn::Microbatch& microbatch) {
      examples.gather_rows(first, std::min(step, examples.rows() - first), microbatch);
    };
    std::ranges::copy(passes.run(worker, fill), &outputs[first * width]);
  });
  return outputs;
}

std::vector<float> outputs_of_source(const Model& model, const data::Dataset& dataset,
                                     ThreadPool& pool) {
  Passes passes(model, pool);
  const RecordFormat format(model.encoding);
  const auto outputs_of_batch = [&](int worker, const data::Batch& batch) {
    const Records records = format.pack(batch);
    std::vector<float> piece(batch.rows * model.encoding.outputs());
    auto out = piece.begin();
    for (std::size_t row = 0; row < batch.rows;) {
      const auto fill = [&](nn::Microbatch& microbatch) {
        const std::size_t end = std::min(batch.rows, row + passes.max_rows());
        for (; row < end; ++row) format.unpack(records.rows[row], microbatch.add_row());
      };
      out = std::ranges::copy(passes.run(worker, fill), out).out;
    }
    return piece;
  };
  const auto pieces = read_pieces<std::vector<float>>(
      dataset, {model.encoding.feature_columns(), {}, false}, pool, outputs_of_batch);
  std::size_t size = 0;
  for (const std::vector<float>& piece : pieces) size += piece.size();
  std::vector<float> outputs;
  outputs.reserve(size);
  for (const auto& piece : pieces) outputs.insert(outputs.end(), piece.begin(), piece.end());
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
