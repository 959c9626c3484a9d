# uncanny_install(TARGET FOLDER [SEARCHED...]) installs a program or library together with the libraries it needs from
# the build environment, so that the toolkit runs anywhere and does not depend on that environment. It looks for others
# in the searched folders.
include_guard(GLOBAL)
find_program(PATCHELF patchelf REQUIRED)

function(uncanny_install target folder)
  uncanny_bundle($<TARGET_FILE:${target}> ${folder}/$<TARGET_FILE_NAME:${target}> ${ARGN})
endfunction()

# The same for a file of the environment's lib folder that a bundled library opens by its path.
function(uncanny_install_plugin path)
  cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH bin)
  uncanny_bundle(${bin}/../lib/${path} lib64/uncanny/${path})
endfunction()

function(uncanny_bundle source destination)
  cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH bin)
  install(CODE "
    set(PATCHELF [[${PATCHELF}]])
    set(ENVIRONMENT_LIB [[${bin}/../lib]])
    set(SEARCHED [[${ARGN}]])
    include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/BundleAtInstall.cmake]])
    bundle([[${source}]] [[${destination}]])")
endfunction()
