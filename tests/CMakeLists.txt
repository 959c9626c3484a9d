find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_custom_target(tests)

# uncanny_test(NAME SOURCES...) builds a GoogleTest program against the public interface.
function(uncanny_test name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE opapi GTest::gmock_main rapidcheck)
  target_compile_options(${name} PRIVATE -O1)
  add_dependencies(tests ${name})
  add_dependencies(${name} uncanny_cpu)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 120)
endfunction()

# The same, with the model of tests/ascendc, and run once for each SIMD target.
function(uncanny_kernel_test name)
  uncanny_test(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE kernel_model)
  target_precompile_headers(${name} PRIVATE <gtest/gtest.h>)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    set(baseline NEON_WITHOUT_AES)
    set(optional_targets)
  else()
    set(baseline SSE2)
    set(optional_targets AVX2 AVX3)
  endif()
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT UNCANNY_SIMD=${baseline})
  foreach(target ${optional_targets})
    add_test(NAME ${name}_${target} COMMAND ${name})
    set_tests_properties(${name}_${target} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1;UNCANNY_SIMD=${target}"
                         SKIP_RETURN_CODE 77 TIMEOUT 300)
  endforeach()
endfunction()

# The same, compiled for the 310P and run as one.
function(uncanny_310p_test name)
  uncanny_kernel_test(${name} ${ARGN})
  target_compile_definitions(${name} PRIVATE __CCE_AICORE__=200 __NPU_ARCH__=2002 __DAV_M200__
                                             UNCANNY_SOC_VERSION="Ascend310P3")
endfunction()

# Makes a test of each test_*.py of this folder. They use the installed toolkit, as a user would.
function(uncanny_toolkit_tests prefix)
  find_program(UNCANNY_PYTHON python3 PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES bin NO_DEFAULT_PATH REQUIRED)
  file(GLOB suites CONFIGURE_DEPENDS test_*.py)
  foreach(suite ${suites})
    cmake_path(GET suite STEM name)
    string(REPLACE test_ ${prefix}_ name ${name})
    add_test(NAME ${name} COMMAND ${UNCANNY_PYTHON} -m pytest -q -p no:cacheprovider ${suite})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "UNCANNY_TOOLKIT=${CMAKE_INSTALL_PREFIX}" TIMEOUT 600)
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
