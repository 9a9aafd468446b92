// IDX and NPY files, plain or gzipped, read under the shape that their header gives.
#include "harness.h"
#include "privet/data/array_file.h"
#include "privet/data/array_source.h"
#include "privet/data/scan.h"

namespace privet::fuzz {

void try_input(std::string_view input) {
  const std::filesystem::path path = saved("array", input);
  const data::ArrayFile file(path);
  const bool has_axes = !file.row_shape().empty();
  const data::ArrayColumn array{file.row_shape(), data::Bounds{-1, 200}};
  data::Dataset dataset;
  dataset.columns = {has_axes ? data::Column{"x", array}
                              : data::Column{"x", data::NumberColumn{array.bounds}}};
  dataset.source = data::array_source({{"x", path}});

  std::size_t numbers = 0;
  const auto count = [&](auto values) {
    for (const double value : values) require(!(value < -1 || value > 200), "a number is clamped");
    numbers += values.size();
  };
  ThreadPool pool(1);
  data::scan(dataset, {{"x"}, {}}, pool, [&](int, const data::Batch& batch) {
    has_axes ? std::visit(count, batch.arrays(0)) : count(batch.numbers(0));
  });
  require(numbers == file.rows() * array.elements(), "the numbers are as many as the header says");
}

}  // namespace privet::fuzz
