#include "privet/data/text_stream.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cerrno>

#include "privet/base/errors.h"

namespace privet::data {
namespace {

// iconv takes an empty name for the locale's encoding, and after a slash, options that drop bytes.
iconv_t open_converter(const std::string& name) {
  if (!name.empty() && absl::ascii_isalnum(name[0]) &&
      name.find_first_of("/,") == std::string::npos) {
    iconv_t converter = ::iconv_open("UTF-8", name.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) != -1) return converter;
  }
  throw InputError(R"(the `encoding` "{}" is not known; try "windows-1252", "latin1" or "utf-16")",
                   name);
}

}  // namespace

std::string checked_encoding(const std::string& name) {
  std::string bare = absl::AsciiStrToLower(name);
  std::erase_if(bare, [](char c) { return c == '-' || c == '_'; });
  if (bare == "utf8" || bare == "utf8sig") return "";
  const std::string& known = bare.starts_with("latin") ? bare : name;  // Python writes "latin-1".
  ::iconv_close(open_converter(known));
  return known;
}

TextStream::TextStream(const std::filesystem::path& path, std::string encoding) : bytes_(path) {
  const std::string_view start = bytes_.peek(4);
  if (start.starts_with("\xEF\xBB\xBF")) {
    bytes_.read(3);
    return;
  }
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) encoding = "UTF-16";
  if (start == std::string_view("\xFF\xFE\0\0", 4)) encoding = "UTF-32";
  if (!encoding.empty()) converter_.reset(open_converter(encoding));
}

bool TextStream::append(std::string& text, std::size_t count) {
  const std::size_t held = text.size();
  // Room is cleared before it is filled, which for a small file would be most of the work.
  if (!bytes_.is_gzipped()) count = std::min<std::uint64_t>(count, bytes_.file_size() + 4096);
  if (!converter_) {
    text.resize(held + count);
    text.resize(held + bytes_.read(std::span(text).subspan(held)));
    return text.size() > held;
  }
  const std::string fresh = bytes_.read(count);
  unconverted_ += fresh;
  char* in = unconverted_.data();
  std::size_t in_left = unconverted_.size();
  std::size_t out_left = 4 * in_left + 4;
  text.resize(held + out_left);
  char* out = text.data() + held;
  while (in_left > 0 && out_left > 0) {
    ::iconv(converter_.get(), &in, &in_left, &out, &out_left);
    const bool goes_on_later = errno == E2BIG || (errno == EINVAL && !fresh.empty());
    if (in_left == 0 || goes_on_later || out_left == 0) break;
    *out++ = '\xFF';
    --out_left;
    ++in;
    --in_left;
  }
  unconverted_.erase(0, unconverted_.size() - in_left);
  text.resize(text.size() - out_left);
  return text.size() > held || !fresh.empty();
}

}  // namespace privet::data
