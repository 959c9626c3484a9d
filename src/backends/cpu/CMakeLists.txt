find_package(hwy REQUIRED)
find_package(dnnl REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(uncanny_cpu MODULE ${sources} ${PROJECT_SOURCE_DIR}/src/primitives/tensor.cpp)
target_include_directories(uncanny_cpu PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(uncanny_cpu PRIVATE uncanny fmt::fmt hwy::hwy DNNL::dnnl gcc)
target_link_options(uncanny_cpu PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic LINKER:-z,nodelete
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/exports.map)
set_target_properties(uncanny_cpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/src)
uncanny_install(uncanny_cpu lib64)

# Files under dots/ are also built for the CPUs that have dot products of int8 and bfloat16.
foreach(source ${sources})
  if(source MATCHES "/dots/[^/]*$")
    set_property(SOURCE ${source} PROPERTY COMPILE_DEFINITIONS "${UNCANNY_DOT_TARGETS}")
  else()
    set_property(SOURCE ${source} PROPERTY COMPILE_DEFINITIONS "${UNCANNY_SIMD_TARGETS}")
  endif()
endforeach()
