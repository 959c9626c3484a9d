find_package(hwy REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(simd SOURCES ${sources} cube/drain.cpp USES hwy::hwy)

# AVX-512, AVX2 and SSE2, or NEON. Other targets would add build time and little speed, and the code here takes the
# number of lanes for a constant.
set(unused "HWY_SSSE3|HWY_SSE4|HWY_AVX10_2|HWY_NEON|HWY_NEON_BF16|HWY_ALL_SVE")
set(with_dot_products "HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR")
set(UNCANNY_SIMD_TARGETS "HWY_DISABLED_TARGETS=(${unused}|${with_dot_products})" CACHE INTERNAL "")
set(UNCANNY_DOT_TARGETS "HWY_DISABLED_TARGETS=(${unused})" CACHE INTERNAL "")
target_compile_definitions(simd PRIVATE "${UNCANNY_SIMD_TARGETS}")

# The cube unit's code also gains from the instructions for int8 and bfloat16.
uncanny_module(simd_cube SOURCES cube/fractals.cpp cube/multiply.cpp USES hwy::hwy)
target_compile_definitions(simd_cube PRIVATE "${UNCANNY_DOT_TARGETS}")

# Map bodies again, as bitcode for each of isa::kFusionTargets, from which the compiler's pass builds fused loops.
function(uncanny_pieces target)
  add_library(pieces_${target} OBJECT map.cpp convert.cpp)
  target_include_directories(pieces_${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(pieces_${target} PRIVATE hwy::hwy)
  target_compile_definitions(pieces_${target} PRIVATE UNCANNY_PIECES HWY_COMPILE_ONLY_STATIC
                                                      HWY_BASELINE_TARGETS=HWY_${target})
  target_compile_options(pieces_${target} PRIVATE -emit-llvm -g0 -fno-exceptions -fno-strict-aliasing ${ARGN})
  set_target_properties(pieces_${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  cmake_path(REPLACE_FILENAME CMAKE_CXX_COMPILER llvm-link OUTPUT_VARIABLE link)
  add_custom_command(OUTPUT pieces-${target}.bc DEPENDS pieces_${target} $<TARGET_OBJECTS:pieces_${target}>
                     COMMAND ${link} $<TARGET_OBJECTS:pieces_${target}> -o pieces-${target}.bc COMMAND_EXPAND_LISTS)
  add_custom_target(link_pieces_${target} ALL DEPENDS pieces-${target}.bc)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pieces-${target}.bc DESTINATION libexec/uncanny)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  uncanny_pieces(AVX3 -march=x86-64-v4 -maes -mpclmul)
  uncanny_pieces(AVX2 -march=x86-64-v3 -maes -mpclmul)
else()
  uncanny_pieces(NEON_WITHOUT_AES)
endif()
