// The parts of the module privet._core, by topic.
#pragma once

#include <nanobind/nanobind.h>

namespace privet::python {

void bind_device_noise(nanobind::module_& module);
void bind_calls(nanobind::module_& module);
void bind_commands(nanobind::module_& module);
void bind_frames(nanobind::module_& module);
void bind_spark(nanobind::module_& module);
void bind_tables(nanobind::module_& module);
void bind_program(nanobind::module_& module);
void bind_torch_kernels(nanobind::module_& module);
void bind_torch_run(nanobind::module_& module);

}  // namespace privet::python
