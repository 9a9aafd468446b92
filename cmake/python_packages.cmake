# Where the interpreter, Python_EXECUTABLE, has a package installed.
function(python_package_folder package folder)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(COMMAND ${Python_EXECUTABLE} -c
    "import importlib.util as i; print(*i.find_spec('${package}').submodule_search_locations)"
    OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT found)
    message(FATAL_ERROR "${Python_EXECUTABLE} lacks ${package}: install requirements/build.txt")
  endif()
  set(${folder} ${found} PARENT_SCOPE)
endfunction()
