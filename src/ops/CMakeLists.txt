find_program(UNCANNY_PYTHON python3 PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES bin NO_DEFAULT_PATH REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
set(generator ${PROJECT_SOURCE_DIR}/tools/operators/generate.py)
set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${generated}/entries.cpp ${generated}/ops/operators.h DEPENDS ${generator} ${sources}
                   COMMAND ${UNCANNY_PYTHON} ${generator} --sources ${generated})

uncanny_module(ops SOURCES ${sources} ${generated}/entries.cpp ${generated}/ops/operators.h)
target_include_directories(ops PRIVATE ${generated})
target_include_directories(uncanny INTERFACE ${generated}/include)
# Checks and plans gain nothing from more.
target_compile_options(ops PRIVATE -O2)
install(DIRECTORY ${generated}/include/ DESTINATION include)
