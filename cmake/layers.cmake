# One library for each folder of src/privet. A layer may use only layers declared before it.
function(privet_layer name)
  cmake_parse_arguments(layer "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/privet/${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  list(TRANSFORM layer_USES PREPEND privet_)
  add_library(privet_${name} STATIC ${sources})
  target_include_directories(privet_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
  set_target_properties(privet_${name} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY privet_layers ${name})
  target_link_libraries(privet_${name} PUBLIC ${layer_USES} ${layer_LINKS})
endfunction()

privet_layer(base LINKS
  absl::flat_hash_map absl::flat_hash_set absl::strings fmt::fmt hwy::hwy
  nlohmann_json::nlohmann_json PkgConfig::multiprecision Threads::Threads)
target_link_libraries(privet_base PRIVATE tomlplusplus::tomlplusplus)

privet_layer(random USES base LINKS OpenSSL::Crypto)

privet_layer(accounting USES base LINKS Boost::headers)

privet_layer(kernels USES base)

privet_layer(data USES base LINKS absl::time PkgConfig::reading)
# At -O2, GCC leaves the loops over a batch's columns scalar.
target_compile_options(privet_data PRIVATE -ftree-vectorize)

# The only layer that links Arrow C++. The others see tables through the Arrow C stream interface.
privet_layer(formats USES data LINKS arrow_cpp)

privet_layer(ledger USES random accounting LINKS SQLite::SQLite3)
set_property(SOURCE src/privet/ledger/format.cc PROPERTY
  COMPILE_DEFINITIONS PRIVET_VERSION="${PROJECT_VERSION}")

privet_layer(nn USES kernels)
# Their plain loops are on the hot path, and GCC vectorises few loops below -O3.
set_property(SOURCE src/privet/kernels/matrix.cc src/privet/nn/layers/normalization.cc
  src/privet/nn/workspace.cc PROPERTY COMPILE_OPTIONS -O3)

privet_layer(mechanisms USES ledger kernels)

privet_layer(cuda USES mechanisms)
include(cmake/cuda.cmake)

privet_layer(stats USES mechanisms data)

privet_layer(train USES mechanisms data nn)

privet_layer(curator USES stats train)

privet_layer(audit USES curator)
set_property(SOURCE src/privet/audit/gradient_canaries.cc PROPERTY COMPILE_OPTIONS -O3)

privet_layer(report USES accounting data)
target_compile_options(privet_report PRIVATE -O1)

find_package(CLI11 REQUIRED)
privet_layer(cli USES audit report formats LINKS CLI11::CLI11)
set_property(SOURCE src/privet/cli/command.cc PROPERTY
  COMPILE_DEFINITIONS PRIVET_VERSION="${PROJECT_VERSION}")
# Parsing flags and printing gain nothing from the optimiser's slower passes.
target_compile_options(privet_cli PRIVATE -O1)

add_executable(privet src/privet/cli/main.cc)
target_link_libraries(privet PRIVATE privet_cli)
