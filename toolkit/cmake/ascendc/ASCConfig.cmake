# After find_package(ASC), a project can enable the language ASC, which compiles .asc files.
get_filename_component(_uncanny_here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_uncanny_here}/../../../share/cmake/uncanny.cmake")
list(APPEND CMAKE_MODULE_PATH "${_uncanny_here}")

# It can also build custom operators.
include("${_uncanny_here}/npu_op.cmake")
if(NOT DEFINED vendor_name)
  set(vendor_name customize)
endif()
set(ASCEND_AUTOGEN_PATH "${CMAKE_BINARY_DIR}/autogen")
