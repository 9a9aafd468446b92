#include "privet/data/arrow_export.h"

#include <utility>

namespace privet::data {
namespace {

// What a schema or an array points to. Each node owns its own, as the interface demands.
template <typename Node>
struct PrivateData {
  std::string format;
  std::vector<const void*> buffers = {nullptr};
  std::shared_ptr<const void> owner;
  std::vector<Node> children;
  std::vector<Node*> pointers;

  static void release(Node* node) {
    const std::unique_ptr<PrivateData> owned(static_cast<PrivateData*>(node->private_data));
    for (Node& child : owned->children) {
      if (child.release != nullptr) child.release(&child);
    }
    node->release = nullptr;
  }
};

template <typename Node>
PrivateData<Node>& start(Node& node, std::vector<Node> children) {
  auto* owned = new PrivateData<Node>;
  owned->children = std::move(children);
  for (Node& child : owned->children) owned->pointers.push_back(&child);
  node.n_children = std::ssize(owned->children);
  node.children = owned->pointers.data();
  node.release = PrivateData<Node>::release;
  node.private_data = owned;
  return *owned;
}

ArrowSchema make_schema(std::string format, std::vector<ArrowSchema> children = {}) {
  ArrowSchema schema{};
  schema.format = (start(schema, std::move(children)).format = std::move(format)).c_str();
  return schema;
}

ArrowArray make_array(std::int64_t length, const ExportedColumn& values,
                      std::vector<ArrowArray> children = {}) {
  ArrowArray array{};
  PrivateData<ArrowArray>& owned = start(array, std::move(children));
  owned.owner = values.owner;
  owned.buffers.insert(owned.buffers.end(), values.buffers.begin(), values.buffers.end());
  array.length = length;
  array.n_buffers = std::ssize(owned.buffers);
  array.buffers = owned.buffers.data();
  return array;
}

struct Stream {
  std::vector<ExportedColumn> columns;
  std::int64_t rows = 0;

  static Stream& of(ArrowArrayStream* stream) {
    return *static_cast<Stream*>(stream->private_data);
  }
};

int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
  std::vector<ArrowSchema> fields;
  for (const ExportedColumn& column : Stream::of(stream).columns) {
    const ArrowSchema values = make_schema(column.format);
    fields.push_back(column.list_size == 0
                         ? values
                         : make_schema("+w:" + std::to_string(column.list_size), {values}));
  }
  *out = make_schema("+s", std::move(fields));
  return 0;
}

int get_next(ArrowArrayStream* stream, ArrowArray* out) {
  *out = {};
  const std::int64_t rows = std::exchange(Stream::of(stream).rows, 0);
  if (rows == 0) return 0;
  std::vector<ArrowArray> fields;
  for (const ExportedColumn& column : Stream::of(stream).columns) {
    fields.push_back(column.list_size == 0
                         ? make_array(rows, column)
                         : make_array(rows, {}, {make_array(rows * column.list_size, column)}));
  }
  *out = make_array(rows, {}, std::move(fields));
  return 0;
}

}  // namespace

TextBuffer::TextBuffer(std::size_t rows, std::size_t bytes) {
  buffers_->offsets.reserve(rows + 1);
  buffers_->offsets.push_back(0);
  buffers_->bytes = std::make_unique_for_overwrite<char[]>(bytes);
}

ExportedColumn TextBuffer::finish() && {
  return {"U", {buffers_->offsets.data(), buffers_->bytes.get()}, std::move(buffers_)};
}

void export_batch(std::vector<ExportedColumn> columns, std::int64_t rows, ArrowArrayStream* out) {
  out->get_schema = get_schema;
  out->get_next = get_next;
  out->get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; };
  out->release = [](ArrowArrayStream* stream) {
    delete &Stream::of(stream);
    stream->release = nullptr;
  };
  out->private_data = new Stream{std::move(columns), rows};
}

}  // namespace privet::data
