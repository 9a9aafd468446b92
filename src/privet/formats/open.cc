#include "privet/formats/open.h"

#include <algorithm>

#include "privet/data/dataset_file.h"
#include "privet/formats/file_source.h"

namespace privet::formats {
namespace {

namespace fs = std::filesystem;

data::Dataset with_source(data::DatasetFile file, Origin origin) {
  file.dataset.source = file.arrays.empty()
                            ? file_source(std::move(file.folder), std::move(file.tables), origin)
                            : data::array_source(std::move(file.arrays));
  return std::move(file.dataset);
}

std::string only_array_column(const data::Dataset& declarations, const fs::path& file) {
  const auto is_array = [](const data::Column& column) {
    return column.as<data::ArrayColumn>() != nullptr;
  };
  if (std::ranges::count_if(declarations.columns, is_array) != 1) {
    throw InputError(
        "'{}' is one array, which does not give all the columns; name a table or a dataset file",
        file.string());
  }
  return std::ranges::find_if(declarations.columns, is_array)->name;
}

}  // namespace

data::Dataset open_dataset(const fs::path& path) {
  return with_source(data::read_dataset_file(path), Origin::kDataset);
}

data::Dataset open_dataset(const Json& keys, const fs::path& folder) {
  data::DatasetFile file = data::dataset_file_from(keys, folder);
  if (file.tables.empty() && file.arrays.empty()) return std::move(file.dataset);
  return with_source(std::move(file), Origin::kDataset);
}

data::Dataset open_rows(data::Dataset declarations, const fs::path& file) {
  if (file.extension() == ".toml") {
    data::Dataset lender = with_source(data::read_dataset_file(file), Origin::kForeign);
    lender.privacy_unit = std::move(declarations.privacy_unit);
    lender.columns = std::move(declarations.columns);
    return lender;
  }
  std::error_code absent;
  declarations.source = fs::exists(file, absent) && kind_of(file) == FileKind::kArray
                            ? data::array_source({{only_array_column(declarations, file), file}})
                            : file_source({}, {file.string()}, Origin::kForeign);
  return declarations;
}

}  // namespace privet::formats
