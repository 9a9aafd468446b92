// A model's predictions for rows. They are exact functions of those rows, so not for publication.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "privet/base/file_parts.h"
#include "privet/data/table.h"
#include "privet/train/model.h"

namespace privet::curator {

// One for each row of a source, in its order.
class Predictions {
 public:
  // Reads and checks all input, which needs neither the target nor the ID. The model must outlive
  // it.
  Predictions(const train::Model& model, const data::Dataset& rows);

  std::size_t rows() const;

  // Encoding::outputs() numbers for each row: the classes' probabilities, or the value.
  std::vector<double> numbers() const;

  // The columns are "prediction" and, for each class, "probability_" and its label.
  data::Table table() const;
  void write_csv(Append append) const;  // The text of that table, which it never holds whole.

 private:
  using Outputs = std::span<const float>;

  void for_each_part(ThreadPool& pool, absl::FunctionRef<void(Outputs outputs)> take) const;

  const train::Model* model_;
  // Whichever is smaller: the network's outputs, or the rows to get them from.
  std::vector<float> outputs_;
  std::optional<train::Examples> examples_;
};

}  // namespace privet::curator
