// A Parquet file, with a part for each row group.
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "privet/data/arrow_abi.h"
#include "privet/data/byte_stream.h"
#include "privet/formats/table_file.h"

namespace privet::formats {
namespace {

constexpr std::size_t kMaxInflatedBytes = 1 << 30;
constexpr std::int64_t kBatchValues = 1 << 20;
constexpr std::int64_t kMaxBatchRows = 1 << 15;

// The columns of `reader` in another order, with their file kept open. It fails unless they have
// `rows` rows.
class Reordered final : public arrow::RecordBatchReader {
 public:
  Reordered(std::unique_ptr<parquet::arrow::FileReader> file,
            std::unique_ptr<arrow::RecordBatchReader> reader, std::vector<int> order,
            std::int64_t rows)
      : file_(std::move(file)),
        reader_(std::move(reader)),
        order_(std::move(order)),
        rows_left_(rows) {}

  std::shared_ptr<arrow::Schema> schema() const override {
    arrow::FieldVector fields;
    for (const int index : order_) fields.push_back(reader_->schema()->field(index));
    return arrow::schema(std::move(fields));
  }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    try {  // No exception may cross the C interface.
      ARROW_RETURN_NOT_OK(reader_->ReadNext(batch));
      if (!*batch) return rows_left_ == 0 ? arrow::Status::OK() : arrow::Status::Invalid("damaged");
      rows_left_ -= (*batch)->num_rows();
      return (*batch)->SelectColumns(order_).Value(batch);
    } catch (const std::exception&) {
      return arrow::Status::Invalid("damaged");
    }
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> reader_;
  std::vector<int> order_;
  std::int64_t rows_left_;
};

// Where some pages are plain, asking for a dictionary would make Arrow build an ever larger one.
bool is_all_dictionary(const parquet::ColumnChunkMetaData& chunk) {
  const auto& pages = chunk.encoding_stats();
  return chunk.type() == parquet::Type::BYTE_ARRAY && chunk.has_dictionary_page() &&
         (!pages.empty() || std::ranges::count(chunk.encodings(), parquet::Encoding::PLAIN) == 0) &&
         std::ranges::all_of(pages, [](const parquet::PageEncodingStats& page) {
           return page.page_type == parquet::PageType::DICTIONARY_PAGE ||
                  page.encoding == parquet::Encoding::RLE_DICTIONARY ||
                  page.encoding == parquet::Encoding::PLAIN_DICTIONARY;
         });
}

// From the headers of a column's pages alone.
std::int64_t count_values(parquet::RowGroupReader& group, int leaf) {
  std::int64_t values = 0;
  const auto pages = group.GetColumnPageReader(leaf);
  pages->set_data_page_filter([&](const parquet::DataPageStats& page) {
    values += page.num_values;
    return true;  // Skips the page.
  });
  while (pages->NextPage() != nullptr) continue;
  return values;
}

// Arrow trusts the footer's count of rows: it drops any beyond it, and where no column is read it
// makes up that many.
void require_true_count(parquet::RowGroupReader& group, const std::vector<int>& wanted) {
  const parquet::RowGroupMetaData& chunks = *group.metadata();
  const auto require = [&](int leaf, std::int64_t values) {
    const bool is_list = chunks.schema()->Column(leaf)->max_repetition_level() > 0;
    if (chunks.num_rows() < 0 ||
        (is_list ? values < chunks.num_rows() : values != chunks.num_rows())) {
      throw parquet::ParquetException("the rows are miscounted");
    }
  };
  for (const int leaf : wanted) require(leaf, chunks.ColumnChunk(leaf)->num_values());
  if (wanted.empty() && chunks.num_rows() != 0) require(0, count_values(group, 0));
}

class ParquetFile {
 public:
  explicit ParquetFile(std::filesystem::path path) : path_(std::move(path)) {
    guarded([&] {
      open_input();
      metadata_ = parquet::ParquetFileReader::Open(input_)->metadata();
      const parquet::SchemaDescriptor& schema = *metadata_->schema();
      for (int leaf = 0; leaf < schema.num_columns(); ++leaf) {
        const parquet::schema::Node* field = schema.GetColumnRoot(leaf);
        if (leaf == 0 || field != schema.GetColumnRoot(leaf - 1)) {
          names_.push_back(field->name());
          leaves_.emplace_back();
        }
        leaves_.back().push_back(leaf);
      }
    });
  }

  const std::vector<std::string>& names() const { return names_; }
  int groups() const { return metadata_->num_row_groups(); }

