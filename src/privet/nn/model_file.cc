// A safetensors file is the length of a header in 8 bytes, that header in JSON, and then the
// tensors' bytes with no gaps. All numbers are little-endian.
#include "privet/nn/model_file.h"

#include <algorithm>
#include <bit>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <vector>

#include "privet/base/errors.h"

namespace privet::nn {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kFormatVersion = "1";
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // As in the safetensors package.
constexpr std::size_t kMaxHeaderKeys = 1 << 14;         // Twice what the deepest checkpoint has.
constexpr std::ptrdiff_t kMaxHeaderValues = 8'000'000;  // Above a dataset's most categories.
constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);

std::string_view format_of(FileKind kind) {
  return kind == FileKind::kModel ? "privet-model" : "privet-checkpoint";
}

std::string_view noun_of(FileKind kind) {
  return kind == FileKind::kModel ? "model" : "checkpoint";
}

// At least the number of values in a header and in the JSON texts that it quotes. Each takes some
// hundred bytes once it is parsed, and a key several hundred.
std::ptrdiff_t most_values(std::string_view json) {
  return std::ranges::count_if(json, [](char c) { return c == ',' || c == '[' || c == '{'; });
}

std::size_t count_keys(std::string_view json) {
  std::size_t keys = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '"') quoted = !quoted;
    if (json[at] == '\\')
      ++at;
    else if (json[at] == ':' && !quoted)
      ++keys;
  }
  return keys;
}

class Reader {
 public:
  Reader(std::istream& stream, std::uint64_t bytes, FileKind kind, std::string what)
      : kind_(kind), what_(std::move(what)), stream_(stream), left_(bytes) {}

  ModelFile read() {
    Json header = read_header();
    ModelFile file;
    read_metadata(header["__metadata__"], file);
    header.erase("__metadata__");
    read_tensors(header, file.tensors);
    return file;
  }

 private:
  struct Extent {
    std::uint64_t begin;
    std::uint64_t end;
    Tensor* tensor;
  };

  void require(bool holds, std::string_view otherwise) const {
    if (!holds) throw InputError("{} is damaged, or not from privet: {}", what_, otherwise);
  }

