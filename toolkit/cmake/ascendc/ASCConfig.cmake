# After find_package(ASC), a project can enable the language ASC, which compiles .asc files.
get_filename_component(_uncanny_here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_uncanny_here}/../../../share/cmake/uncanny.cmake")
list(APPEND CMAKE_MODULE_PATH "${_uncanny_here}")
