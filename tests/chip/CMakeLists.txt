file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
uncanny_310p_test(chip_310p_test ../ascendc/lanewise.cpp ${sources})
