uncanny_module(runtime SOURCES heap.cpp memory.cpp)
