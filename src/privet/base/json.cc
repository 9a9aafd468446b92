#include "privet/base/json.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <nlohmann/json.hpp>
#include <vector>

#include "privet/base/decimal.h"

namespace privet {
namespace {

constexpr std::size_t kMaxDepth = 64;  // Copying and printing recurse, so depth is stack.
constexpr std::ptrdiff_t kSpareKeys = 4;

// Builds a value from the parser's events. The library's own builder scans an object for each key
// that it adds, which takes quadratic time, and lets the last of two equal keys win in silence.
class Builder {
 public:
  explicit Builder(std::string_view what) : what_(what) {}

  Json result() && { return std::move(values_.front()); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(const std::string& text) { return add(text); }
  bool binary(const Json::binary_t& bytes) { return add(bytes); }

  bool key(const std::string& name) {
    keys_.push_back(name);
    return true;
  }

  bool start_object(std::size_t size) { return start_array(size); }
  bool start_array(std::size_t /*size*/) {
    starts_.push_back(std::ssize(values_));
    if (starts_.size() <= kMaxDepth) return true;
    throw InputError("{} nests deeper than {} levels", what_, kMaxDepth);
  }

  bool end_array() {
    return close(Json::array_t(std::move_iterator(values_.begin() + starts_.back()),
                               std::move_iterator(values_.end())));
  }

  bool end_object() {
    const std::ptrdiff_t count = std::ssize(values_) - starts_.back();
    const auto first_key = keys_.end() - count;
    Json::object_t object;
    // Callers mark a whole answer with a few more keys, and growing would copy all its rows.
    object.reserve(starts_.size() == 1 ? count + kSpareKeys : count);
    for (std::ptrdiff_t at = 0; at < count; ++at) {
      object.emplace_back(first_key[at], std::move(values_[starts_.back() + at]));
    }
    std::sort(first_key, keys_.end());
    if (const auto twice = std::adjacent_find(first_key, keys_.end()); twice != keys_.end()) {
      throw InputError("{} has the key {:.100} twice in one object", what_, json_text(*twice));
    }
    keys_.erase(first_key, keys_.end());
    return close(std::move(object));
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) {
    throw InputError("{} is not valid JSON: {:.300}", what_, error.what());
  }

 private:
  bool add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }

  bool close(Json container) {
    values_.resize(starts_.back());
    starts_.pop_back();
    return add(std::move(container));
  }

  std::string_view what_;
  // The members of the arrays and objects that are still open, and where each one's values start.
  std::vector<Json> values_;
  std::vector<std::string> keys_;
  std::vector<std::ptrdiff_t> starts_;
};

}  // namespace

Json json_number(double value) {
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  if (std::abs(value) <= 0x1p53 && value == std::trunc(value)) {
    return static_cast<std::int64_t>(value);
  }
  return value;
}

Json json_number(const Decimal& value) { return json_number(value.nearest()); }

double number_from_json(const Json& value) {
  if (const auto* text = value.get_ptr<const std::string*>()) {
    if (*text == "inf") return std::numeric_limits<double>::infinity();
    if (*text == "-inf") return -std::numeric_limits<double>::infinity();
  }
  return value.get<double>();
}

Json to_json(const Budget& budget) {
  return {{"epsilon", json_number(budget.epsilon)}, {"delta", json_number(budget.delta)}};
}

Json parse_json(std::string_view text, std::string_view what) {
  Builder builder(what);
  Json::sax_parse(text, &builder);
  return std::move(builder).result();
}

std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace privet
