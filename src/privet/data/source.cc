#include "privet/data/source.h"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "privet/base/interruption.h"
#include "privet/data/byte_stream.h"
#include "privet/data/text.h"

namespace privet::data {

namespace {

namespace fs = std::filesystem;

std::string name_key(std::string_view name) {
  std::string key = folded(name);
  std::ranges::replace_if(key, [](char c) { return c == ' ' || c == '\n' || c == '-'; }, '_');
  return key;
}

std::string hash_text(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

std::vector<std::string> ReadRequest::names() const {
  std::vector<std::string> result;
  result.reserve(fields.size());
  for (const Field& field : fields) result.push_back(field.name);
  return result;
}

std::string chained_hash(std::string chain, std::string_view bytes) {
  return hash_text(chain.append(hash_text(bytes)));
}

// Ledgers keep the result, so the size of a block must never change.
std::string Source::fingerprint() const {
  std::vector<char> block(1 << 18);
  std::string chain;
  for (const fs::path& path : files()) {
    InputFile file(path);
    for (std::size_t size = block.size(); size == block.size();) {
      stop_if_asked();
      size = file.read(block);
      chain = chained_hash(chain, {block.data(), size});
    }
  }
  return chain;
}

fs::path resolved(const fs::path& path) {
  std::error_code failure;
  const fs::path result = fs::weakly_canonical(fs::absolute(path), failure);
  return failure ? fs::absolute(path).lexically_normal() : result;
}

NameIndex::NameIndex(std::span<const std::string> header) {
  for (int index = 0; const std::string& name : header) {
    entries_.push_back({name_key(name), std::string(trim(name)), index++});
  }
  std::ranges::sort(entries_, {}, &Entry::key);
}

std::span<const NameIndex::Entry> NameIndex::matches(const std::string& name) const {
  return std::ranges::equal_range(entries_, name_key(name), {}, &Entry::key);
}

std::vector<std::string> NameIndex::absent(std::span<const std::string> names) const {
  std::vector<std::string> result;
  for (const std::string& name : names) {
    if (matches(name).empty()) result.push_back(name);
  }
  return result;
}

std::vector<int> NameIndex::find(std::span<const std::string> names, std::string_view place) const {
  if (const auto lacking = absent(names); !lacking.empty()) {
    throw InputError("{} has no column {}; correct the name in the dataset file", place,
                     name_list(lacking));
  }
  std::vector<int> indices;
  for (const std::string& name : names) {
    const auto found = matches(name);
    if (found.size() > 1 && std::ranges::count(found, name, &Entry::name) != 1) {
      throw InputError("{} has the column '{}' more than once; rename the others", place, name);
    }
    indices.push_back(found.size() == 1 ? found[0].index
                                        : std::ranges::find(found, name, &Entry::name)->index);
  }
  return indices;
}

std::string name_list(std::span<const std::string> names) {
  constexpr std::size_t kShown = 20;
  return fmt::format("'{}'{}", fmt::join(names.first(std::min(names.size(), kShown)), "', '"),
                     names.size() > kShown ? ", ..." : "");
}

}  // namespace privet::data
