find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(profile SOURCES ${sources} USES aicore nlohmann_json::nlohmann_json)
