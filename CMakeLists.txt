cmake_minimum_required(VERSION 3.28)
project(Uncanny VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_MESSAGE NEVER)

# Results must be the same on every CPU, so the compiler may not fuse or widen arithmetic.
set(host_options -Wall -Wextra -Werror -gline-tables-only -ffp-contract=off -fno-plt
                 "SHELL:-Xclang -ffloat16-excess-precision=none")
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_options}>")

option(UNCANNY_CUDA "Build the CUDA back end" OFF)
if(UNCANNY_CUDA)
  if(NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs to compile for")
  endif()
  enable_language(CUDA)
endif()

add_subdirectory(src)
add_subdirectory(tools)
add_subdirectory(toolkit)

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
