// The two halves of a PyTorch run: its entry in the ledger, and its batches, clipping and noise.
// Each object serves one thread at a time.
#include <nanobind/ndarray.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "privet/curator/external_run.h"
#include "privet/ledger/lock_wait.h"
#include "privet/python/bindings.h"
#include "privet/python/calls.h"
#include "privet/python/torch_threads.h"
#include "privet/train/external_steps.h"

namespace privet::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using curator::ExternalRun;
using train::ExternalSteps;

template <typename T>
using Input = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <typename T>
using Output = nb::ndarray<nb::numpy, T, nb::ndim<1>>;
using Microbatch = std::pair<Output<std::int64_t>, std::optional<Output<std::int64_t>>>;

template <typename T>
std::span<T> span_of(const Input<T>& array) {
  return {array.data(), array.size()};
}

template <typename T>
Output<T> array_of(std::vector<T> values) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  return {kept->data(), {kept->size()}, owner};
}

void start_steps(ExternalSteps* self, const std::string& statement, std::size_t rows,
                 const std::optional<Input<const std::int64_t>>& unit_of_row, const Flags& flags,
                 const std::function<double(std::size_t, std::size_t)>& rounding,
                 std::uint32_t rank, std::uint32_t ranks, std::uint64_t share_seed, int threads) {
  if (unit_of_row && unit_of_row->size() != rows) {
    throw InputError("unit_ids must have one ID for each row of the loader's dataset");
  }
  const Options options = options_from(flags);
  train::ExternalData data;
  data.rows = rows;
  if (unit_of_row) data.unit_of_row = span_of(*unit_of_row);
  data.share = {rank, ranks, share_seed};
  data.microbatch_rows = options.integer("microbatch-size", 1, 1'000'000'000);
  data.workers = threads;
  data.insecure_seed = curator::Spending::from(options).insecure_seed;
  new (self) ExternalSteps(parse_json(statement, "the statement"), data, rounding);
}

std::vector<Microbatch> draw_batch(ExternalSteps& steps) {
  std::vector<Microbatch> batch;
  for (auto& [rows, unit_of_row] : steps.draw_batch()) {
    batch.emplace_back(array_of(std::move(rows)), std::nullopt);
    if (!unit_of_row.empty()) batch.back().second = array_of(std::move(unit_of_row));
  }
  return batch;
}

Output<float> clip_factors(ExternalSteps& steps, const Input<const double>& norms) {
  std::vector<float> factors(norms.size());
  steps.mechanism().clip_factors(span_of(norms), factors);
  return array_of(std::move(factors));
}

void add_on_grid(ExternalSteps& steps, const Input<const float>& sum, const Input<double>& total) {
  if (sum.size() != total.size()) throw std::invalid_argument("the sums differ in length");
  mechanisms::add_on_grid(span_of(sum), steps.mechanism().grid_step(), total.data());
}

void release(ExternalSteps& steps, const Input<float>& sum,
             const std::optional<Input<const double>>& earlier, int threads) {
  const nb::gil_scoped_release unlocked;
  steps.mechanism().release(
      [&](std::size_t count, mechanisms::DpSgd::Body body) {
        for_each_on_torch_threads(std::min(threads, steps.workers()), count, body);
      },
      span_of(sum), earlier ? span_of(*earlier) : std::span<const double>());
}

void bind_steps(nb::module_& module) {
  nb::class_<ExternalSteps>(module, "TorchSteps")
      .def("__init__", start_steps, "statement"_a, "rows"_a, "unit_of_row"_a.none(), "flags"_a,
           "rounding"_a, nb::kw_only(), "rank"_a, "ranks"_a, "share_seed"_a, "threads"_a)
      .def_prop_ro("dropped_rows", &ExternalSteps::dropped_rows)
      .def_prop_ro("unit_norm", [](ExternalSteps& s) { return s.mechanism().margin().unit_norm; })
      .def_prop_ro("grid_step", [](ExternalSteps& s) { return s.mechanism().grid_step(); })
      .def_prop_ro("mean_per_grid_step",
                   [](ExternalSteps& s) { return s.mechanism().mean_per_grid_step(); })
      .def("draw_batch", draw_batch, "Each microbatch's rows, and with people their units.")
      .def("clip_factors", clip_factors, "norms"_a)
      .def("add_on_grid", add_on_grid, "sum"_a.noconvert(), "total"_a.noconvert())
      .def("release", release, "sum"_a.noconvert(), "earlier"_a.none(), "threads"_a,
           "Turns the sum into the noisy mean. Once a step.")
      .def(
          "take_noise", [](ExternalSteps& s) { return s.mechanism().take_noise(); },
          "In place of release.");
}

// Lets Ctrl-C end a wait for the ledger. Python's handler runs only once the call has returned.
struct HeedsCtrlC {
  HeedsCtrlC() {
    ledger::stop_poll = [] {
      if (PyOS_InterruptOccurred() == 0) return false;
      PyErr_SetInterrupt();  // Looking has cleared it.
      return true;
    };
  }
  ~HeedsCtrlC() { ledger::stop_poll = nullptr; }
};

// These keep the GIL, so that a checkpoint or a finalizer on another thread cannot meet a step.
void bind_account(nb::module_& module) {
  const nb::call_guard<HeedsCtrlC> heeds_ctrl_c;
  nb::class_<ExternalRun>(module, "TorchAccount")
      .def(
          "__init__",
          [](ExternalRun* self, const data::Dataset& dataset, const Flags& flags) {
            new (self) ExternalRun(dataset, options_from(flags));
          },
          "dataset"_a, "flags"_a, heeds_ctrl_c)
      .def("statement", [](const ExternalRun& run) { return json_text(run.statement()); })
      .def_prop_ro("steps_used_before", &ExternalRun::steps_used_before)
      .def_prop_ro("identity",
                   [](const ExternalRun& run) {
                     return run.entry() ? std::optional(run.entry()->identity) : std::nullopt;
                   })
      .def(
          "begin_step",
          [](ExternalRun& run, ExternalSteps& steps) { run.begin_step(steps.mechanism()); },
          "steps"_a, heeds_ctrl_c)
      .def("settle", &ExternalRun::settle, heeds_ctrl_c);
}

}  // namespace

void bind_torch_run(nb::module_& module) {
  bind_steps(module);
  bind_account(module);
}

}  // namespace privet::python
