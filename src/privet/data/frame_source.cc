#include "privet/data/frame_source.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>
#include <utility>

#include "privet/base/interruption.h"
#include "privet/base/threads.h"
#include "privet/data/array_source.h"
#include "privet/data/cell_hashes.h"
#include "privet/data/source.h"

namespace privet::data {
namespace {

// Long enough to repay reading a dictionary, and short enough to keep all threads at work.
constexpr std::int64_t kPartRows = 1 << 16;
constexpr std::int64_t kPartValues = 1 << 21;

// Rows that lie in one chunk of each column.
struct Slice {
  std::int64_t first = 0;
  std::int64_t rows = 0;
  std::vector<ArrowArray> columns;
};

std::vector<Slice> slices_of(const Frame& frame, std::int64_t most_rows) {
  struct Cursor {
    std::size_t chunk = 0;
    std::int64_t first = 0;  // Of that chunk.
  };
  std::vector<Cursor> cursors(frame.columns.size());
  std::vector<Slice> slices;
  for (std::int64_t first = 0; first < frame.rows; first += slices.back().rows) {
    Slice& slice = slices.emplace_back(Slice{first, std::min(most_rows, frame.rows - first), {}});
    for (std::size_t at = 0; at < cursors.size(); ++at) {
      const auto& chunks = frame.columns[at].chunks;
      Cursor& cursor = cursors[at];
      if (first == cursor.first + chunks[cursor.chunk]->length) cursor = {cursor.chunk + 1, first};
      const ArrowArray& chunk = *chunks[cursor.chunk];
      slice.rows = std::min(slice.rows, cursor.first + chunk.length - first);
      slice.columns.push_back(rows_of(chunk, first - cursor.first, 0));
    }
    for (ArrowArray& column : slice.columns) column.length = slice.rows;
  }
  return slices;
}

// A slice as a stream of one record batch. It must outlast what the stream gives.
class SliceStream {
 public:
  SliceStream(Frame frame, Slice slice) : frame_(std::move(frame)), slice_(std::move(slice)) {
    for (const FrameColumn& column : frame_.columns) fields_.push_back(*column.schema);
    for (ArrowSchema& field : fields_) field_pointers_.push_back(&field);
    for (ArrowArray& column : slice_.columns) column_pointers_.push_back(&column);
  }

  void open(ArrowArrayStream* out) {
    *out = {get_schema, get_next, [](ArrowArrayStream*) -> const char* { return nullptr; },
            let_go<ArrowArrayStream>, this};
  }

 private:
  template <typename Struct>
  static void let_go(Struct* borrowed) {
    borrowed->release = nullptr;
  }

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
    auto& self = *static_cast<SliceStream*>(stream->private_data);
    *out = {};
    out->format = "+s";
    out->n_children = std::ssize(self.fields_);
    out->children = self.field_pointers_.data();
    out->release = let_go;
    return 0;
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    auto& self = *static_cast<SliceStream*>(stream->private_data);
    *out = {};
    out->length = std::exchange(self.slice_.rows, 0);
    out->n_children = std::ssize(self.fields_);
    out->children = self.column_pointers_.data();
    if (out->length > 0) out->release = let_go;
    return 0;
  }

  Frame frame_;
  Slice slice_;
  std::vector<ArrowSchema> fields_;
  std::vector<ArrowSchema*> field_pointers_;
  std::vector<ArrowArray*> column_pointers_;
};

void require_sound(const FrameColumn& column, std::int64_t rows, const std::string& name) {
  if (column.rows() != rows) {
    throw InputError("the column '{}' differs from the others in its number of rows", name);
  }
  for (const auto& chunk : column.chunks) {
    if (has_sound_offsets(*column.schema, *chunk)) continue;
    throw InputError("the column '{}' of the frame is damaged; read or make it again", name);
  }
}

class FrameSource final : public Source {
 public:
  explicit FrameSource(FrameProducer producer) : producer_(std::move(producer)) {}

