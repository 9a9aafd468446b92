# Arrow C++: the system's, else the one in the pyarrow wheel, which is then installed with privet.
add_library(arrow_cpp INTERFACE)
find_package(Parquet QUIET)
if(Parquet_FOUND)
  target_link_libraries(arrow_cpp INTERFACE Arrow::arrow_shared Parquet::parquet_shared)
else()
  python_package_folder(pyarrow pyarrow_folder)
  file(GLOB arrow_libraries ${pyarrow_folder}/libarrow.so.* ${pyarrow_folder}/libparquet.so.*)
  target_include_directories(arrow_cpp SYSTEM INTERFACE
    $<BUILD_INTERFACE:${pyarrow_folder}/include>)
  # That Arrow exports a copy of OpenSSL. Ours comes first, or the noise would be drawn from theirs.
  target_link_options(arrow_cpp INTERFACE
    LINKER:--push-state,--no-as-needed,$<TARGET_FILE:OpenSSL::Crypto>,--pop-state)
  foreach(library IN LISTS arrow_libraries)
    cmake_path(GET library FILENAME name)
    target_link_libraries(arrow_cpp INTERFACE $<BUILD_INTERFACE:${library}>
      $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/privet/${name}>)
  endforeach()
endif()
