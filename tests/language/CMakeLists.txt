# The parts of the language that compute nothing: constants, registers, macros and types.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
uncanny_test(language_test ${sources})
target_include_directories(language_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(language_test PROPERTIES UNITY_BUILD ON)
