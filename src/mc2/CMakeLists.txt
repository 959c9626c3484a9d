file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# These only hand work to the communicators.
uncanny_module(mc2 SOURCES ${sources} USES aicore OPTIONS -O1)
