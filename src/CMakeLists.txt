find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# One library holds all state. The names that clients link are links to it.
add_library(uncanny SHARED)
target_include_directories(uncanny INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/ascendc)
target_link_options(uncanny PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic LINKER:-z,nodelete)
install(TARGETS uncanny LIBRARY DESTINATION lib64)

# uncanny_module(NAME SOURCES ... [USES ...]) adds one folder's code to the library.
function(uncanny_module name)
  cmake_parse_arguments(module "" "" "SOURCES;USES" ${ARGN})
  add_library(${name} OBJECT ${module_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PUBLIC fmt::fmt Threads::Threads ${module_USES})
  target_link_libraries(uncanny PRIVATE ${name})
endfunction()

add_subdirectory(base)
add_subdirectory(runtime)
add_subdirectory(aicore)
add_subdirectory(api)
