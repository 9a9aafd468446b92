#include "privet/base/toml.h"

#include <toml++/toml.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "privet/base/errors.h"

namespace privet {
namespace {

constexpr int kMaxTomlDepth = 16;
constexpr std::size_t kMaxKeyParts = 16;
constexpr std::size_t kMaxValues = 2'000'000;
constexpr std::size_t kMaxTables = 200'000;

Json node_json(const toml::node& node, int depth);

Json table_json(const toml::table& table, int depth) {
  std::vector<std::pair<const toml::key*, const toml::node*>> entries;
  for (const auto& [key, value] : table) entries.emplace_back(&key, &value);
  std::ranges::sort(entries, [](const auto& a, const auto& b) {
    return a.second->source().begin < b.second->source().begin;
  });
  Json::object_t object;
  object.reserve(entries.size());
  for (const auto& [key, value] : entries)
    object.emplace_back(key->str(), node_json(*value, depth));
  return object;
}

Json node_json(const toml::node& node, int depth) {
  if (depth > kMaxTomlDepth) throw InputError("line {} nests too deeply", node.source().begin.line);
  if (const auto* table = node.as_table()) return table_json(*table, depth + 1);
  if (const auto* array = node.as_array()) {
    Json list = Json::array();
    for (const toml::node& item : *array) list.push_back(node_json(item, depth + 1));
    return list;
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* real = node.as_floating_point()) return real->get();
  if (const auto* boolean = node.as_boolean()) return boolean->get();
  std::ostringstream text;
  node.visit([&](const auto& time) { text << time; });
  return text.str();
}

// The position after the string that opens at `at`.
std::size_t after_string(std::string_view text, std::size_t at) {
  const std::string three(3, text[at]);
  const std::string_view mark(three.data(), text.substr(at).starts_with(three) ? 3 : 1);
  for (at += mark.size(); at < text.size() && !text.substr(at).starts_with(mark); ++at) {
    if (mark[0] == '"' && text[at] == '\\') ++at;
  }
  // A string between three quotes may end with more of them.
  return mark.size() == 1 ? at + 1 : text.find_first_not_of(mark[0], at);
}

// The library has no limits of its own. It recurses once for each part of a dotted key, takes over
// a hundred bytes for each value, and searches a list of all tables to reopen one.
void require_modest(std::string_view text) {
  std::size_t values = 0;
  std::size_t tables = 0;  // And lists.
  std::size_t stops = 0;   // In the current key or number.
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    at = c == '#' ? text.find('\n', at) : c == '"' || c == '\'' ? after_string(text, at) : at + 1;
    if (c == '.' && ++stops >= kMaxKeyParts) {
      throw InputError("a key has more than {} parts", kMaxKeyParts);
    }
    if (c == '[' || c == '{') ++tables;
    if (c == '=' || c == ']') tables += stops;
    if (c == '=' || c == ',') ++values;
    if (c == '=' || c == ']' || c == ',' || c == '\n') stops = 0;
    if (values > kMaxValues || tables > kMaxTables) {
      throw InputError(
          "it passes the limit of {} values, or of {} tables and lists; a long list of categories "
          "can go in a `categories_file`",
          kMaxValues, kMaxTables);
    }
  }
}

}  // namespace

Json parse_toml(std::string_view text) {
  require_modest(text);
  try {
    return node_json(toml::parse(text), 0);
  } catch (const toml::parse_error& error) {
    throw InputError("line {} is not valid TOML in UTF-8: {}", error.source().begin.line,
                     error.description());
  }
}

}  // namespace privet
