file(GLOB sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(primitives SOURCES ${sources})
