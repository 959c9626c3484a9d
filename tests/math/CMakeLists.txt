uncanny_kernel_test(math_test functions.cpp accuracy_test.cpp forms_test.cpp utility_test.cpp)
uncanny_310p_test(math_310p_test saturation_test.cpp)
