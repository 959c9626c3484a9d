uncanny_test(aicore_test cores_test.cpp fault_test.cpp flag_test.cpp observer_test.cpp padding_test.cpp print_test.cpp queue_test.cpp
             statement_test.cpp)
target_include_directories(aicore_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(aicore_test PROPERTIES UNITY_BUILD ON)

# Scheduling differs with one thread, and with more threads than there are CPUs.
foreach(threads 1 5)
  add_test(NAME aicore_test_${threads}_threads COMMAND aicore_test --gtest_filter=Cores.*)
  set_tests_properties(aicore_test_${threads}_threads PROPERTIES ENVIRONMENT UNCANNY_THREADS=${threads} TIMEOUT 120)
endforeach()
