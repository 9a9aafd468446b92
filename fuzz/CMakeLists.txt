# fuzz/NAME_fuzzer.cc becomes the program NAME_fuzzer. Only the sanitized build can link them; in
# others they are declared so that clang-tidy finds their flags.
add_library(fuzz_harness OBJECT EXCLUDE_FROM_ALL harness.cc)
target_include_directories(fuzz_harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_harness PUBLIC privet_base -fsanitize=fuzzer)

add_custom_target(fuzzers)
function(privet_fuzzer name)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}_fuzzer.cc)
  list(TRANSFORM ARGN PREPEND privet_)
  target_link_libraries(${name}_fuzzer PRIVATE fuzz_harness ${ARGN})
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

privet_fuzzer(array data)
privet_fuzzer(cells formats)
privet_fuzzer(checkpoint train)
privet_fuzzer(dataset_file data)
privet_fuzzer(events accounting)
privet_fuzzer(model train)
privet_fuzzer(plan_file stats)
privet_fuzzer(table formats)
privet_fuzzer(where data)
