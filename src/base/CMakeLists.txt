uncanny_module(base SOURCES chip.cpp thread_pool.cpp)
