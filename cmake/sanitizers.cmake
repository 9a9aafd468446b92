# A build with Clang's sanitizers, in which any finding ends the program.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS")
string(APPEND CMAKE_CXX_FLAGS " -fsanitize=${PRIVET_SANITIZERS} -fno-sanitize-recover=all")
add_compile_options(-fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/sanitizers-ignored.txt)
add_compile_options(-fsanitize-address-use-after-return=never)  # The Makefile says why.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
# The ordinary build gives the warnings. Relative paths let checkouts share the compiler cache.
add_compile_options(-w -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)

# Each layer is compiled as one file, so that the templates which its sources share are parsed and
# instrumented once. No two sources of a layer can therefore define the same private name.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# A macro would reach the sources that follow, and Highway's sources include themselves.
file(GLOB_RECURSE sources src/*.cc)
foreach(source IN LISTS sources)
  file(STRINGS ${source} macros REGEX "^#define ")
  if(macros)
    set_property(SOURCE ${source} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endforeach()

if(PRIVET_SANITIZERS MATCHES fuzzer)
  # Tracing all code for the fuzzers would slow the numeric tests. Clang matches the list against
  # the file that it is given, so the sources that it names are compiled alone.
  set(traced ${PROJECT_SOURCE_DIR}/fuzz/traced.txt)
  string(APPEND CMAKE_CXX_FLAGS " -fsanitize-coverage-allowlist=${traced}")
  file(STRINGS ${traced} patterns REGEX "^src:\\*privet/.*\\.cc$")
  list(TRANSFORM patterns REPLACE "^src:\\*" src/)
  file(GLOB sources ${patterns})
  set_property(SOURCE ${sources} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endif()

# The optimiser would cost these layers more time than their tests would gain.
function(leave_unoptimised)
  foreach(layer IN LISTS ARGN)
    target_compile_options(privet_${layer} PRIVATE -O0)
  endforeach()
endfunction()
cmake_language(DEFER CALL leave_unoptimised train curator audit report cli)
