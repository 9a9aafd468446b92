#include "privet/python/bindings.h"

NB_MODULE(_core, module) {
  namespace python = privet::python;
  // Objects that PyTorch or another library still holds at exit are no fault of the user's.
  nanobind::set_leak_warnings(false);
  python::bind_program(module);
  python::bind_calls(module);
  python::bind_commands(module);
  python::bind_frames(module);
  python::bind_spark(module);
  python::bind_tables(module);
  python::bind_device_noise(module);
  python::bind_torch_kernels(module);
  python::bind_torch_run(module);
}
