# The CPU-debug route: linking tikicpulib::<chip> lets the project's own C++ compiler build kernels.
get_filename_component(_uncanny_here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_uncanny_here}/../../../../share/cmake/uncanny.cmake")
include(GNUInstallDirs)

if(SOC_VERSION)
  uncanny_check_chip("${SOC_VERSION}")
endif()

function(_uncanny_add_cpu_debug_target chip)
  set(target tikicpulib::${chip})
  if(TARGET ${target})
    return()
  endif()
  add_library(${target} INTERFACE IMPORTED)
  uncanny_provide_toolkit(${target})
  target_compile_features(${target} INTERFACE cxx_std_17)
  set(architecture __CCE_AICORE__=220 __NPU_ARCH__=2201)
  if(chip MATCHES 310P)
    set(architecture __CCE_AICORE__=200 __NPU_ARCH__=2002 __DAV_M200__)
  endif()
  target_compile_definitions(${target} INTERFACE
    ASCENDC_CPU_DEBUG=1 __CCE_KT_TEST__=1 ${architecture} "UNCANNY_SOC_VERSION=\"${chip}\"")
  target_compile_options(${target} INTERFACE
    -fno-strict-aliasing -ffp-contract=off -fsigned-char -fno-optimize-sibling-calls)
endfunction()

foreach(_uncanny_chip IN LISTS UNCANNY_CHIPS)
  string(REPLACE "Ascend" "ascend" _uncanny_older_name ${_uncanny_chip})
  _uncanny_add_cpu_debug_target(${_uncanny_chip})
  _uncanny_add_cpu_debug_target(${_uncanny_older_name})
endforeach()
