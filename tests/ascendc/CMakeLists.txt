# The scalar model of numbers and memories that kernels are compared with.
add_library(kernel_model OBJECT main.cpp numbers.cpp trial.cpp lanes.cpp)
target_include_directories(kernel_model PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(kernel_model PUBLIC uncanny GTest::gmock)
target_compile_options(kernel_model PRIVATE -O1)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
uncanny_kernel_test(ascendc_test lanewise.cpp ${sources})
