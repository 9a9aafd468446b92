#include "privet/data/table.h"

#include <algorithm>

#include "privet/data/arrow_export.h"
#include "privet/data/source.h"

namespace privet::data {
namespace {

template <typename Number>
ExportedColumn export_values(std::span<const Number> values) {
  return {std::is_integral_v<Number> ? "l" : "g", {values.data()}, nullptr};
}

ExportedColumn export_values(std::span<const std::string> texts) {
  std::size_t bytes = 0;
  for (const std::string& text : texts) bytes += text.size();
  TextBuffer buffer(texts.size(), bytes);
  for (const std::string& text : texts) buffer.add(text);
  return std::move(buffer).finish();
}

class TableSource final : public Source {
 public:
  explicit TableSource(Table table) : table_(std::move(table)) {
    for (const TableColumn& column : table_) names_.push_back(column.name);
  }

  Parts open(const ReadRequest& request) const override {
    const std::vector<int> indices = NameIndex(names_).find(request.names(), "the table");
    const std::size_t rows = count_rows(request, indices);
    return [=, this, &request, first = std::size_t{0}]() mutable -> std::optional<Part> {
      if (first == rows) return std::nullopt;
      const std::size_t start = first;
      const std::size_t count = std::min(kPartRows, rows - start);
      first += count;
      return Part{[=, this, &request](ArrowArrayStream* out) {
                    export_batch(slice(request, indices, start, count),
                                 static_cast<std::int64_t>(count), out);
                  },
                  [start](std::int64_t row) { return fmt::format("row {}", start + row + 1); }};
    };
  }

  std::string fingerprint() const override {
    std::string chain;
    for (const TableColumn& column : table_) chain = chained_hash(chain, csv_text({column}));
    return chain;
  }

 private:
  static constexpr std::size_t kPartRows = 1 << 14;

  // An array column is longer than the table, so the shortest column gives the rows.
  std::size_t count_rows(const ReadRequest& request, const std::vector<int>& indices) const {
    if (table_.empty()) return 0;
    const auto width = [&](std::size_t i) {
      return ArrayColumn{request.fields[i].shape, {}}.elements();
    };
    const std::size_t rows = indices.empty()
                                 ? std::ranges::min_element(table_, {}, &TableColumn::size)->size()
                                 : table_[indices[0]].size() / width(0);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (table_[indices[i]].size() == rows * width(i)) continue;
      throw InputError("the column '{}' does not have the table's length", names_[indices[i]]);
    }
    return rows;
  }

  std::vector<ExportedColumn> slice(const ReadRequest& request, const std::vector<int>& indices,
                                    std::size_t first, std::size_t count) const {
    std::vector<ExportedColumn> columns;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const std::size_t width = ArrayColumn{request.fields[i].shape, {}}.elements();
      columns.push_back(std::visit(
          [&](const auto& values) {
            return export_values(std::span(values).subspan(first * width, count * width));
          },
          table_[indices[i]].values));
      if (!request.fields[i].shape.empty())
        columns.back().list_size = static_cast<std::int64_t>(width);
    }
    return columns;
  }

  Table table_;
  std::vector<std::string> names_;
};

}  // namespace

std::size_t TableColumn::size() const {
  return std::visit([](const auto& cells) { return cells.size(); }, values);
}

std::shared_ptr<const Source> table_source(Table table) {
  return std::make_shared<TableSource>(std::move(table));
}

}  // namespace privet::data