  void select(const data::ReadRequest& request, Origin origin) {
    const data::NameIndex index(names_);
    const std::string place = fmt::format("'{}'", path_.string());
    index.find(required_names(request, origin), place);
    std::vector<int> fields;  // Each once, as Arrow gives them.
    std::int64_t width = 1;
    for (const int field : index.find(request.names(), place)) {
      const auto known = std::ranges::find(fields, field);
      order_.push_back(static_cast<int>(known - fields.begin()));
      if (known != fields.end()) continue;
      fields.push_back(field);
      wanted_.insert(wanted_.end(), leaves_[field].begin(), leaves_[field].end());
    }
    for (const auto& field : request.fields) {
      width += static_cast<std::int64_t>(data::ArrayColumn{field.shape, {}}.elements());
    }
    batch_rows_ = std::clamp<std::int64_t>(kBatchValues / width, 1, kMaxBatchRows);
  }

  void open_group(int group, ArrowArrayStream* out) const {
    guarded([&] {
      parquet::ArrowReaderProperties properties;
      properties.set_batch_size(batch_rows_);
      const auto chunks = metadata_->RowGroup(group);
      for (const int leaf : wanted_) {
        properties.set_read_dictionary(leaf, is_all_dictionary(*chunks->ColumnChunk(leaf)));
      }
      auto file = open_reader(properties);
      require_true_count(*file->parquet_reader()->RowGroup(group), wanted_);
      PARQUET_ASSIGN_OR_THROW(auto batches, file->GetRecordBatchReader({group}, wanted_));
      PARQUET_THROW_NOT_OK(arrow::ExportRecordBatchReader(
          std::make_shared<Reordered>(std::move(file), std::move(batches), order_,
                                      chunks->num_rows()),
          out));
    });
  }

  std::string place(int group, std::int64_t row) const {
    auto number = static_cast<std::uint64_t>(row) + 1;
    for (int before = 0; before < group; ++before)
      number += metadata_->RowGroup(before)->num_rows();
    return fmt::format("row {} of '{}'", number, path_.string());
  }

 private:
  template <typename Call>
  void guarded(const Call& call) const {
    try {
      call();
    } catch (const parquet::ParquetException&) {
      throw InputError("the Parquet file '{}' is damaged, encrypted or cut short; write it again",
                       path_.string());
    }
  }

  void open_input() {
    data::ByteStream stream(path_);
    if (!stream.is_gzipped()) {
      PARQUET_ASSIGN_OR_THROW(input_, arrow::io::ReadableFile::Open(path_.string()));
      return;
    }
    std::string bytes = stream.read(kMaxInflatedBytes);  // Parquet is not read front to back.
    if (!stream.peek(1).empty()) {
      throw InputError("'{}' is gzipped Parquet of over 1 GiB; gunzip it first", path_.string());
    }
    input_ = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(bytes)));
  }

  // Pages are read as they are needed, so memory does not grow with a row group.
  std::unique_ptr<parquet::arrow::FileReader> open_reader(
      parquet::ArrowReaderProperties arrow) const {
    parquet::ReaderProperties properties;
    properties.enable_buffered_stream();
    properties.set_page_checksum_verification(true);
    arrow.set_pre_buffer(false);
    arrow.set_use_threads(false);
    arrow.set_arrow_extensions_enabled(true);  // Else a UUID is sixteen nameless bytes.
    parquet::arrow::FileReaderBuilder builder;
    PARQUET_THROW_NOT_OK(builder.Open(input_, properties, metadata_));
    PARQUET_ASSIGN_OR_THROW(auto reader, builder.properties(arrow)->Build());
    return reader;
  }

  std::filesystem::path path_;
  std::shared_ptr<arrow::io::RandomAccessFile> input_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::vector<std::string> names_;
  std::vector<std::vector<int>> leaves_;  // Of each name.
  std::vector<int> wanted_;               // Leaves.
  std::vector<int> order_;
  std::int64_t batch_rows_ = kMaxBatchRows;
};

}  // namespace

data::Parts parquet_parts(const std::filesystem::path& path, const data::ReadRequest& request,
                          Origin origin) {
  const auto file = std::make_shared<ParquetFile>(path);
  file->select(request, origin);
  return [file, next = 0]() mutable -> std::optional<data::Part> {
    if (next == file->groups()) return std::nullopt;
    const int group = next++;
    return data::Part{[=](ArrowArrayStream* out) { file->open_group(group, out); },
                      [=](std::int64_t row) { return file->place(group, row); }};
  };
}

std::vector<std::string> parquet_names(const std::filesystem::path& path) {
  return ParquetFile(path).names();
}

}  // namespace privet::formats
