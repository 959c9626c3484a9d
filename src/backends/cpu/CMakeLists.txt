find_package(hwy REQUIRED)
find_package(dnnl REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
uncanny_backend(cpu SOURCES ${sources} USES hwy::hwy DNNL::dnnl)
target_precompile_headers(uncanny_cpu REUSE_FROM precompiled)

# Files under dots/ are also built for the CPUs that have dot products of int8 and bfloat16.
foreach(source ${sources})
  if(source MATCHES "/dots/[^/]*$")
    set_property(SOURCE ${source} PROPERTY COMPILE_DEFINITIONS "${UNCANNY_DOT_TARGETS}")
  else()
    set_property(SOURCE ${source} PROPERTY COMPILE_DEFINITIONS "${UNCANNY_SIMD_TARGETS}")
  endif()
endforeach()
