find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(UCC_LIBRARY ucc REQUIRED)
find_path(UCC_INCLUDE_DIR ucc/api/ucc.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX combine)
uncanny_module(collectives SOURCES ${sources} USES nlohmann_json::nlohmann_json OPTIONS -O1)

# Only this file has loops over data.
uncanny_module(collectives_combine SOURCES combine.cpp USES hwy::hwy)
target_compile_definitions(collectives_combine PRIVATE "${UNCANNY_SIMD_TARGETS}")

add_library(uncanny_ucc MODULE ucc/transport.cpp)
target_include_directories(uncanny_ucc PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(uncanny_ucc SYSTEM PRIVATE ${UCC_INCLUDE_DIR})
target_link_libraries(uncanny_ucc PRIVATE fmt::fmt ${UCC_LIBRARY})
uncanny_part(uncanny_ucc)

# UCC and UCX look for these beside their own libraries, which the bundle puts in lib64/uncanny.
foreach(component cl_basic ec_cpu mc_cpu tl_self tl_ucp)
  uncanny_install_plugin(ucc/libucc_${component}.so)
endforeach()
install(FILES ucc/ucx.conf DESTINATION lib64/etc/ucx)
install(FILES ucc/ucc.conf DESTINATION lib64/share)
