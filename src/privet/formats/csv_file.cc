// Cutting a CSV file into blocks. This is the only step that threads cannot share.
#include <utility>

#include "privet/data/text_stream.h"
#include "privet/formats/csv_block.h"
#include "privet/formats/table_file.h"

namespace privet::formats {
namespace {

constexpr std::size_t kBlockBytes = 1 << 17;
constexpr std::size_t kMaxRecordBytes = 16 << 20;

// Reads on until `text` holds a block's worth of whole lines, and gives those.
std::string_view read_start(data::TextStream& stream, std::string& text) {
  while (text.size() <= kMaxRecordBytes) {
    if (!stream.append(text, std::max(kBlockBytes, text.size()))) return text;
    const std::size_t end = text.find_last_of("\r\n") + 1;
    if (end >= kBlockBytes / 2 && 2 * end > text.size())
      return std::string_view(text).substr(0, end);
  }
  return text;
}

class CsvCutter {
 public:
  CsvCutter(const std::filesystem::path& path, const data::ReadRequest& request, Origin origin)
      : stream_(path, request.spelling.encoding) {
    const std::vector<std::string> names = required_names(request, origin);
    CsvHeader header = find_header(read_start(stream_, rest_), names, request.spelling, path,
                                   origin == Origin::kForeign);
    const std::string place =
        header.line == 0 ? "`header`" : fmt::format("line {} of '{}'", header.line, path.string());
    const data::NameIndex index(header.cells);
    index.find(names, place);
    std::vector<int> wanted = index.find(request.names(), place);
    // Each block costs a little for each wanted column, so then it should hold many rows.
    const std::size_t bytes_a_column = std::min<std::size_t>(8 * wanted.size(), 1024);
    block_bytes_ =
        std::clamp(bytes_a_column * header.cells.size(), kBlockBytes, kMaxRecordBytes / 2);
    offset_ = header.end;
    rest_.erase(0, header.end);
    file_ = std::make_shared<CsvFile>(
        CsvFile{path, request.spelling.encoding, std::move(header), std::move(wanted)});
  }

  std::optional<data::Part> next() {
    auto block = std::make_shared<CsvBlock>(CsvBlock{file_, std::exchange(rest_, {}), {}, offset_});
    std::string& text = block->text;
    WholeRecords whole = read_records(text);
    const std::size_t length = whole.length;
    if (length == 0) return std::nullopt;
    block->marks = std::move(whole.marks);
    rest_.assign(text, length);
    text.resize(length);
    offset_ += length;
    return data::Part{[block](ArrowArrayStream* out) { block->parse(out); },
                      [block](std::int64_t row) { return block->place(row); },
                      file_->header.separator == ';'};
  }

 private:
  // Adds to `text` until it starts with whole records.
  WholeRecords read_records(std::string& text) {
    for (std::size_t more = block_bytes_;; more = text.size()) {
      const bool is_last = !stream_.append(text, more);
      WholeRecords whole = find_whole_records(text, file_->header.separator, is_last);
      if (whole.length > 0 || text.empty()) return whole;
      if (whole.bad_quote) {
        throw InputError(
            "{}: a cell opens with a quote that does not close just before a separator or the "
            "line's end. Put the whole cell in quotes, and write a quote inside it twice.",
            file_->place(offset_ + *whole.bad_quote));
      }
      if (text.size() > kMaxRecordBytes) {
        throw InputError(
            "{}: the row is over the limit of 16 MiB. Look for a quote that is not closed.",
            file_->place(offset_));
      }
    }
  }

  data::TextStream stream_;
  std::shared_ptr<const CsvFile> file_;
  std::size_t block_bytes_ = 0;
  std::string rest_;          // Read, and not handed out yet.
  std::uint64_t offset_ = 0;  // Of `rest_`.
};

}  // namespace

data::Parts csv_parts(const std::filesystem::path& path, const data::ReadRequest& request,
                      Origin origin) {
  return [cutter = std::make_shared<CsvCutter>(path, request, origin)] { return cutter->next(); };
}

std::string csv_start(const std::filesystem::path& path) {
  data::TextStream stream(path, "");
  std::string text;
  return std::string(read_start(stream, text));
}

}  // namespace privet::formats
