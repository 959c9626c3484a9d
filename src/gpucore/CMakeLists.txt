# The vector core for NVIDIA GPUs, as bitcode that the compiler's pass links into kernels. It needs no CUDA toolkit.
find_package(hwy REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX machine.cpp)
set(simd ${PROJECT_SOURCE_DIR}/src/simd)

add_library(gpucore_instructions INTERFACE)
target_sources(gpucore_instructions INTERFACE ${sources})
target_include_directories(gpucore_instructions INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(gpucore_instructions INTERFACE -fno-strict-aliasing -Wno-pass-failed)

add_library(gpucore_pieces INTERFACE)
target_sources(gpucore_pieces INTERFACE ${simd}/map.cpp ${simd}/convert.cpp ${simd}/formula.cpp)
target_include_directories(gpucore_pieces INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gpucore_pieces INTERFACE hwy::hwy)
target_compile_definitions(gpucore_pieces INTERFACE HWY_COMPILE_ONLY_EMU128)
target_compile_options(gpucore_pieces INTERFACE -fno-strict-aliasing -Wno-pass-failed
                       -include ${CMAKE_CURRENT_SOURCE_DIR}/lanes.h)

function(uncanny_gpu_bitcode name)
  add_library(gpu_${name} OBJECT)
  target_link_libraries(gpu_${name} PRIVATE gpucore_${name})
  target_compile_options(gpu_${name} PRIVATE -emit-llvm -g0 -fno-exceptions -fno-stack-protector -fno-math-errno
                         -fno-vectorize -fno-slp-vectorize -fno-jump-tables ${ARGN})
  cmake_path(REPLACE_FILENAME CMAKE_CXX_COMPILER llvm-link OUTPUT_VARIABLE link)
  add_custom_command(OUTPUT gpu-${name}.bc DEPENDS gpu_${name} $<TARGET_OBJECTS:gpu_${name}>
                     COMMAND ${link} $<TARGET_OBJECTS:gpu_${name}> -o gpu-${name}.bc COMMAND_EXPAND_LISTS)
  add_custom_target(link_gpu_${name} ALL DEPENDS gpu-${name}.bc)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gpu-${name}.bc DESTINATION libexec/uncanny)
endfunction()

# These are left for the pass to optimise, once it knows the kernel's constants.
uncanny_gpu_bitcode(instructions -fconvergent-functions "SHELL:-Xclang -disable-llvm-passes")
uncanny_gpu_bitcode(pieces -DUNCANNY_GPU_PIECES "SHELL:-Xclang -disable-llvm-passes")
set_target_properties(gpu_pieces PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_custom_command(OUTPUT gpu-machine.bc DEPENDS machine.cpp
                   COMMAND ${CMAKE_CXX_COMPILER} --no-default-config --target=nvptx64-nvidia-cuda -march=sm_90 -nogpulib
                           --cuda-feature=+ptx80 -fconvergent-functions -O2 -Wall -Werror -emit-llvm
                           -c ${CMAKE_CURRENT_SOURCE_DIR}/machine.cpp -o gpu-machine.bc)
add_custom_target(gpu_machine ALL DEPENDS gpu-machine.bc)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gpu-machine.bc DESTINATION libexec/uncanny)
