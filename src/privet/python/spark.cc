// A Spark frame as a source, for the driver, and the three tasks, for executors.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <utility>

#include "privet/base/interruption.h"
#include "privet/data/arrow_abi.h"
#include "privet/python/bindings.h"
#include "privet/python/calls.h"
#include "privet/stats/cluster/driver.h"
#include "privet/stats/cluster/parcels.h"
#include "privet/stats/cluster/tasks.h"

namespace privet::python {
namespace {

namespace nb = nanobind;
namespace cluster = stats::cluster;

constexpr std::string_view kPlace = "the Spark frame";

std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes bytes_of(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

// An object that can be copied and dropped without the GIL.
std::shared_ptr<nb::object> shared(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* last) {
            try {
              on_calling_thread([&] { delete std::exchange(last, nullptr); });
            } catch (const Interrupted&) {
              const nb::gil_scoped_acquire gil;
              delete last;
            }
          }};
}

// What a call into Python gives. Its failures become C++'s, so that a run can add what was paid
// for.
template <typename Call>
auto in_python(const Call& call) {
  decltype(call()) result{};
  on_calling_thread([&] {
    try {
      result = call();
    } catch (const nb::python_error& error) {
      const nb::module_ errors = nb::module_::import_("privet.errors");
      const nb::str message(error.value());
      if (error.matches(errors.attr("InputError"))) throw InputError("{}", message.c_str());
      if (error.matches(errors.attr("Error"))) throw Error("{}", message.c_str());
      if (!error.matches(PyExc_KeyboardInterrupt)) throw;
      PyErr_SetInterrupt();  // Raised again once the work has ended, with the work's message.
      throw Interrupted("Spark's job was stopped.");
    }
  });
  return result;
}

// Leaves the work to a privet.spark.frame.Frame.
class SparkSource final : public cluster::Cluster {
 public:
  explicit SparkSource(nb::object frame)
      : names_(nb::cast<std::vector<std::string>>(frame.attr("names"))),
        frame_(shared(std::move(frame))) {}

  Passes start(const Order& order) const override {
    const std::vector<int> positions = names_.find(order.fields, kPlace);
    const auto passes = in_python([&] {
      return shared(
          frame_->attr("start")(bytes_of(order.brief), positions, order.by_person, order.twice));
    });
    return [passes](const std::string& pass) {
      return in_python(
          [&] { return std::string(view_of(nb::cast<nb::bytes>((*passes)(bytes_of(pass))))); });
    };
  }

  std::size_t most_bytes() const override {
    return in_python([&] { return nb::cast<std::size_t>(frame_->attr("most_bytes")()); });
  }

  // Only training depends on the order of rows, and it is refused.
  std::string fingerprint_of(std::span<const std::string> columns, data::RowOrder) const override {
    const std::vector<int> positions = names_.find(columns, kPlace);
    return in_python([&] { return nb::cast<std::string>(frame_->attr("fingerprint")(positions)); });
  }

 private:
  data::NameIndex names_;
  std::shared_ptr<nb::object> frame_;
};

// Some rows of a partition, whose columns are the fields in their order. It can be read once.
class PartitionRows final : public data::Source {
 public:
  PartitionRows(ArrowArrayStream* stream, int partition, std::int64_t first_row)
      : part_{[stream](ArrowArrayStream* out) { *out = std::exchange(*stream, {}); },
              [=](std::int64_t row) {
                return fmt::format("row {} in partition {} of {}", first_row + row + 1, partition,
                                   kPlace);
              }} {}

  data::Parts open(const data::ReadRequest&) const override {
    return [part = std::optional(part_)]() mutable { return std::exchange(part, std::nullopt); };
  }

 private:
  data::Part part_;
};

std::vector<std::pair<std::size_t, nb::bytes>> pack(const cluster::Brief& brief,
                                                    const nb::capsule& stream, int partition,
                                                    std::int64_t first_row) {
  const auto rows = std::make_shared<PartitionRows>(
      static_cast<ArrowArrayStream*>(stream.data("arrow_array_stream")), partition, first_row);
  std::vector<std::pair<std::size_t, nb::bytes>> parcels;
  for (const cluster::Parcel& parcel : cluster::pack(brief, rows))
    parcels.emplace_back(parcel.bucket, bytes_of(parcel.bytes));
  return parcels;
}

template <auto task>
nb::bytes subtotal_of(const cluster::Brief& brief, const nb::bytes& pass,
                      const nb::typed<nb::iterable, nb::bytes>& messages) {
  nb::iterator next = nb::iter(messages);
  nb::bytes current;
  return bytes_of(
      task(brief, cluster::Pass::from(view_of(pass)), [&]() -> std::optional<std::string_view> {
        if (current.is_valid()) ++next;
        if (next == nb::iterator::sentinel()) return std::nullopt;
        current = nb::cast<nb::bytes>(*next);
        return view_of(current);
      }));
}

}  // namespace

void bind_spark(nb::module_& module) {
  module.def("spark_source", [](nb::object frame) -> std::shared_ptr<data::Source> {
    return std::make_shared<SparkSource>(std::move(frame));
  });
  nb::class_<cluster::Brief>(module, "SparkExecutor")
      .def("__init__", [](cluster::Brief* self,
                          const nb::bytes& brief) { new (self) cluster::Brief(view_of(brief)); })
      .def("pack", pack)
      .def("tally", subtotal_of<cluster::tally>)
      .def("merge", subtotal_of<cluster::merge>);
}

}  // namespace privet::python
