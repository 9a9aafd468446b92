# The noise kernel. nvcc is called directly: CMake's CUDA language has no C++20 before 3.25.2, and
# cannot use the toolkit as PyPI lays it out.
set(PRIVET_CUDA AUTO CACHE STRING "Build the noise kernel: ON, OFF, or AUTO where nvcc works")
if(NOT PRIVET_CUDA)
  return()
endif()

# The trial fails with no nvcc, with one before version 12, and with a compiler that it refuses.
find_program(PRIVET_NVCC nvcc HINTS $ENV{CUDA_HOME}/bin PATHS /usr/local/cuda/bin)
set(nvcc ${PRIVET_NVCC} -std=c++20 -ccbin ${CMAKE_CXX_COMPILER})
execute_process(COMMAND ${nvcc} -E -x cu /dev/null
  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE reason)
if(failed AND PRIVET_CUDA STREQUAL "AUTO")
  message(STATUS "No working nvcc: building without the noise kernel")
  return()
elseif(failed)
  message(FATAL_ERROR "PRIVET_CUDA needs nvcc 12 or later; ${PRIVET_NVCC}: ${failed} ${reason}")
endif()

file(REAL_PATH ${PRIVET_NVCC} toolkit)
cmake_path(SET toolkit NORMALIZE ${toolkit}/../..)
find_path(PRIVET_CUDA_INCLUDE cuda_runtime_api.h HINTS ${toolkit}/include REQUIRED)
# The static runtime looks for the driver only when called, so the module loads without one.
find_library(PRIVET_CUDART cudart_static HINTS ${toolkit}/lib64 ${toolkit}/lib REQUIRED)

# Machine code for Ampere, Ada and Hopper, and PTX, which the driver compiles for any other GPU from
# Turing on. As on the host, nothing is fused.
set(source ${PROJECT_SOURCE_DIR}/src/privet/cuda/kernels.cu)
set(object ${PROJECT_BINARY_DIR}/kernels.cu.o)
add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
  COMMAND ${nvcc} -O2 --fmad=false --expt-relaxed-constexpr
    -arch=compute_75 -code=sm_80,sm_90,compute_75 -Xcompiler=-fPIC,-fvisibility=hidden
    -Werror=all-warnings -I${PROJECT_SOURCE_DIR}/src -MD -MF ${object}.d -c ${source} -o ${object})
target_sources(privet_cuda PRIVATE ${object})
target_compile_definitions(privet_cuda PRIVATE PRIVET_CUDA)
target_include_directories(privet_cuda SYSTEM PRIVATE ${PRIVET_CUDA_INCLUDE})
target_link_libraries(privet_cuda PRIVATE ${PRIVET_CUDART} ${CMAKE_DL_LIBS} rt)
