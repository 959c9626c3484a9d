find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(api SOURCES ${sources} USES nlohmann_json::nlohmann_json)
