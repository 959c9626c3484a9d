set(sources fixture.cpp load_test.cpp patches_test.cpp mmad_test.cpp)
uncanny_kernel_test(cube_test ${sources} fixpipe_test.cpp)
uncanny_310p_test(cube_310p_test ${sources} l0c_310p_test.cpp)
target_include_directories(cube_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(cube_test cube_310p_test PROPERTIES UNITY_BUILD ON)

# With no target named, the cube unit also uses the CPU's instructions for int8 and bfloat16.
add_test(NAME cube_test_best COMMAND cube_test)
