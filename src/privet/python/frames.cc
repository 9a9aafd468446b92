// Python's frames and arrays, as the columns of a source.
#include <absl/strings/match.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/shared_ptr.h>

#include <cmath>

#include "privet/base/errors.h"
#include "privet/data/frame_source.h"
#include "privet/data/source.h"
#include "privet/python/bindings.h"
#include "privet/python/calls.h"

namespace privet::python {
namespace {

namespace nb = nanobind;
using data::Frame;
using data::FrameColumn;
using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

// pyarrow and DuckDB take a Ctrl-C that comes while they work, and report it as their own failure.
bool was_interrupted(ArrowArrayStream& stream) {
  const char* message = stream.get_last_error(&stream);
  return message != nullptr && absl::StrContains(message, "nterrupt");
}

// Reads on the calling thread, since a stream may run Python code that belongs to it.
template <typename Result>
Result read_stream(const nb::capsule& capsule) {
  auto& stream = *static_cast<ArrowArrayStream*>(capsule.data("arrow_array_stream"));
  if (stream.release == nullptr) throw InputError("the frame's stream has been read already");
  try {
    const nb::gil_scoped_release released;
    return Result::of_stream(stream, [] {
      const nb::gil_scoped_acquire acquired;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
  } catch (const InputError&) {
    if (!was_interrupted(stream)) throw;
  }
  PyErr_SetNone(PyExc_KeyboardInterrupt);
  throw nb::python_error();
}

// `format` is Arrow's name for the type of an element.
FrameColumn of_array(const Array& array, const std::string& format) {
  const std::vector<std::int64_t> shape(array.shape_ptr() + 1, array.shape_ptr() + array.ndim());
  const auto width = static_cast<std::int64_t>(data::ArrayColumn{shape, {}}.elements());
  FrameColumn column = FrameColumn::of_values(
      {format, {array.data()}, std::make_shared<Array>(array), shape.empty() ? 0 : width},
      array.shape_ptr()[0]);
  column.row_shape = shape;
  return column;
}

// False for a cell that needs more care. A gap is empty text.
bool append_plain(nb::handle cell, std::string& bytes) {
  if (PyUnicode_CheckExact(cell.ptr())) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(cell.ptr(), &size);
    if (text == nullptr) {
      PyErr_Clear();
      return false;
    }
    bytes.append(text, static_cast<std::size_t>(size));
    return true;
  }
  if (std::int64_t whole = 0; PyLong_CheckExact(cell.ptr()) && nb::try_cast(cell, whole)) {
    bytes += std::to_string(whole);
    return true;
  }
  return cell.is_none() || (PyFloat_Check(cell.ptr()) && std::isnan(PyFloat_AsDouble(cell.ptr())));
}

// Each cell becomes the text that a file would hold, so no cell decides how another is read.
FrameColumn of_objects(const nb::list& cells, const nb::callable& bytes_of) {
  constexpr std::size_t kCellsBetweenSignals = 1 << 16;
  struct Texts {
    std::vector<std::int64_t> offsets = {0};
    std::string bytes;
  };
  const auto texts = std::make_shared<Texts>();
  texts->offsets.reserve(cells.size() + 1);
  for (const nb::handle cell : cells) {
    if (!append_plain(cell, texts->bytes)) {
      const nb::bytes text(bytes_of(cell));
      texts->bytes.append(text.c_str(), text.size());
    }
    texts->offsets.push_back(std::ssize(texts->bytes));
    if (texts->offsets.size() % kCellsBetweenSignals == 0 && PyErr_CheckSignals() != 0) {
      throw nb::python_error();
    }
  }
  return FrameColumn::of_values({"U", {texts->offsets.data(), texts->bytes.data()}, texts},
                                std::ssize(texts->offsets) - 1);
}

// `reader` is a privet._frames.Reader.
std::shared_ptr<data::Source> source_of(nb::object reader) {
  const std::shared_ptr<nb::object> held(new nb::object(std::move(reader)), [](nb::object* object) {
    const nb::gil_scoped_acquire acquired;
    delete object;
  });
  const auto ask = [held]<typename Result>(Result result, const char* method, auto... arguments) {
    on_calling_thread([&] { result = nb::cast<Result>(held->attr(method)(arguments...)); });
    return result;
  };
  return std::const_pointer_cast<data::Source>(data::frame_source(
      {[ask] { return ask(std::vector<std::string>(), "names"); },
       [ask](const std::vector<int>& columns) { return ask(Frame(), "fetch", columns); }}));
}

std::vector<std::string> names_of(const Frame& frame) {
  std::vector<std::string> names;
  names.reserve(frame.columns.size());
  for (const FrameColumn& column : frame.columns) {
    names.emplace_back(column.schema->name != nullptr ? column.schema->name : "");
  }
  return names;
}

}  // namespace

void bind_frames(nb::module_& module) {
  nb::class_<FrameColumn>(module, "Column")
      .def_static("of_stream", read_stream<FrameColumn>)
      .def_static("of_array", of_array)
      .def_static("of_objects", of_objects)
      .def("with_nulls",
           [](const FrameColumn& column, const nb::bytes& valid) {
             return column.with_nulls({valid.c_str(), valid.size()});
           })
      .def("as_codes_of", &FrameColumn::as_codes_of);
  nb::class_<Frame>(module, "Frame")
      .def(nb::init<std::int64_t, std::vector<FrameColumn>>())
      .def_static("of_stream", read_stream<Frame>)
      .def_ro("rows", &Frame::rows)
      .def_prop_ro("columns", [](const Frame& frame) { return frame.columns; })
      .def_prop_ro("names", names_of);
  module.def("source_of", source_of);
}

}  // namespace privet::python