  void take(void* to, std::uint64_t bytes) {
    require(
        bytes <= left_ && stream_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes)),
        "it ends too soon");
    left_ -= bytes;
  }

  Json read_header() {
    std::uint64_t length = 0;
    take(&length, kLengthBytes);
    require(length <= std::min(left_, kMaxHeaderBytes),
            "it does not start with a safetensors header");
    std::string text(length, ' ');
    take(text.data(), length);
    require(text.starts_with('{'), "it does not start with a safetensors header");
    require(count_keys(text) <= kMaxHeaderKeys && most_values(text) <= kMaxHeaderValues,
            "its header has too many entries");
    return parse_json(text, "the header of " + what_);
  }

  void read_metadata(const Json& json, ModelFile& file) const {
    require(json.is_object(), "it has no metadata");
    for (const auto& [key, value] : json.items()) {
      require(value.is_string(), "its metadata is not all text");
      file.metadata[key] = value;
    }
    const auto extract = [&](const std::string& key) {
      auto node = file.metadata.extract(key);
      require(!node.empty(), "its metadata has no " + key);
      return std::move(node.mapped());
    };
    const std::string format = extract("format");
    const FileKind other = kind_ == FileKind::kModel ? FileKind::kCheckpoint : FileKind::kModel;
    if (format == format_of(other))
      throw InputError("{} is a {}, not a {}", what_, noun_of(other), noun_of(kind_));
    require(format == format_of(kind_), "its metadata names another format");
    if (const std::string version = extract("format_version"); version != kFormatVersion) {
      throw InputError(
          "{} has format version {:.20}, and this privet reads version {}. Upgrade privet", what_,
          version, kFormatVersion);
    }
    file.architecture =
        architecture_from_json(parse_json(extract("architecture"), "the architecture in " + what_));
  }

  std::vector<std::size_t> numbers(const Json& entry, const char* key) const {
    const auto list = entry.find(key);
    require(list != entry.end() && list->is_array() &&
                std::ranges::all_of(*list, &Json::is_number_unsigned),
            "a tensor lacks its shape or its offsets");
    return list->get<std::vector<std::size_t>>();
  }

  Extent describe(const Json& entry, Tensor& tensor) const {
    tensor.shape = numbers(entry, "shape");
    const std::vector<std::size_t> offsets = numbers(entry, "data_offsets");
    require(entry.contains("dtype") && entry["dtype"] == "F32", "a tensor is not of float32");
    std::uint64_t bytes = sizeof(float);
    for (const std::size_t length : tensor.shape) {
      require(length > 0 && length <= left_ / bytes, "a tensor is empty, or larger than the file");
      bytes *= length;
    }
    require(offsets.size() == 2 && offsets[0] <= left_ && offsets[1] == offsets[0] + bytes,
            "a tensor's offsets do not match its shape");
    return {offsets[0], offsets[1], &tensor};
  }

  // Nothing is allocated until the tensors are known to cover the rest of the file exactly.
  void read_tensors(const Json& header, Tensors& tensors) {
    std::vector<Extent> extents;
    for (const auto& [name, entry] : header.items())
      extents.push_back(describe(entry, tensors[name]));
    std::ranges::sort(extents, {}, &Extent::begin);
    std::uint64_t end = 0;
    for (const Extent& extent : extents) {
      require(extent.begin == end, "its tensors overlap or leave gaps");
      end = extent.end;
    }
    require(end == left_, end > left_ ? "it ends too soon" : "it goes on after its last tensor");
    for (const Extent& extent : extents) {
      extent.tensor->values.resize((extent.end - extent.begin) / sizeof(float));
      take(extent.tensor->values.data(), extent.end - extent.begin);
    }
  }

  FileKind kind_;
  std::string what_;
  std::istream& stream_;
  std::uint64_t left_;
};

}  // namespace

std::string model_file_bytes(FileKind kind, const ModelFile& file) {
  Json header;
  Json& metadata = header["__metadata__"];
  for (const auto& [key, value] : file.metadata) metadata[key] = value;
  metadata["format"] = format_of(kind);
  metadata["format_version"] = kFormatVersion;
  metadata["architecture"] = json_text(to_json(file.architecture));
  std::size_t end = 0;
  for (const auto& [name, tensor] : file.tensors) {
    const std::size_t begin = std::exchange(end, end + tensor.values.size() * sizeof(float));
    header[name] = {{"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {begin, end}}};
  }
  const std::string text = json_text(header);
  const std::uint64_t length = (text.size() + kLengthBytes - 1) / kLengthBytes * kLengthBytes;

  std::string bytes(reinterpret_cast<const char*>(&length), kLengthBytes);
  bytes.reserve(kLengthBytes + length + end);
  bytes.append(text).append(length - text.size(), ' ');  // So that the tensors are aligned.
  for (const auto& [name, tensor] : file.tensors) {
    bytes.append(reinterpret_cast<const char*>(tensor.values.data()),
                 tensor.values.size() * sizeof(float));
  }
  return bytes;
}

ModelFile read_model_file(const std::filesystem::path& path, FileKind kind) {
  const std::string what = fmt::format("the {} '{}'", noun_of(kind), path.string());
  std::error_code error;
  const std::uint64_t bytes = std::filesystem::file_size(path, error);
  if (error) throw InputError("cannot read {}: {}", what, error.message());
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError("cannot read {}: it cannot be opened", what);
  return Reader(stream, bytes, kind, what).read();
}

ModelFile model_file_from_bytes(std::string_view bytes, FileKind kind) {
  std::istringstream stream{std::string(bytes)};
  return Reader(stream, bytes.size(), kind, fmt::format("the {}", noun_of(kind))).read();
}

}  // namespace privet::nn
