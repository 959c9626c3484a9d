file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
uncanny_test(tiling_test ${sources})