  Parts open(const ReadRequest& request) const override {
    Frame frame = columns(request.names());
    std::int64_t width = 1;
    for (std::size_t at = 0; const auto& [name, shape] : request.fields) {
      if (const auto& stored = frame.columns[at++].row_shape) {
        require_shape(*stored, "the array", name, shape);
      }
      width += static_cast<std::int64_t>(ArrayColumn{shape, {}}.elements());
    }
    auto slices = slices_of(frame, std::min(kPartRows, kPartValues / width + 1));
    for (FrameColumn& column : frame.columns) column.chunks.clear();  // `fetched_` keeps them.
    return [frame = std::move(frame), slices = std::move(slices),
            next = std::size_t{0}]() mutable -> std::optional<Part> {
      if (next == slices.size()) return std::nullopt;
      const std::int64_t first = slices[next].first;
      const auto stream = std::make_shared<SliceStream>(frame, std::move(slices[next++]));
      return Part{[stream](ArrowArrayStream* out) { stream->open(out); },
                  [first](std::int64_t row) {
                    return fmt::format("row {} of the frame (counting from 0)", first + row);
                  }};
    };
  }

  // A sum over the rows, so it is the same however the frame is cut into chunks.
  std::string fingerprint_of(std::span<const std::string> asked, RowOrder order) const override {
    std::vector<std::string> present(asked.begin(), asked.end());
    for (const std::string& name : NameIndex(names()).absent(asked)) std::erase(present, name);
    const Frame frame = columns(present);
    const std::vector<Slice> slices = slices_of(frame, kPartRows);
    std::atomic<std::uint64_t> sum = 0;
    ThreadPool().for_each(slices.size(), [&](int, std::size_t index) {
      stop_if_asked();
      const Slice& slice = slices[index];
      std::vector<std::uint64_t> rows(static_cast<std::size_t>(slice.rows));
      if (order == RowOrder::kSame) std::iota(rows.begin(), rows.end(), slice.first);
      for (std::size_t at = 0; at < slice.columns.size(); ++at) {
        mix_in_cells(*frame.columns[at].schema, slice.columns[at], rows);
      }
      sum += std::reduce(rows.begin(), rows.end());
    });
    return chained_hash(std::to_string(frame.rows), std::to_string(sum));
  }

 private:
  const std::vector<std::string>& names() const {
    if (!names_) names_ = producer_.names();
    return *names_;
  }

  // Columns of two fetches are never mixed: a query may give its rows in another order each time.
  Frame columns(std::span<const std::string> wanted) const {
    const std::vector<int> places = NameIndex(names()).find(wanted, "the frame");
    if (!rows_ || !std::ranges::all_of(places, [&](int at) { return fetched_.contains(at); })) {
      fetch(places);
    }
    Frame frame{rows_.value(), {}};
    for (const int at : places) frame.columns.push_back(fetched_.at(at));
    return frame;
  }

  void fetch(std::vector<int> places) const {
    std::ranges::sort(places);
    places.erase(std::unique(places.begin(), places.end()), places.end());
    rows_.reset();
    fetched_.clear();
    const Frame frame = producer_.fetch(places);
    ThreadPool().for_each(places.size(), [&](int, std::size_t at) {
      require_sound(frame.columns.at(at), frame.rows, (*names_)[places[at]]);
    });
    for (std::size_t at = 0; at < places.size(); ++at) fetched_[places[at]] = frame.columns[at];
    rows_ = frame.rows;
  }

  FrameProducer producer_;
  mutable std::optional<std::vector<std::string>> names_;
  mutable std::optional<std::int64_t> rows_;
  mutable std::map<int, FrameColumn> fetched_;
};

}  // namespace

std::shared_ptr<const Source> frame_source(FrameProducer producer) {
  return std::make_shared<FrameSource>(std::move(producer));
}

}  // namespace privet::data
