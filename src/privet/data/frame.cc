#include "privet/data/frame.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

#include "privet/base/errors.h"
#include "privet/data/arrow_column.h"

namespace privet::data {
namespace {

// The producer's own message is left out, since it may quote a cell.
void require_ok(int code) {
  if (code == 0) return;
  throw InputError(
      "the library that makes the frame failed while giving its rows. Its message may quote a "
      "cell, so it is left out: evaluate the frame yourself to see it.");
}

// A changed copy of an Arrow structure, which keeps alive all that it points to.
template <typename Struct, typename... Owners>
std::shared_ptr<const Struct> kept_with(const Struct& copy, Owners... owners) {
  const auto all = std::make_shared<std::tuple<Struct, Owners...>>(copy, std::move(owners)...);
  return {all, &std::get<0>(*all)};
}

template <typename Offset>
bool offsets_rise(const ArrowArray& array) {
  const std::span offsets(static_cast<const Offset*>(array.buffers[1]) + array.offset,
                          static_cast<std::size_t>(array.length) + 1);
  return offsets.front() >= 0 && std::ranges::is_sorted(offsets) &&
         (array.n_children == 0 || offsets.back() <= array.children[0]->length);
}

bool views_fit(const ArrowArray& array) {
  struct View {
    std::uint32_t length, prefix, buffer, offset;
  };
  const auto* views = static_cast<const View*>(array.buffers[1]) + array.offset;
  const std::span sizes(static_cast<const std::int64_t*>(array.buffers[array.n_buffers - 1]),
                        static_cast<std::size_t>(array.n_buffers - 3));
  const auto strays = [&](const View& view) {
    return view.length > 12 && (view.buffer >= sizes.size() ||
                                std::int64_t{view.offset} + view.length > sizes[view.buffer]);
  };
  auto stray = std::count_if(views, views + array.length, strays);
  for_each_null(array, {0, static_cast<std::size_t>(array.length)},
                [&](std::size_t row) { stray -= strays(views[row]) ? 1 : 0; });
  return stray == 0;
}

}  // namespace

FrameColumn FrameColumn::of_stream(ArrowArrayStream& stream,
                                   absl::FunctionRef<void()> before_chunk) {
  const auto schema = std::make_shared<Owned<ArrowSchema>>();
  require_ok(stream.get_schema(&stream, schema.get()));
  FrameColumn column{schema, {}, {}};
  for (;;) {
    before_chunk();
    const auto chunk = std::make_shared<Owned<ArrowArray>>();
    require_ok(stream.get_next(&stream, chunk.get()));
    if (chunk->release == nullptr) return column;
    if (chunk->length > 0) column.chunks.push_back(chunk);
  }
}

FrameColumn FrameColumn::of_values(ExportedColumn values, std::int64_t rows) {
  Owned<ArrowArrayStream> stream;
  export_batch({std::move(values)}, rows, &stream);
  return Frame::of_stream(stream).columns.front();
}

FrameColumn FrameColumn::with_nulls(std::string valid) const {
  FrameColumn column = *this;
  const auto bitmap = std::make_shared<std::string>(std::move(valid));
  for (auto& chunk : column.chunks) {
    const auto buffers = std::make_shared<std::vector<const void*>>(
        chunk->buffers, chunk->buffers + chunk->n_buffers);
    buffers->front() = bitmap->data();
    ArrowArray array = *chunk;
    array.buffers = buffers->data();
    array.null_count = -1;  // Unknown.
    chunk = kept_with(array, chunk, bitmap, buffers);
  }
  return column;
}

FrameColumn FrameColumn::as_codes_of(const FrameColumn& entries) const {
  FrameColumn column = *this;
  ArrowSchema type = *schema;
  const auto entry_type = std::make_shared<ArrowSchema>(*entries.schema);
  type.dictionary = entry_type.get();
  column.schema = kept_with(type, schema, entry_type, entries.schema);
  for (auto& chunk : column.chunks) {
    ArrowArray array = *chunk;
    const auto values = std::make_shared<ArrowArray>(*entries.chunks.at(0));
    array.dictionary = values.get();
    chunk = kept_with(array, chunk, values, entries.chunks.front());
  }
  return column;
}

std::int64_t FrameColumn::rows() const {
  std::int64_t rows = 0;
  for (const auto& chunk : chunks) rows += chunk->length;
  return rows;
}

Frame Frame::of_stream(ArrowArrayStream& stream, absl::FunctionRef<void()> before_chunk) {
  const FrameColumn records = FrameColumn::of_stream(stream, before_chunk);
  if (std::string_view(records.schema->format) != "+s") {
    throw InputError("this is one column, not a table; give a dict of it under its name");
  }
  Frame frame{records.rows(), {}};
  for (std::int64_t at = 0; at < records.schema->n_children; ++at) {
    FrameColumn& column = frame.columns.emplace_back();
    column.schema = {records.schema, records.schema->children[at]};
    for (const auto& batch : records.chunks) {
      column.chunks.push_back(
          kept_with(rows_of(*batch->children[at], batch->offset, batch->length), batch));
    }
  }
  return frame;
}

ArrowArray rows_of(const ArrowArray& array, std::int64_t first, std::int64_t count) {
  ArrowArray rows = array;
  rows.offset += first;
  rows.length = count;
  if (rows.null_count != 0) rows.null_count = -1;
  return rows;
}

bool has_sound_offsets(const ArrowSchema& schema, const ArrowArray& array) {
  const std::string_view format = schema.format;
  if (array.length == 0) return true;
  if (schema.dictionary != nullptr) return has_sound_offsets(*schema.dictionary, *array.dictionary);
  if (format == "u" || format == "z" || format == "+l") return offsets_rise<std::int32_t>(array);
  if (format == "U" || format == "Z" || format == "+L") return offsets_rise<std::int64_t>(array);
  return (format != "vu" && format != "vz") || views_fit(array);
}

}  // namespace privet::data
