file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
# The instructions are tested on each SIMD target in tests/ascendc; these test how the pointer APIs lower to them.
uncanny_test(cce_test ../ascendc/lanewise.cpp ${sources})
target_link_libraries(cce_test PRIVATE kernel_model)
target_precompile_headers(cce_test PRIVATE <gtest/gtest.h>)
