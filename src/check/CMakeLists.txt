find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(check SOURCES ${sources} USES aicore nlohmann_json::nlohmann_json)
