find_package(ZLIB REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(generator ${PROJECT_SOURCE_DIR}/tools/operators/specs.py)
add_custom_command(OUTPUT ${generated}/graph_specs.cpp ${generated}/include/all_ops.h DEPENDS ${generator} specs.txt
                   COMMAND ${UNCANNY_PYTHON} ${generator} --sources ${generated})
set_source_files_properties(${generated}/graph_specs.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(graph SOURCES ${sources} ${generated}/graph_specs.cpp USES ZLIB::ZLIB OPTIONS -O1)
add_dependencies(graph ops)
target_include_directories(graph PRIVATE ${PROJECT_BINARY_DIR}/generated)
install(FILES ${generated}/include/all_ops.h DESTINATION include)
