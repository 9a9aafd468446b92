// Where rows come from. They reach a scan only as Arrow C streams.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "privet/data/dataset.h"

struct ArrowArrayStream;

namespace privet::data {

struct ReadRequest {
  struct Field {
    std::string name;
    std::vector<std::int64_t> shape;  // Empty except for an array column.
  };
  std::vector<Field> fields;          // To be read, in this order; a name may come twice.
  std::vector<std::string> declared;  // All that the source should hold.
  Spelling spelling;

  std::vector<std::string> names() const;  // Of the fields.
};

struct Part;

// Gives the parts in order, and then nothing. One thread at a time calls it.
using Parts = std::function<std::optional<Part>()>;

// Rows that follow one another, which one thread reads while others read other parts.
struct Part {
  // Starts a stream of record batches whose columns are the request's fields. Called once.
  std::function<void(ArrowArrayStream* out)> open;
  // Where the part's row of this index is, for a message: "line 12 of 'visits.csv'". May be slow.
  std::function<std::string(std::int64_t row)> place;
  bool semicolons = false;  // The cells are separated by them.
  // In place of the above, for a small file, whose opening is most of the work: it gives the file's
  // own parts, and so opens it on the thread that reads them.
  std::function<Parts()> pieces = {};
};

enum class RowOrder : std::uint8_t { kAny, kSame };

class Source {
 public:
  virtual ~Source() = default;

  // May be called again. The request outlives the parts.
  virtual Parts open(const ReadRequest& request) const = 0;

  // The files that it names or matches now, whether or not they exist.
  virtual std::vector<std::filesystem::path> files() const { return {}; }

  // Whether a file at this resolved path would be read.
  virtual bool would_read(const std::filesystem::path& /*path*/) const { return false; }

  virtual std::string fingerprint() const;  // Of the bytes of `files`.

  // Changes when these columns do, and under kSame when their rows change places. It may also
  // change with the rest of the source.
  virtual std::string fingerprint_of(std::span<const std::string> /*columns*/, RowOrder) const {
    return fingerprint();
  }
};

std::string chained_hash(std::string chain, std::string_view bytes);  // A step of a fingerprint.

// Absolute, with the links of the part that exists followed.
std::filesystem::path resolved(const std::filesystem::path& path);

// Finds names among those of a header: as they stand, or else whatever their case and padding, and
// with spaces or dashes for underscores.
class NameIndex {
 public:
  explicit NameIndex(std::span<const std::string> header);

  std::vector<std::string> absent(std::span<const std::string> names) const;

  // Throws InputError, naming `place`, for a name that is absent or that is there twice.
  std::vector<int> find(std::span<const std::string> names, std::string_view place) const;

 private:
  struct Entry {
    std::string key;
    std::string name;
    int index = 0;
  };
  std::span<const Entry> matches(const std::string& name) const;

  std::vector<Entry> entries_;  // Sorted by key.
};

// "'a', 'b'", cut short where there are many.
std::string name_list(std::span<const std::string> names);

}  // namespace privet::data
