find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB graphs CONFIGURE_DEPENDS aclmdl/*.cpp dvpp/*.cpp ge/*.cpp aclop/single.cpp)
list(REMOVE_ITEM sources ${graphs})
uncanny_module(api_graphs SOURCES ${graphs} USES nlohmann_json::nlohmann_json OPTIONS -O1)
set_source_files_properties(ge/old_string.cpp PROPERTIES COMPILE_DEFINITIONS _GLIBCXX_USE_CXX11_ABI=0 SKIP_PRECOMPILE_HEADERS ON)

uncanny_module(api SOURCES ${sources} USES nlohmann_json::nlohmann_json)
# These only check and record, and gain nothing from more.
file(GLOB recording opdev/*.cpp)
set_source_files_properties(${recording} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
