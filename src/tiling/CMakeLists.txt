uncanny_module(tiling SOURCES platform.cpp)
