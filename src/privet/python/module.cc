#include "privet/python/bindings.h"

NB_MODULE(_core, module) {
  namespace python = privet::python;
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
