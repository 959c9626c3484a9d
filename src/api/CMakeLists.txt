find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(api SOURCES ${sources} USES nlohmann_json::nlohmann_json)
# These only check and record, and gain nothing from more.
file(GLOB recording opdev/*.cpp)
set_source_files_properties(${recording} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
