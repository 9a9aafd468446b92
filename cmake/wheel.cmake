# What a wheel holds beside the Python sources.
install(TARGETS _core DESTINATION privet COMPONENT wheel)
install(FILES ${PROJECT_BINARY_DIR}/python/_core.pyi DESTINATION privet COMPONENT wheel)

# The package carries its own Arrow, so it reads files as the program does and pins no pyarrow. The
# libraries get names of their own, or the loader would hand them to the user's pyarrow too.
find_program(patchelf patchelf REQUIRED)
set(installed "\${CMAKE_INSTALL_PREFIX}/privet")
foreach(library IN LISTS arrow_libraries)
  cmake_path(GET library FILENAME name)
  string(REGEX REPLACE "^lib(.*\\.so).*" "libprivet_\\1" own_name ${name})
  string(APPEND renames " --replace-needed ${name} ${own_name}")
  string(APPEND files " \"${installed}/${own_name}\"")
  install(FILES ${library} DESTINATION privet RENAME ${own_name} COMPONENT wheel)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${patchelf}\"
    --set-soname ${own_name} \"${installed}/${own_name}\")" COMPONENT wheel)
endforeach()
if(arrow_libraries)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${patchelf}\" ${renames}
    ${files} \"${installed}/$<TARGET_FILE_NAME:_core>\")" COMPONENT wheel)
  file(GLOB arrow_licences ${pyarrow_folder}-*.dist-info/licenses/*)
  install(FILES ${arrow_licences} DESTINATION privet/licenses/arrow COMPONENT wheel)
endif()
