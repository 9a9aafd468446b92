# `cmake --install`: the program, and the library for find_package(privet) as privet::privet.
include(CMakePackageConfigHelpers)

get_property(layers GLOBAL PROPERTY privet_layers)
list(REMOVE_ITEM layers cli cuda)
list(TRANSFORM layers PREPEND privet_ OUTPUT_VARIABLE libraries)
list(TRANSFORM layers PREPEND src/privet/ OUTPUT_VARIABLE folders)

add_library(privet_library INTERFACE)
add_library(privet::privet ALIAS privet_library)
set_target_properties(privet_library PROPERTIES EXPORT_NAME privet)
target_link_libraries(privet_library INTERFACE ${libraries})
target_compile_features(privet_library INTERFACE cxx_std_20)

set_target_properties(privet PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR}/privet)
install(TARGETS privet)
install(TARGETS privet_library ${libraries} arrow_cpp EXPORT privet
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${folders} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/privet
  FILES_MATCHING PATTERN *.h)
install(FILES ${arrow_libraries} DESTINATION ${CMAKE_INSTALL_LIBDIR}/privet)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/privet)
configure_file(cmake/privet-config.cmake.in privet-config.cmake @ONLY)
write_basic_package_version_file(privet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT privet NAMESPACE privet:: FILE targets.cmake DESTINATION ${package_folder})
install(FILES cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/privet-config.cmake
  ${PROJECT_BINARY_DIR}/privet-config-version.cmake DESTINATION ${package_folder})
