find_program(UNCANNY_PYTHON python3 PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES bin NO_DEFAULT_PATH REQUIRED)

# These use the installed toolkit, as a user would.
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite ${suites})
  cmake_path(GET suite STEM name)
  string(REPLACE test_ driver_ name ${name})
  add_test(NAME ${name} COMMAND ${UNCANNY_PYTHON} -m pytest -q -p no:cacheprovider ${suite})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "UNCANNY_TOOLKIT=${CMAKE_INSTALL_PREFIX}" TIMEOUT 600)
endforeach()
