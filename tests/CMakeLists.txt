find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# tests/LAYER/*.cc becomes the program LAYER_test.
add_custom_target(cpp_tests)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cc)
list(TRANSFORM sources REPLACE "/.*" "" OUTPUT_VARIABLE layers)
list(REMOVE_DUPLICATES layers)
foreach(layer IN LISTS layers)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cc)
  add_executable(${layer}_test EXCLUDE_FROM_ALL ${sources})
  add_dependencies(cpp_tests ${layer}_test)
  target_include_directories(${layer}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${layer}_test PRIVATE -O0)
  target_link_libraries(${layer}_test PRIVATE privet_${layer} GTest::gmock_main rapidcheck)
  add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
  set_tests_properties(${layer} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()

# It shares inline functions with the library, and the linker keeps the test's copies.
target_compile_options(cuda_test PRIVATE -O1)

# The program with its mechanisms diverted to neighbours/tape.cc, which names their symbols.
add_executable(privet_taped neighbours/tape.cc ${PROJECT_SOURCE_DIR}/src/privet/cli/main.cc)
target_link_libraries(privet_taped PRIVATE privet_cli)
target_compile_options(privet_taped PRIVATE -O0)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS neighbours/tape.cc)
file(READ neighbours/tape.cc tape)
string(REGEX MATCHALL "_ZN[A-Za-z0-9_]+" symbols "${tape}")
list(TRANSFORM symbols PREPEND "LINKER:--wrap=")
target_link_options(privet_taped PRIVATE ${symbols})
