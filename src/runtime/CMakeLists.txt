uncanny_module(runtime SOURCES callbacks.cpp context.cpp event.cpp heap.cpp memory.cpp stream.cpp transfer.cpp)
