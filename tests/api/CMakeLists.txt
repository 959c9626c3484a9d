uncanny_test(api_test aclnn_test.cpp data_test.cpp init_test.cpp securec_test.cpp settings_test.cpp)
set_target_properties(api_test PROPERTIES UNITY_BUILD ON)

cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH bin)
add_test(NAME installed_library COMMAND ${bin}/python -m pytest -q -p no:cacheprovider
                                        ${CMAKE_CURRENT_SOURCE_DIR}/test_installed_library.py)
set_tests_properties(installed_library PROPERTIES ENVIRONMENT "TOOLKIT=${CMAKE_INSTALL_PREFIX}" TIMEOUT 300)
