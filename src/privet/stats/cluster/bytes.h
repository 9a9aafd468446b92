// Plain values as bytes, between processes that run the same version of privet. Nothing is stored
// in this form, so it may change with every release.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "privet/base/errors.h"

namespace privet::stats::cluster {

static_assert(std::endian::native == std::endian::little);

template <typename T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

// None of the types may have padding.
template <Plain... Types>
void put(std::string& bytes, const Types&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

inline void put_size(std::string& bytes, std::size_t size) {
  put(bytes, static_cast<std::uint32_t>(size));
}

inline void put_text(std::string& bytes, std::string_view text) {
  put_size(bytes, text.size());
  bytes += text;
}

inline void require_intact(bool holds) {
  if (!holds) {
    throw Error(
        "a message between Spark's processes is damaged. Check that the driver and all executors "
        "have the same build of privet.");
  }
}

// Takes values in the order in which they were put. Throws Error where the bytes end early.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <Plain T>
  T take() {
    T value;
    take_bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  template <Plain T>
  void take(std::size_t count, std::vector<T>& values) {
    const std::string_view bytes = take_bytes(count * sizeof(T));
    values.resize(count);
    bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
  }

  std::size_t take_size() { return take<std::uint32_t>(); }
  std::string_view take_text() { return take_bytes(take_size()); }

  bool at_end() const { return rest_.empty(); }

 private:
  std::string_view take_bytes(std::size_t count) {
    require_intact(count <= rest_.size());
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  std::string_view rest_;
};

}  // namespace privet::stats::cluster
