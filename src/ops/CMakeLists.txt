find_program(UNCANNY_PYTHON python3 PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES bin NO_DEFAULT_PATH REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
set(generator ${PROJECT_SOURCE_DIR}/tools/operators/generate.py)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB families RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */*.cpp)
list(TRANSFORM families REPLACE "(.+)\\.cpp" "${generated}/ops/declared/\\1.h" OUTPUT_VARIABLE prototypes)
list(TRANSFORM families REPLACE "(.+)/.+" "${generated}/entries/\\1.cpp" OUTPUT_VARIABLE entries)
list(REMOVE_DUPLICATES entries)
add_custom_command(OUTPUT ${entries} ${prototypes} ${generated}/opapi.c DEPENDS ${generator} ${sources}
                   COMMAND ${UNCANNY_PYTHON} ${generator} --sources ${generated})

# Checks and plans gain nothing from more than -O2.
uncanny_module(ops SOURCES ${sources} ${entries} ${prototypes} OPTIONS -O2)
target_include_directories(ops PRIVATE ${generated})
target_include_directories(uncanny INTERFACE ${generated}/include)
install(DIRECTORY ${generated}/include/ DESTINATION include)

add_library(opapi SHARED ${generated}/opapi.c)
target_link_libraries(opapi PUBLIC uncanny)
target_compile_options(opapi PRIVATE -O1 -fno-plt)
set_target_properties(opapi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/src)
uncanny_install(opapi lib64)
