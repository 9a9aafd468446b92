# A build with Clang's sanitizers, in which any finding ends the program.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS")
string(APPEND CMAKE_CXX_FLAGS " -fsanitize=${PRIVET_SANITIZERS} -fno-sanitize-recover=all")
if(PRIVET_SANITIZERS MATCHES fuzzer)
  # Tracing all code for the fuzzers would slow the numeric tests.
  string(APPEND CMAKE_CXX_FLAGS
    " -fsanitize-coverage-allowlist=${PROJECT_SOURCE_DIR}/fuzz/traced.txt")
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)  # So that libraries and programs can share a header.

# This build comes on top of the ordinary one, so it saves time with precompiled headers. They could
# hide a missing #include, which the ordinary build and clang-tidy still find.
function(add_precompiled_headers name)
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/${name}.cc)
  target_precompile_headers(${name} PRIVATE
    <absl/container/flat_hash_map.h> <absl/functional/function_ref.h> <algorithm> <filesystem>
    <fmt/format.h> <functional> <gmpxx.h> <map> <mutex> <nlohmann/json.hpp> <thread> <variant>
    ${ARGN})
endfunction()
add_precompiled_headers(common_headers)
add_precompiled_headers(unoptimised_headers <gmock/gmock.h> <random>)
target_compile_options(unoptimised_headers PRIVATE -O0)

# A header fits only code of its own level of optimisation. Further arguments are flags.
function(reuse_headers folder pattern)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(FILTER targets INCLUDE REGEX ${pattern})
  foreach(target IN LISTS targets)
    get_target_property(options ${target} COMPILE_OPTIONS)
    if(options MATCHES "-O0$")
      target_precompile_headers(${target} REUSE_FROM unoptimised_headers)
    else()
      target_precompile_headers(${target} REUSE_FROM common_headers)
    endif()
    target_compile_options(${target} PRIVATE ${ARGN})
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      get_source_file_property(options ${source} COMPILE_OPTIONS)
      if(options)
        set_property(SOURCE ${source} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
      endif()
    endforeach()
  endforeach()
endfunction()

function(speed_up_build)
  foreach(layer curator audit report cli)  # They have no hot loops.
    target_compile_options(privet_${layer} PRIVATE -O0)
  endforeach()
  reuse_headers(. ^privet_)
  reuse_headers(fuzz _fuzzer$)
  # GoogleTest's flags define a macro for which its header has already chosen the same value.
  reuse_headers(tests _test$ -Wno-macro-redefined)
endfunction()
cmake_language(DEFER CALL speed_up_build)  # Once all targets are declared.
