file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(tiling SOURCES ${sources})
