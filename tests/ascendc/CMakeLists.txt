uncanny_test(ascendc_test main.cpp numbers.cpp trial.cpp lanes.cpp lanewise.cpp arithmetic_test.cpp cast_test.cpp
             compare_test.cpp copy_layouts_test.cpp copy_test.cpp gather_test.cpp long_copy_test.cpp reduce_test.cpp
             scalar_test.cpp sort_test.cpp transpose_test.cpp)
target_precompile_headers(ascendc_test PRIVATE <gtest/gtest.h>)

# One run for each SIMD target. The run that uncanny_test registered takes the target that every such CPU has.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(baseline NEON_WITHOUT_AES)
  set(optional_targets)
else()
  set(baseline SSE2)
  set(optional_targets AVX2 AVX3)
endif()
set_property(TEST ascendc_test APPEND PROPERTY ENVIRONMENT UNCANNY_SIMD=${baseline})
foreach(target ${optional_targets})
  add_test(NAME ascendc_test_${target} COMMAND ascendc_test)
  set_tests_properties(ascendc_test_${target} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1;UNCANNY_SIMD=${target}"
                       SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
