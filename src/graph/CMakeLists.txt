file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(graph SOURCES ${sources} OPTIONS -O1)
add_dependencies(graph ops)
target_include_directories(graph PRIVATE ${PROJECT_BINARY_DIR}/generated)
