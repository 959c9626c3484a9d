# How CMake compiles and links the language ASC.
include(CMakeCommonLanguageInclude)

# Every configuration is optimised, since the compiler's default is -O2.
set(CMAKE_ASC_FLAGS_DEBUG_INIT -g)
set(CMAKE_ASC_FLAGS_RELEASE_INIT -DNDEBUG)
set(CMAKE_ASC_FLAGS_MINSIZEREL_INIT "-Os -DNDEBUG")
set(CMAKE_ASC_FLAGS_RELWITHDEBINFO_INIT "-g -DNDEBUG")
cmake_initialize_per_config_variable(CMAKE_ASC_FLAGS "Flags used by the Ascend C compiler")

set(_uncanny_chip_flags "")
if(SOC_VERSION)
  uncanny_check_chip("${SOC_VERSION}")
  set(_uncanny_chip_flags "--npu-soc=${SOC_VERSION}")
endif()
if(CMAKE_ASC_ARCHITECTURES)
  string(APPEND _uncanny_chip_flags " --npu-arch=${CMAKE_ASC_ARCHITECTURES}")
endif()

set(CMAKE_INCLUDE_FLAG_ASC -I)
set(CMAKE_INCLUDE_SYSTEM_FLAG_ASC "-isystem ")
set(CMAKE_ASC_COMPILE_OPTIONS_VISIBILITY -fvisibility=)
set(CMAKE_ASC_LINKER_WRAPPER_FLAG -Xlinker " ")
set(CMAKE_SHARED_LIBRARY_CREATE_ASC_FLAGS -shared)
set(CMAKE_SHARED_LIBRARY_SONAME_ASC_FLAG -Wl,-soname,)
foreach(_uncanny_kind EXECUTABLE SHARED_LIBRARY)
  set(CMAKE_${_uncanny_kind}_RUNTIME_ASC_FLAG -Wl,-rpath,)
  set(CMAKE_${_uncanny_kind}_RUNTIME_ASC_FLAG_SEP :)
  set(CMAKE_${_uncanny_kind}_RPATH_LINK_ASC_FLAG -Wl,-rpath-link,)
endforeach()

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(CMAKE_DEPFILE_FLAGS_ASC "-MD -MT <OBJECT> -MF <DEPFILE>")
else()
  set(CMAKE_DEPFILE_FLAGS_ASC "-MD -MT <DEP_TARGET> -MF <DEP_FILE>")
  set(CMAKE_ASC_DEPFILE_FORMAT gcc)
  set(CMAKE_ASC_DEPENDS_USE_COMPILER TRUE)
endif()

# The project may enable no other language, and then CMake has not looked for `ar`.
set(CMAKE_ASC_COMPILE_OBJECT
    "<CMAKE_ASC_COMPILER> ${_uncanny_chip_flags} <DEFINES> <INCLUDES> <FLAGS> -o <OBJECT> -c -x asc <SOURCE>")
set(CMAKE_ASC_CREATE_STATIC_LIBRARY "<CMAKE_ASC_COMPILER> --cce-build-static-lib <OBJECTS> -o <TARGET>")
set(CMAKE_ASC_CREATE_SHARED_LIBRARY
    "<CMAKE_ASC_COMPILER> -shared <LINK_FLAGS> <SONAME_FLAG><TARGET_SONAME> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
set(CMAKE_ASC_CREATE_SHARED_MODULE "${CMAKE_ASC_CREATE_SHARED_LIBRARY}")
set(CMAKE_ASC_LINK_EXECUTABLE "<CMAKE_ASC_COMPILER> <FLAGS> <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
set(CMAKE_ASC_INFORMATION_LOADED 1)
