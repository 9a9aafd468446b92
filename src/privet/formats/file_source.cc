#include "privet/formats/file_source.h"

#include <absl/strings/str_replace.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <utility>

namespace privet::formats {
namespace {

namespace fs = std::filesystem;

std::string escaped(const fs::path& path) {
  return absl::StrReplaceAll(path.string(),
                             {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}});
}

// A folder that cannot be listed is an error: its rows must not go missing silently.
std::vector<fs::path> expand(const std::string& pattern) {
  glob_t found{};
  const auto stops = [](const char*, int cause) {
    return cause == ENOENT || cause == ENOTDIR ? 0 : 1;
  };
  const int outcome = ::glob(pattern.c_str(), GLOB_NOSORT, stops, &found);
  std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  if (outcome != 0 && outcome != GLOB_NOMATCH) {
    throw InputError("cannot list a folder of the source '{}'; check its permissions", pattern);
  }
  std::ranges::sort(paths);
  return paths;
}

data::Parts parts_of(const fs::path& path, const data::ReadRequest& request, Origin origin) {
  const FileKind kind = kind_of(path);
  if (kind == FileKind::kArray) {
    throw InputError(
        "'{}' is an array; name it for its column in a [source] table, as 'privet template' does",
        path.string());
  }
  return (kind == FileKind::kCsv ? csv_parts : parquet_parts)(path, request, origin);
}

// One of many.
data::Parts parts_among_others(const fs::path& path, const data::ReadRequest& request,
                               Origin origin) {
  constexpr std::uintmax_t kSmallBytes = 1 << 19;
  std::error_code absent;
  if (fs::file_size(path, absent) > kSmallBytes) return parts_of(path, request, origin);
  data::Part whole{{}, {}, false, [=, &request] { return parts_of(path, request, origin); }};
  return [part = std::optional(std::move(whole))]() mutable { return std::exchange(part, {}); };
}

class FileSource final : public data::Source {
 public:
  FileSource(fs::path folder, std::vector<std::string> names, Origin origin)
      : folder_(std::move(folder)), names_(std::move(names)), origin_(origin) {
    for (const std::string& name : names_) {
      if (name.find("**") == std::string::npos) continue;
      throw InputError(
          "the source '{}' has **, which is not supported; list a glob for each depth, as in "
          "[\"*.csv\", \"*/*.csv\"]",
          name);
    }
  }

  data::Parts open(const data::ReadRequest& request) const override {
    return [&request, origin = origin_, paths = files(), next = std::size_t{0},
            parts = data::Parts()]() mutable -> std::optional<data::Part> {
      const auto open = paths.size() > 1 ? parts_among_others : parts_of;
      for (;; parts = open(paths[next++], request, origin)) {
        if (auto part = parts ? parts() : std::nullopt) return part;
        if (next == paths.size()) return std::nullopt;
      }
    };
  }

  // A glob that matches nothing stands for itself, so that opening it names the cause. A file that
  // is reached twice is kept once: read twice, each of its rows would count double.
  std::vector<fs::path> files() const override {
    std::vector<fs::path> paths;
    std::set<std::pair<dev_t, ino_t>> seen;
    for (const std::string& name : names_) {
      std::vector<fs::path> matches;
      if (is_glob(name)) matches = expand(fs::path(escaped(folder_)) / name);
      if (matches.empty()) matches.push_back(folder_ / name);
      for (fs::path& path : matches) {
        struct stat status{};
        if (::stat(path.c_str(), &status) != 0 ||
            seen.emplace(status.st_dev, status.st_ino).second) {
          paths.push_back(std::move(path));
        }
      }
    }
    return paths;
  }

  bool would_read(const fs::path& path) const override {
    return std::ranges::any_of(names_, [&](const std::string& name) {
      if (!is_glob(name)) return false;
      const std::size_t fixed = name.rfind('/', name.find_first_of(kWildcards)) + 1;
      const fs::path pattern =
          fs::path(escaped(data::resolved(folder_ / name.substr(0, fixed) / "."))) /
          name.substr(fixed);
      return ::fnmatch(pattern.lexically_normal().c_str(), path.c_str(),
                       FNM_PATHNAME | FNM_PERIOD) == 0;
    });
  }

 private:
  static constexpr const char* kWildcards = "*?[";

  // "visits [final].csv" is a file's name if there is such a file.
  bool is_glob(const std::string& name) const {
    std::error_code absent;
    return name.find_first_of(kWildcards) != std::string::npos &&
           !fs::exists(folder_ / name, absent);
  }

  fs::path folder_;
  std::vector<std::string> names_;
  Origin origin_;
};

}  // namespace

std::shared_ptr<const data::Source> file_source(fs::path folder, std::vector<std::string> names,
                                                Origin origin) {
  return std::make_shared<FileSource>(std::move(folder), std::move(names), origin);
}

}  // namespace privet::formats
