// A source with an IDX or NPY file for each column.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace privet::data {

class Source;

using ArrayFiles = std::vector<std::pair<std::string, std::filesystem::path>>;  // By column.

std::shared_ptr<const Source> array_source(ArrayFiles files);  // At least one.

// Throws InputError unless the rows of `array` can fill a column of the declared shape.
void require_shape(const std::vector<std::int64_t>& of_rows, std::string_view array,
                   std::string_view column, const std::vector<std::int64_t>& of_column);

}  // namespace privet::data
