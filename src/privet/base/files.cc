#include "privet/base/files.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>
#include <utility>

#include "privet/base/errors.h"
#include "privet/base/file_parts.h"

namespace privet {
namespace {

namespace fs = std::filesystem;

struct Closer {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, Closer>;

std::string last_error() { return std::generic_category().message(errno); }

// Links are followed, so that writing to one replaces its target and never the link.
fs::path target_of(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }
fs::path folder_of(const fs::path& path) { return target_of(path).parent_path(); }

void require_room(const fs::path& path) {
  if (!path.has_filename() || (fs::exists(path) && !fs::is_regular_file(path))) {
    throw InputError("cannot write '{}': it is not a regular file; name a file", path.string());
  }
  if (::access((folder_of(path) / "").c_str(), W_OK | X_OK) != 0) {
    throw InputError("cannot write '{}': {}; name a file in a folder that exists and is writable",
                     path.string(), last_error());
  }
}

// Writes a draft beside `path`, syncs it, and has `give_name` make it appear there whole. False if
// that refuses because the name is taken.
bool publish(const fs::path& path, absl::FunctionRef<void(Append)> produce, fs::perms allowed,
             int (*give_name)(const char* from, const char* to)) {
  const fs::path target = target_of(path);
  const fs::path draft = folder_of(path) / fmt::format(".privet-{:08x}", std::random_device{}());
  const int descriptor =
      ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, static_cast<mode_t>(allowed));
  const auto require = [&](bool done) {
    if (!done) throw Error("cannot write '{}': {}", path.string(), last_error());
  };
  require(descriptor >= 0);
  absl::Cleanup remove_draft = [&] { ::unlink(draft.c_str()); };
  const File file(::fdopen(descriptor, "wb"));
  require(file != nullptr);
  produce([&](std::string_view part) {
    require(std::fwrite(part.data(), 1, part.size(), file.get()) == part.size());
  });
  require(std::fflush(file.get()) == 0 && ::fsync(descriptor) == 0);
  const bool done = give_name(draft.c_str(), target.c_str()) == 0;
  require(done || errno == EEXIST);
  std::move(remove_draft).Invoke();
  // The new name is durable only once its folder is.
  if (const File folder{std::fopen(folder_of(path).c_str(), "re")}) ::fsync(::fileno(folder.get()));
  return done;
}

}  // namespace

std::string read_file(const fs::path& path, std::string_view what, std::uintmax_t max_bytes) {
  const File file(std::fopen(path.c_str(), "rbe"));
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (bytes.size() > max_bytes) {
      throw InputError("the {} '{}' is over the limit of {} bytes; check the path", what,
                       path.string(), max_bytes);
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw InputError("cannot read the {} '{}': {}", what, path.string(), last_error());
  }
  return bytes;
}

void require_writable(const fs::path& path) {
  require_room(path);
  // A ledger is the only record of what was spent, and it may be another dataset's.
  constexpr std::string_view kDatabase = "SQLite format 3";
  std::array<char, kDatabase.size()> start{};
  const File file(std::fopen(path.c_str(), "rbe"));
  if (file && kDatabase == std::string_view(start.data(), std::fread(start.data(), 1, start.size(),
                                                                     file.get()))) {
    throw InputError(
        "'{}' is a ledger or another database, and is never written over; name another file",
        path.string());
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  write_file_in_parts(path, [&](Append append) { append(bytes); });
}

void write_file_in_parts(const fs::path& path, absl::FunctionRef<void(Append append)> produce) {
  require_writable(path);
  const fs::file_status before = fs::status(path);
  const fs::perms allowed = fs::exists(before) ? before.permissions() : fs::perms::all;
  publish(path, produce, allowed & fs::perms{0666}, ::rename);
}

bool create_file(const fs::path& path, std::string_view bytes, fs::perms allowed) {
  require_room(path);
  return publish(path, [&](Append append) { append(bytes); }, allowed, ::link);
}

}  // namespace privet
