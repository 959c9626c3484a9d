# `./x test` makes this environment, which has ONNX Runtime and OpenCV.
set(pytest ${CMAKE_PREFIX_PATH}-bench/bin/python -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})

add_test(NAME graph COMMAND ${pytest})
set_tests_properties(graph PROPERTIES TIMEOUT 900 ENVIRONMENT "UNCANNY_TOOLKIT=${CMAKE_INSTALL_PREFIX}")

# The other chip, and other vectors.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(target AVX2)
endif()
add_test(NAME graph_310p COMMAND ${pytest} -k "channels or image_operators or fused or transformer")
set_tests_properties(graph_310p PROPERTIES TIMEOUT 300
                     ENVIRONMENT "UNCANNY_TOOLKIT=${CMAKE_INSTALL_PREFIX};SOC_VERSION=Ascend310P3;UNCANNY_SIMD=${target}")
