uncanny_module(base SOURCES chip.cpp)
