# `./x test` makes this environment, which has PyTorch.
set(python ${CMAKE_PREFIX_PATH}-bench/bin/python)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(targets AVX2 SSE2)
endif()
foreach(target "" ${targets})
  add_test(NAME conformance${target} COMMAND ${python} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(conformance${target} PROPERTIES TIMEOUT 900
                       ENVIRONMENT "UNCANNY_TOOLKIT=${CMAKE_INSTALL_PREFIX};UNCANNY_SIMD=${target}")
endforeach()
