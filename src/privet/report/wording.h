// Numbers and lists as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "privet/base/json.h"

namespace privet::report {

std::string plain(const Json& value);  // A key or a declared value, as it was written.
std::vector<std::string> plain_each(const Json& values);

double to_digits(double number, int digits);  // Significant ones.
double lower_bound_shown(const Json& bound);  // Cut to three decimals, so that it stays one.

std::string exact(double number);  // "1,200.5", "0.00001", "1e-12", "infinite".
std::string exact(const Json& number);
std::string rough(double number);  // The same, to three digits or a whole number.
std::string rough(const Json& number);

// With enough decimals to show two digits of `width`, that of its interval.
std::string rounded(double number, double width);
std::string rounded_bare(double number, double width);  // Without commas.

// To three digits. An upper bound stays one.
std::string percent(double share);
std::string percent_at_most(double share);

std::string counted(std::int64_t count, std::string_view noun);  // "1 row", "2,000 rows".
std::string listed(const std::vector<std::string>& items);       // "a, b and c".
std::string capitalised(std::string text);

std::string cost_text(const Json& paid);  // "epsilon 1, delta 0.00001", from those two keys.

}  // namespace privet::report
