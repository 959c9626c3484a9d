# These tests hold on every back end. Here they run on the CPU's, and on a stand-in for a GPU.
uncanny_test(accelerator_test accelerator_test.cpp)

add_library(uncanny_deferred MODULE deferred.cpp)
target_include_directories(uncanny_deferred PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(uncanny_deferred PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/src)
add_dependencies(accelerator_test uncanny_deferred)
add_test(NAME accelerator_test_deferred COMMAND accelerator_test)
set_tests_properties(accelerator_test_deferred PROPERTIES ENVIRONMENT UNCANNY_BACKEND=deferred TIMEOUT 120)
