# The module privet._core, from src/privet/python, and its stub.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
python_package_folder(nanobind nanobind_folder)
find_package(nanobind REQUIRED PATHS ${nanobind_folder}/cmake NO_DEFAULT_PATH)

file(GLOB sources CONFIGURE_DEPENDS src/privet/python/*.cc)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_compile_options(nanobind-static PRIVATE -Wno-shadow)
target_link_libraries(_core PRIVATE privet_cli privet_cuda)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY python INSTALL_RPATH $ORIGIN)
set_property(SOURCE src/privet/python/program.cc PROPERTY
  COMPILE_DEFINITIONS PRIVET_VERSION="${PROJECT_VERSION}")

nanobind_add_stub(python MODULE _core OUTPUT python/_core.pyi
  PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)

if(SKBUILD)
  include(cmake/wheel.cmake)
endif()
