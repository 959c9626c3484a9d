# `./x test` makes this environment, which has ONNX Runtime and OpenCV.
add_test(NAME graph COMMAND ${CMAKE_PREFIX_PATH}-bench/bin/python -m pytest -q -p no:cacheprovider
                            ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(graph PROPERTIES TIMEOUT 900 ENVIRONMENT "UNCANNY_TOOLKIT=${CMAKE_INSTALL_PREFIX}")
