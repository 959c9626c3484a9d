file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
uncanny_kernel_test(rows_test grid.cpp ${sources})
uncanny_310p_test(rows_310p_test grid.cpp saturation.cpp)
