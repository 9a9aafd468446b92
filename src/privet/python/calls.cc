#include "privet/python/calls.h"

#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "privet/base/interruption.h"
#include "privet/ledger/entry.h"
#include "privet/python/bindings.h"

namespace privet::python {
namespace {

namespace nb = nanobind;

constexpr std::chrono::milliseconds kSignalPeriod{50};

// Joins a piece of work to the main thread, which alone can run signals' handlers and so waits.
class Line {
 public:
  using Errand = std::packaged_task<void()>;

  std::atomic<bool> stop = false;

  void send(Errand errand) {  // An empty one says that the work has ended.
    const std::scoped_lock lock(mutex_);
    errand_ = std::move(errand);
    sent_.notify_one();
  }

  std::optional<Errand> receive() {
    const nb::gil_scoped_release released;
    std::unique_lock lock(mutex_);
    sent_.wait_for(lock, kSignalPeriod, [&] { return errand_.has_value(); });
    return std::exchange(errand_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::condition_variable sent_;
  std::optional<Errand> errand_;
};

thread_local Line* line_to_main = nullptr;

bool on_main_thread() {
  const nb::object main = nb::module_::import_("threading").attr("main_thread")();
  return nb::cast<unsigned long>(main.attr("ident")) == PyThread_get_thread_ident();
}

// Gives the first exception that a handler raised before the work ended.
std::optional<nb::python_error> attend(Line& line) {
  std::optional<nb::python_error> first;
  for (;;) {
    auto errand = line.receive();
    if (PyErr_CheckSignals() != 0) {
      nb::python_error raised;
      if (!first) first.emplace(std::move(raised));
      line.stop = true;
    }
    if (!errand) continue;
    if (!errand->valid()) return first;
    (*errand)();
  }
}

nb::object errors() { return nb::module_::import_("privet.errors"); }

nb::object reworded(const std::exception& error) {
  return errors().attr("reworded")(to_python(error.what()));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* type, const std::exception& error) {
    try {
      PyErr_SetObject(errors().attr(type).ptr(), reworded(error).ptr());
    } catch (nb::python_error& raised) {  // By the handler of a signal that was waiting.
      raised.restore();
    }
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const BudgetExceeded& error) {
    raise("BudgetExceeded", error);
  } catch (const ledger::StorageError& error) {
    raise("StorageError", error);
  } catch (const std::system_error& error) {
    raise("Error", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

}  // namespace

Options options_from(const Flags& flags) {
  Options options;
  for (const auto& [name, value] : flags) options.add(name, value);
  return options;
}

nb::str to_python(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::object json_to_python(const Json& value) {
  return nb::module_::import_("json").attr("loads")(json_text(value));
}

void interruptibly(absl::FunctionRef<void()> work) {
  if (!on_main_thread()) {
    const nb::gil_scoped_release released;
    work();
    return;
  }
  Line line;
  std::exception_ptr failure;
  std::thread worker([&] {
    line_to_main = &line;
    stop_flag = &line.stop;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    line.send({});
  });
  std::optional<nb::python_error> signalled = attend(line);
  {
    const nb::gil_scoped_release released;
    worker.join();
  }
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    if (!signalled) throw;
    signalled->value().attr("add_note")(reworded(error));
  }
  if (signalled) throw std::move(*signalled);
}

void on_calling_thread(absl::FunctionRef<void()> errand) {
  if (line_to_main == nullptr) {
    const nb::gil_scoped_acquire acquired;
    errand();
    return;
  }
  Line::Errand task([&, line = line_to_main] {
    if (!line->stop) errand();
  });
  std::future<void> done = task.get_future();
  line_to_main->send(std::move(task));
  done.get();
  stop_if_asked();
}

bool take_stop_request() { return line_to_main != nullptr && line_to_main->stop.exchange(false); }

void bind_calls(nb::module_& /*module*/) { nb::register_exception_translator(translate); }

}  // namespace privet::python
