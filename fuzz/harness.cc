#include "harness.h"

#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <unordered_set>

#include "privet/base/errors.h"
#include "support/temporary_folder.h"

namespace privet::fuzz {

std::filesystem::path saved(std::string_view name, std::string_view bytes) {
  static const testing::TemporaryFolder kFolder;
  std::filesystem::path path = kFolder.path() / name;
  std::filesystem::remove(path);  // File systems flush a file that is overwritten, which is slow.
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error(fmt::format("it is not true that {}", property));
}

bool accepted(absl::FunctionRef<void()> call) {
  try {
    call();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

void require_accepted(absl::FunctionRef<void()> call) {
  try {
    call();
  } catch (const InputError& error) {
    throw std::logic_error(fmt::format("good input was refused: {}", error.what()));
  }
}

bool is_new(std::string_view key) {
  static std::unordered_set<std::size_t> seen;
  return seen.insert(std::hash<std::string_view>{}(key)).second;
}

}  // namespace privet::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  privet::fuzz::accepted(
      [&] { privet::fuzz::try_input({reinterpret_cast<const char*>(bytes), size}); });
  return 0;
}
