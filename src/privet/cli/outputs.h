// Pages and pictures that a command writes beside its answer.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "privet/base/options.h"

namespace privet::data {
struct Dataset;
}

namespace privet::cli {

// The file that `flag` names, if it is given. Throws InputError unless it has this ending, can be
// written, and is none of the command's other files. Call it before any charge or long work.
std::optional<std::filesystem::path> output_file(
    const Options& options, std::string_view flag, std::string_view ending,
    std::initializer_list<const data::Dataset*> datasets = {});

// Whether `output` is the file that the model was read from.
bool names_the_model(const Options& options, const std::filesystem::path& output);

}  // namespace privet::cli
