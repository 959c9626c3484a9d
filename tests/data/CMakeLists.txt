uncanny_kernel_test(data_test formats_test.cpp quantize_test.cpp reduce_test.cpp refusal_test.cpp reshape_test.cpp
                    sort_test.cpp)
uncanny_310p_test(data_310p_test saturation_test.cpp sort_test.cpp)

add_test(NAME data_other_chips_test
         COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
                 -I${PROJECT_SOURCE_DIR}/include/ascendc ${CMAKE_CURRENT_SOURCE_DIR}/other_chips.cpp)
set_tests_properties(data_other_chips_test PROPERTIES PASS_REGULAR_EXPRESSION
                     "only the Ascend 950 has this.*only Kirin chips.*only the Ascend 950 has RADIX_SELECT")
