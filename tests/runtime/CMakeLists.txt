uncanny_test(runtime_test callback_test.cpp capture_test.cpp context_test.cpp copy_test.cpp event_test.cpp ipc_test.cpp
             launch_test.cpp memory_test.cpp notify_test.cpp process_test.cpp stream_test.cpp virtual_memory_test.cpp)
set_target_properties(runtime_test PROPERTIES UNITY_BUILD ON)
