# Lays the toolkit out like a CANN installation. Each file is installed once; the other names for it are links.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)
install(FILES set_env.sh DESTINATION .)
install(DIRECTORY cmake/ascendc/ DESTINATION compiler/tikcpp/ascendc_kernel_cmake)
install(DIRECTORY cmake/tikicpulib/ DESTINATION tools/tikicpulib/lib/cmake)
install(DIRECTORY DESTINATION opp/vendors)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/python/ DESTINATION python/site-packages USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)

set(chip_table ${PROJECT_SOURCE_DIR}/src/base/chip.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${chip_table})
file(READ ${chip_table} chip_source)
string(REGEX MATCHALL "\"Ascend[0-9A-Za-z_-]+\"," chips "${chip_source}")
list(TRANSFORM chips REPLACE "[\",]" "")
list(REMOVE_DUPLICATES chips)

cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH environment_bin)
file(REAL_PATH ${environment_bin}/.. environment)

configure_file(cmake/uncanny.cmake.in uncanny.cmake @ONLY)
configure_file(version.info.in version.info @ONLY)
configure_file(links.cmake.in links.cmake @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/uncanny.cmake DESTINATION share/cmake)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/version.info DESTINATION compiler)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/links.cmake)
