#include "privet/data/array_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "privet/data/array_file.h"
#include "privet/data/arrow_export.h"
#include "privet/data/source.h"

namespace privet::data {
namespace {

constexpr std::size_t kPartBytes = 1 << 18;

class ArrayParts {
 public:
  ArrayParts(const ArrayFiles& files, const ReadRequest& request) : request_(request) {
    std::vector<std::string> names;
    for (const auto& file : files) names.push_back(file.first);
    for (const int index : NameIndex(names).find(request.names(), "the [source] table")) {
      const ArrayFile& file = files_.emplace_back(files[index].second);
      const ReadRequest::Field& field = request.fields[files_.size() - 1];
      require_shape(file.row_shape(), fmt::format("'{}'", file.path().string()), field.name,
                    field.shape);
    }
    // Even to count rows one file is read through: only that shows its header to be true.
    if (files_.empty()) files_.emplace_back(files.front().second);
    std::size_t row_bytes = 0;
    for (const ArrayFile& file : files_) {
      row_bytes += file.row_bytes();
      if (file.rows() == files_.front().rows()) continue;
      throw InputError(
          "'{}' and '{}' differ in their number of rows; name files that belong together",
          files_.front().path().string(), file.path().string());
    }
    part_rows_ = static_cast<std::int64_t>(kPartBytes / row_bytes + 1);
  }

  std::optional<Part> next() {
    const std::int64_t first = rows_read_;
    const std::int64_t count = std::min(part_rows_, files_.front().rows() - first);
    if (count == 0) return std::nullopt;
    rows_read_ += count;
    std::vector<ExportedColumn> columns;
    for (ArrayFile& file : files_) {
      auto bytes = std::make_shared<std::string>(file.read(count));
      columns.push_back({std::string(1, file.format()), {bytes->data()}, bytes});
    }
    columns.resize(request_.fields.size());
    for (std::size_t index = 0; const ReadRequest::Field& field : request_.fields) {
      const auto elements = static_cast<std::int64_t>(ArrayColumn{field.shape, {}}.elements());
      columns[index++].list_size = field.shape.empty() ? 0 : elements;
    }
    return Part{
        [=](ArrowArrayStream* out) { export_batch(columns, count, out); },
        [=](std::int64_t row) { return fmt::format("row {} of the arrays", first + row + 1); }};
  }

 private:
  const ReadRequest& request_;
  std::deque<ArrayFile> files_;
  std::int64_t part_rows_ = 0;
  std::int64_t rows_read_ = 0;
};

class ArraySource final : public Source {
 public:
  explicit ArraySource(ArrayFiles files) : files_(std::move(files)) {}

  Parts open(const ReadRequest& request) const override {
    return [parts = std::make_shared<ArrayParts>(files_, request)] { return parts->next(); };
  }

  std::vector<std::filesystem::path> files() const override {
    std::vector<std::filesystem::path> paths;
    for (const auto& file : files_) paths.push_back(file.second);
    return paths;
  }

 private:
  ArrayFiles files_;
};

}  // namespace

// Axes of length 1 change nothing, and either side may be flat. Axes in another order would
// silently scramble an image.
void require_shape(const std::vector<std::int64_t>& of_rows, std::string_view array,
                   std::string_view column, const std::vector<std::int64_t>& of_column) {
  std::vector<std::int64_t> stored = of_rows;
  std::vector<std::int64_t> declared = of_column;
  std::erase(stored, 1);
  std::erase(declared, 1);
  const bool same_size = ArrayColumn{stored, {}}.elements() == ArrayColumn{declared, {}}.elements();
  if (same_size && (stored == declared || stored.size() == 1 || declared.size() == 1)) return;
  throw InputError(
      "the rows of {} have the shape [{}], and the column '{}' {}; correct its `shape`{}", array,
      fmt::join(of_rows, ", "), column,
      of_column.empty() ? "has none" : fmt::format("has [{}]", fmt::join(of_column, ", ")),
      same_size ? ", or transpose the array" : "");
}

std::shared_ptr<const Source> array_source(ArrayFiles files) {
  return std::make_shared<ArraySource>(std::move(files));
}

}  // namespace privet::data
