// Writing a file that is too large to hold in memory.
#pragma once

#include <absl/functional/function_ref.h>

#include <filesystem>
#include <string_view>

namespace privet {

using Append = absl::FunctionRef<void(std::string_view part)>;

// Like `write_file`, for all the parts that `produce` appends. If it throws, nothing is changed.
void write_file_in_parts(const std::filesystem::path& path,
                         absl::FunctionRef<void(Append append)> produce);

}  // namespace privet
