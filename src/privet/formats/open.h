// Datasets whose rows are in files: CSV, TSV, Parquet, IDX or NPY, gzipped or not.
#pragma once

#include <filesystem>

#include "privet/data/dataset.h"

namespace privet::formats {

// Reads the dataset file and its category files. The source is not touched until it is scanned.
data::Dataset open_dataset(const std::filesystem::path& path);

// The same from the keys of a dataset file in `folder`. Without `source` the dataset has none.
data::Dataset open_dataset(const Json& keys, const std::filesystem::path& folder);

// The rows of `file` under stored declarations, as for `predict`. It needs only the columns that
// a scan asks for. `file` is a table, a glob, the array of the one array column, or a dataset
// file, which then lends its source and says how that is written.
data::Dataset open_rows(data::Dataset declarations, const std::filesystem::path& file);

}  // namespace privet::formats
