// What the fuzzers share. An input may be read or refused with InputError; any other outcome is a
// finding.
#pragma once

#include <absl/functional/function_ref.h>

#include <filesystem>
#include <string_view>

namespace privet::fuzz {

void try_input(std::string_view input);  // Each fuzzer defines it.

// A file of these bytes, in a folder that holds nothing but such files.
std::filesystem::path saved(std::string_view name, std::string_view bytes);

void require(bool holds, std::string_view property);

// Whether `call` ends without an InputError.
bool accepted(absl::FunctionRef<void()> call);

// Runs `call`, for which even a refusal is a finding.
void require_accepted(absl::FunctionRef<void()> call);

// Whether no earlier input of this run came with `key`. It saves repeating slow arithmetic.
bool is_new(std::string_view key);

// Declarations with a column of each kind.
inline constexpr std::string_view kVisits = R"(
privacy_unit = "id"
missing = ["?", -999]
[columns]
age = { bounds = [0, 100] }
cost = { type = "number" }
sex = { categories = ["female", "male", "né, e"], aliases = { f = "female" }, other = "other" }
grade = { categories = [1, 2.5, 10] }
"home town" = { type = "text" }
seen = { type = "date", bounds = [2020-01-01, 2020-12-31] }
born = { type = "date", format = "%d/%m/%Y" }
month = { from = "seen", period = "month" }
band = { from = "age", edges = [0, 18, 65, 100] }
)";

}  // namespace privet::fuzz
