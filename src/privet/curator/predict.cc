#include "privet/curator/predict.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "privet/base/interruption.h"
#include "privet/train/outputs.h"

namespace privet::curator {
namespace {

constexpr std::size_t kValuesInAPart = 1 << 19;
constexpr std::size_t kValuesInATask = 1 << 12;

const data::Column& target_of(const train::Encoding& encoding) {
  return encoding.declarations.column(encoding.target.column);
}

void to_numbers(const train::Encoding& encoding, std::span<const float> outputs, double* numbers) {
  if (encoding.task() == nn::Task::kRegression) {
    std::ranges::transform(outputs, numbers, encoding.target.scaling().inverse().line());
    return;
  }
  const std::size_t classes = encoding.outputs();
  for (; !outputs.empty(); outputs = outputs.subspan(classes), numbers += classes) {
    const double largest = std::ranges::max(outputs.first(classes));
    double total = 0;
    for (std::size_t i = 0; i < classes; ++i) total += numbers[i] = std::exp(outputs[i] - largest);
    for (std::size_t i = 0; i < classes; ++i) numbers[i] /= total;
  }
}

// Cuts the outputs between rows, into tasks for the threads.
std::vector<std::span<const float>> tasks_of(std::span<const float> outputs, std::size_t width) {
  const std::size_t step = (kValuesInATask / width + 1) * width;
  std::vector<std::span<const float>> tasks;
  for (std::size_t first = 0; first < outputs.size(); first += step) {
    tasks.push_back(outputs.subspan(first, std::min(step, outputs.size() - first)));
  }
  return tasks;
}

// With no rows.
data::Table columns_of(const train::Encoding& encoding) {
  data::Table table = {{"prediction", {}}};
  for (const std::string& label : target_of(encoding).labels()) {
    table.push_back({"probability_" + label, {}});
  }
  return table;
}

// Numbers if all labels are. Among those declared as numbers, `other` may still be a word.
data::TableColumn labels_of(const data::Column& target, std::span<const std::size_t> codes) {
  const auto pick = [&](const auto& labels) -> data::TableColumn {
    std::vector<std::ranges::range_value_t<decltype(labels)>> picked(codes.size());
    std::ranges::transform(codes, picked.begin(), [&](std::size_t code) { return labels[code]; });
    return {"prediction", std::move(picked)};
  };
  std::vector<double> numbers;
  for (std::int32_t code = 0; code < std::ssize(target.labels()); ++code) {
    const Json label = data::label_json(target, code);
    if (!label.is_number()) return pick(target.labels());
    numbers.push_back(label);
  }
  return pick(numbers);
}

// Without the header.
std::string csv_lines(data::TableColumn column) {
  const std::string text = data::csv_text({std::move(column)});
  return text.substr(text.find('\n') + 1);
}

// Each label as a cell, escaped once for all rows.
std::vector<std::string> label_cells(const data::Column& target) {
  std::vector<std::string> cells;
  for (const std::string& label : target.labels()) {
    cells.push_back(csv_lines({"prediction", std::vector{label}}));
    cells.back().pop_back();
  }
  return cells;
}

std::string class_lines(std::span<const std::string> cells, std::span<const float> logits,
                        const double* probabilities) {
  std::string text;
  std::array<char, 32> digits{','};
  text.reserve(logits.size() * digits.size());
  for (; !logits.empty(); logits = logits.subspan(cells.size())) {
    text += cells[train::predicted_class(logits.first(cells.size()))];
    for (std::size_t code = 0; code < cells.size(); ++code, ++probabilities) {
      char* end = &digits[1];
      if (!std::isnan(*probabilities)) end = fmt::format_to(end, FMT_COMPILE("{}"), *probabilities);
      text.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
    }
    text += '\n';
  }
  return text;
}

}  // namespace

Predictions::Predictions(const train::Model& model, const data::Dataset& rows) : model_(&model) {
  ThreadPool pool;
  const nn::Inputs& inputs = model.encoding.inputs;
  const std::size_t least_row_bytes =
      sizeof(train::Record) + inputs.dense.size() + inputs.indices * sizeof(std::uint32_t);
  if (model.encoding.outputs() * sizeof(float) <= least_row_bytes) {
    outputs_ = train::outputs_of_source(model, rows, pool);
  } else {
    examples_ = train::Examples::unlabelled(rows, model.encoding, pool);
  }
}

void Predictions::for_each_part(ThreadPool& pool, absl::FunctionRef<void(Outputs)> take) const {
  const std::size_t width = model_->encoding.outputs();
  const std::size_t step = kValuesInAPart / width + 1;
  for (std::size_t first = 0; first < rows(); first += step) {
    stop_if_asked();
    const std::size_t count = std::min(step, rows() - first);
    if (examples_) {
      std::vector<std::uint32_t> part(count);
      std::iota(part.begin(), part.end(), static_cast<std::uint32_t>(first));
      take(train::outputs_of(*model_, examples_->subset(part), pool));
    } else {
      take(Outputs(outputs_).subspan(first * width, count * width));
    }
  }
}

std::size_t Predictions::rows() const {
  return examples_ ? examples_->rows() : outputs_.size() / model_->encoding.outputs();
}

std::vector<double> Predictions::numbers() const {
  const train::Encoding& encoding = model_->encoding;
  std::vector<double> numbers(rows() * encoding.outputs());
  double* next = numbers.data();
  ThreadPool pool;
  for_each_part(pool, [&](Outputs outputs) {
    const std::vector<Outputs> tasks = tasks_of(outputs, encoding.outputs());
    pool.for_each(tasks.size(), [&](int, std::size_t i) {
      to_numbers(encoding, tasks[i], next + (tasks[i].data() - outputs.data()));
    });
    next += outputs.size();
  });
  return numbers;
}

data::Table Predictions::table() const {
  const train::Encoding& encoding = model_->encoding;
  if (encoding.task() == nn::Task::kRegression) return {{"prediction", numbers()}};
  data::Table table = columns_of(encoding);
  std::vector<std::size_t> codes;
  std::vector<double> row(encoding.outputs());
  ThreadPool pool;
  for_each_part(pool, [&](Outputs outputs) {
    for (; !outputs.empty(); outputs = outputs.subspan(row.size())) {
      codes.push_back(train::predicted_class(outputs.first(row.size())));
      to_numbers(encoding, outputs.first(row.size()), row.data());
      for (std::size_t code = 0; code < row.size(); ++code) {
        std::get<std::vector<double>>(table[code + 1].values).push_back(row[code]);
      }
    }
  });
  table.front() = labels_of(target_of(encoding), codes);
  return table;
}

void Predictions::write_csv(Append append) const {
  const train::Encoding& encoding = model_->encoding;
  append(data::csv_text(columns_of(encoding)));
  const std::vector<std::string> cells = label_cells(target_of(encoding));
  ThreadPool pool;
  for_each_part(pool, [&](Outputs outputs) {
    const std::vector<Outputs> tasks = tasks_of(outputs, encoding.outputs());
    std::vector<std::string> texts(tasks.size());
    pool.for_each(tasks.size(), [&](int, std::size_t i) {
      std::vector<double> numbers(tasks[i].size());
      to_numbers(encoding, tasks[i], numbers.data());
      texts[i] = cells.empty() ? csv_lines({"prediction", std::move(numbers)})
                               : class_lines(cells, tasks[i], numbers.data());
    });
    for (const std::string& text : texts) append(text);
  });
}

}  // namespace privet::curator
