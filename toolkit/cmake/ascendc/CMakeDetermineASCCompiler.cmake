include("${CMAKE_CURRENT_LIST_DIR}/ASCConfig.cmake")
if(NOT CMAKE_ASC_COMPILER)
  set(CMAKE_ASC_COMPILER "${UNCANNY_ROOT}/bin/bisheng" CACHE FILEPATH "The Ascend C compiler")
endif()
set(CMAKE_ASC_COMPILER_ENV_VAR ASC)
configure_file("${CMAKE_CURRENT_LIST_DIR}/CMakeASCCompiler.cmake.in" "${CMAKE_PLATFORM_INFO_DIR}/CMakeASCCompiler.cmake"
               @ONLY)
