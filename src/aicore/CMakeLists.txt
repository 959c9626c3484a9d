find_package(Boost REQUIRED CONFIG COMPONENTS context)
find_package(cpptrace REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(aicore SOURCES ${sources} USES Boost::context cpptrace::cpptrace)
