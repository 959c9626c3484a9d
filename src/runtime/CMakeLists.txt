file(GLOB sources CONFIGURE_DEPENDS *.cpp)
uncanny_module(runtime SOURCES ${sources})
