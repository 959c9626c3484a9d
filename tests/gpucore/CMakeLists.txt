# The GPU's vector core on fibers, against the scalar references that the CPU model has. Its instructions take the place
# of the library's.
find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(gpucore_lanes OBJECT)
target_link_libraries(gpucore_lanes PRIVATE gpucore_pieces)
target_compile_options(gpucore_lanes PRIVATE -O1)
set_target_properties(gpucore_lanes PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

set(suites arithmetic cast compare copy gather reduce sort transpose)
list(TRANSFORM suites REPLACE ".+" "../ascendc/\\0_test.cpp")
uncanny_test(gpucore_test block.cpp stand_ins.cpp ../ascendc/lanewise.cpp ${suites})
target_link_libraries(gpucore_test PRIVATE kernel_model gpucore_instructions gpucore_lanes Boost::context)
target_precompile_headers(gpucore_test PRIVATE <gtest/gtest.h>)
