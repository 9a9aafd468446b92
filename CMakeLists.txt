cmake_minimum_required(VERSION 3.25)
project(privet VERSION 0.1.0 LANGUAGES CXX)

option(PRIVET_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PRIVET_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PRIVET_PYTHON "Build the Python module" OFF)
option(PRIVET_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same objects go into the program and into the Python module, which exports none of them.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Rounding-error bounds assume that each operation rounds as written, so nothing is fused unasked.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off $<$<BOOL:${PRIVET_WERROR}>:-Werror>)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/python_packages.cmake)
include(cmake/arrow.cmake)
include(cmake/layers.cmake)
include(cmake/install.cmake)

if(PRIVET_PYTHON)
  include(cmake/python.cmake)
endif()
if(PRIVET_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_executable(mean_age EXCLUDE_FROM_ALL examples/cpp/mean_age.cc)  # So that it is linted.
  target_link_libraries(mean_age PRIVATE privet::privet)
endif()
if(PRIVET_BENCHMARKS)
  add_subdirectory(bench)
endif()
