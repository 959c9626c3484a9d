# uncanny_install(TARGET FOLDER [SEARCHED...]) installs a program or library together with the libraries it needs from
# the build environment, so that the toolkit runs anywhere and does not depend on that environment. It looks for others
# in the searched folders.
include_guard(GLOBAL)
find_program(PATCHELF patchelf REQUIRED)

function(uncanny_install target folder)
  cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH bin)
  install(CODE "
    set(PATCHELF [[${PATCHELF}]])
    set(ENVIRONMENT_LIB [[${bin}/../lib]])
    set(SEARCHED [[${ARGN}]])
    include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/BundleAtInstall.cmake]])
    bundle([[$<TARGET_FILE:${target}>]] [[${folder}/$<TARGET_FILE_NAME:${target}>]])")
endfunction()
