file(GLOB sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(dvpp SOURCES ${sources})
add_dependencies(dvpp ops)
target_include_directories(dvpp PRIVATE ${PROJECT_BINARY_DIR}/generated)
