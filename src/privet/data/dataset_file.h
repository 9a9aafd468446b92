// Reading a dataset file. Opening what it names is left to a layer that knows the formats.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "privet/data/array_source.h"
#include "privet/data/dataset.h"

namespace privet::data {

struct DatasetFile {
  Dataset dataset;  // With no source.
  std::filesystem::path folder;
  // One of these two is empty.
  std::vector<std::string> tables;  // Files and globs, relative to the folder.
  ArrayFiles arrays;
};

DatasetFile read_dataset_file(const std::filesystem::path& path);

// The same from its keys, whose paths are relative to `folder`. They need name no source or ledger.
DatasetFile dataset_file_from(const Json& keys, const std::filesystem::path& folder);

}  // namespace privet::data
