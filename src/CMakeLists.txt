include(${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# One library holds all state. The names that clients link are links to it.
add_library(uncanny SHARED)
target_include_directories(uncanny INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/ascendc)
target_link_options(uncanny PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_property(TARGET uncanny PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The static libgcc supplies the half and bfloat16 helpers, which the system's libgcc_s may be too old to have.
target_link_libraries(uncanny PRIVATE gcc)
uncanny_install(uncanny lib64)

set(client_names acl_op_compiler nnopbase acl_rt ascend_dump ascendalog ascendc_runtime ascendcl c_sec error_manager graph graph_base mmpa
                 acl_tdt_channel ge_runner hccl hcomm msprofiler exe_graph platform profapi register rt2_registry runtime tiling_api unified_dlog
                 op_common ops_base slog fmk_parser fmk_onnx_parser ge_compiler ascend_protobuf acl_cblas acl_dvpp acl_dvpp_op)
list(TRANSFORM client_names REPLACE ".+" "lib\\0.so")
install(CODE "
  foreach(name ${client_names})
    file(CREATE_LINK libuncanny.so \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib64/\${name}\" SYMBOLIC)
  endforeach()
  foreach(domain cv math nn transformer)
    file(CREATE_LINK libopapi.so \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib64/libopapi_\${domain}.so\" SYMBOLIC)
  endforeach()")

# Parsing these takes most of the time that a small file needs to compile.
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(precompiled OBJECT ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(precompiled PRIVATE fmt::fmt Threads::Threads)
set(headers algorithm array atomic bit chrono cmath cstring deque functional map memory mutex numeric optional ranges span
            string thread variant vector fmt/format.h fmt/ranges.h)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND headers immintrin.h)
endif()
list(TRANSFORM headers REPLACE ".+" "<\\0>" OUTPUT_VARIABLE precompiled_headers)
target_precompile_headers(precompiled PRIVATE ${precompiled_headers})

# uncanny_module(NAME SOURCES ... [USES ...] [OPTIONS ...]) adds one folder's code to the library.
function(uncanny_module name)
  cmake_parse_arguments(module "" "" "SOURCES;USES;OPTIONS" ${ARGN})
  add_library(${name} OBJECT ${module_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PUBLIC fmt::fmt Threads::Threads ${module_USES})
  if(module_OPTIONS)
    target_compile_options(${name} PRIVATE ${module_OPTIONS})
    target_precompile_headers(${name} PRIVATE ${precompiled_headers})
  else()
    target_precompile_headers(${name} REUSE_FROM precompiled)
  endif()
  target_link_libraries(uncanny PRIVATE ${name})
endfunction()

# uncanny_part(TARGET [SEARCHED...]) finishes a library that is loaded when it is first needed.
function(uncanny_part target)
  target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:--as-needed
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/exports.map)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/src)
  uncanny_install(${target} lib64 ${ARGN})
endfunction()

# uncanny_backend(NAME SOURCES ... USES ... [SEARCHES ...]) makes the library that UNCANNY_BACKEND=NAME loads. It looks
# in the folders of SEARCHES for what is not bundled.
function(uncanny_backend name)
  cmake_parse_arguments(backend "" "" "SOURCES;USES;SEARCHES" ${ARGN})
  set(target uncanny_${name})
  set(src ${PROJECT_SOURCE_DIR}/src)
  add_library(${target} MODULE ${backend_SOURCES} ${src}/backends/kernels.cpp ${src}/primitives/tensor.cpp)
  target_include_directories(${target} PRIVATE ${src})
  target_link_libraries(${target} PRIVATE uncanny fmt::fmt ${backend_USES} gcc)
  uncanny_part(${target} ${backend_SEARCHES})
endfunction()

add_subdirectory(base)
add_subdirectory(simd)
add_subdirectory(runtime)
add_subdirectory(collectives)
add_subdirectory(aicore)
add_subdirectory(check)
add_subdirectory(profile)
add_subdirectory(mc2)
add_subdirectory(gpucore)
add_subdirectory(tiling)
add_subdirectory(primitives)
add_subdirectory(ops)
add_subdirectory(oppkg)
add_subdirectory(graph)
add_subdirectory(importers)
add_subdirectory(dvpp)
add_subdirectory(codecs)
add_subdirectory(api)
add_subdirectory(backends/cpu)
if(UNCANNY_CUDA)
  add_subdirectory(backends/cuda)
endif()
