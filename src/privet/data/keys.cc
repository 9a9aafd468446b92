#include "privet/data/keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "privet/base/errors.h"
#include "privet/data/numbers.h"
#include "privet/data/text.h"

namespace privet::data {

void Keys::allow_only(std::initializer_list<std::string_view> known) const {
  for (const auto& item : table_.items()) {
    if (std::ranges::find(known, item.key()) != known.end()) continue;
    throw InputError("the key '{}' is not known here; the keys are {}", item.key(),
                     fmt::join(known, ", "));
  }
}

const Json* Keys::find(const char* key) const {
  const auto found = table_.find(key);
  return found == table_.end() ? nullptr : &*found;
}

const Json* Keys::list(const char* key) const {
  const Json* value = find(key);
  if (value != nullptr && !value->is_array()) throw InputError("`{}` must be a list: [a, b]", key);
  return value;
}

const Json* Keys::table(const char* key) const {
  const Json* value = find(key);
  if (value != nullptr && !value->is_object()) throw InputError("`{}` must be a table", key);
  return value;
}

bool Keys::flag(const char* key) const {
  const Json* value = find(key);
  if (value != nullptr && !value->is_boolean()) throw InputError("`{}` must be true or false", key);
  return value != nullptr && value->get<bool>();
}

std::optional<std::string> Keys::text(const char* key) const {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  std::string result = value->is_string() ? value->get<std::string>() : "";
  if (result.empty() || result.find('\0') != std::string::npos) {
    throw InputError("`{}` must be text in quotes, and not empty", key);
  }
  return result;
}

std::optional<std::int64_t> Keys::count(const char* key) const {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  const double number = value->is_number() ? value->get<double>() : 0;
  if (!(number >= 1 && number <= 1e15) || number != std::trunc(number)) {
    throw InputError("`{}` must be a whole number from 1 to 10^15", key);
  }
  return static_cast<std::int64_t>(number);
}

std::vector<std::string> Keys::labels(const char* key) const {
  std::vector<std::string> result;
  if (const Json* values = list(key)) {
    for (const Json& value : *values) result.push_back(label_from(value, key));
  }
  return result;
}

std::optional<std::size_t> Keys::choice(const char* key,
                                        std::initializer_list<std::string_view> choices) const {
  const auto word = text(key);
  if (!word) return std::nullopt;
  const auto* found = std::ranges::find(choices, *word);
  if (found != choices.end()) return found - choices.begin();
  throw InputError(R"(`{}` must be "{}", not "{}")", key, fmt::join(choices, R"(" or ")"), *word);
}

std::string label_from(const Json& value, std::string_view key) {
  if (value.is_number_float()) return number_text(value.get<double>());
  if (value.is_number() || value.is_boolean()) return value.dump();
  if (!value.is_string()) throw InputError("`{}` takes text or numbers", key);
  const std::string_view text = trim(value.get_ref<const std::string&>());
  if (is_ascii(text)) return std::string(text);
  if (!is_utf8(text)) throw InputError("`{}` must be in UTF-8; save the file that way", key);
  return normalised(text).value_or(std::string(text));
}

}  // namespace privet::data
