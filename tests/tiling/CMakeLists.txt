uncanny_test(platform_test platform_test.cpp)
