// Running privet's code for Python: options in, JSON out, without the GIL and open to Ctrl-C.
#pragma once

#include <absl/functional/function_ref.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "privet/base/json.h"
#include "privet/base/options.h"

namespace privet::python {

using Flags = std::vector<std::pair<std::string, std::string>>;  // From privet._flags.flags_of.

Options options_from(const Flags& flags);

nanobind::str to_python(std::string_view text);  // Bytes that are not UTF-8 become U+FFFD.
nanobind::object json_to_python(const Json& value);

// Runs `work` without the GIL. If meanwhile a signal's handler raises, as that of Ctrl-C does, this
// asks the work to stop (base/interruption.h), waits for it, and raises the handler's exception
// with the work's own message as a note. On the main thread that costs starting a thread.
void interruptibly(absl::FunctionRef<void()> work);

// From within such work: runs `errand` with the GIL, on the thread that made the call. Only there
// does Ctrl-C reach another library, and some of them allow no other thread.
void on_calling_thread(absl::FunctionRef<void()> errand);

// From within such work: whether it was asked to stop, which is then forgotten.
bool take_stop_request();

}  // namespace privet::python
