find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(oppkg SOURCES ${sources} USES nlohmann_json::nlohmann_json)
# These run once in a process, and JSON is slow to optimise.
set_source_files_properties(description.cpp packages.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
