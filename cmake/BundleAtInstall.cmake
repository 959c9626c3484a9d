# The install-time half of Bundle.cmake.
#
# Bundled libraries go to lib64/uncanny under names of their own. Under its usual name, the newer libstdc++ would lose
# to the system's in any program that loads that one first. libgcc_s is the exception: a process must have one unwinder,
# so it stays the system's. FFmpeg would bring 150 MB, so it stays the environment's.
cmake_policy(VERSION 3.28)

# Installs SOURCE as DESTINATION, which is relative to the prefix. Further arguments go to patchelf.
function(bundle source destination)
  set(root "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
  file(TIMESTAMP "${source}" source_time "%s.%f")
  file(TIMESTAMP "${root}/${destination}" installed_time "%s.%f")
  if(source_time STREQUAL installed_time)
    return()
  endif()

  set(edits ${ARGN})
  execute_process(COMMAND "${PATCHELF}" --print-needed "${source}" OUTPUT_VARIABLE needed COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" needed "${needed}")
  foreach(library IN LISTS needed)
    if(EXISTS "${ENVIRONMENT_LIB}/${library}" AND NOT library MATCHES "^(libgcc_s|libavcodec|libavutil)")
      string(REPLACE ".so" "-uncanny.so" private "${library}")
      bundle("${ENVIRONMENT_LIB}/${library}" "lib64/uncanny/${private}" --set-soname "${private}")
      list(APPEND edits --replace-needed "${library}" "${private}")
    endif()
  endforeach()

  cmake_path(GET destination PARENT_PATH folder)
  set(lib64 lib64)
  cmake_path(RELATIVE_PATH lib64 BASE_DIRECTORY "${folder}")

  # Renamed into place, so that running programs keep the old file.
  set(draft "${root}/${destination}.new")
  file(MAKE_DIRECTORY "${root}/${folder}")
  file(COPY_FILE "${source}" "${draft}")
  file(CHMOD "${draft}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  execute_process(COMMAND "${PATCHELF}" ${edits} "${draft}" COMMAND_ERROR_IS_FATAL ANY)
  if(destination MATCHES "/libcpptrace")
    # Reports are made while a process exits, so the caches behind them must never be destroyed.
    execute_process(COMMAND "${PATCHELF}" --clear-symbol-version __cxa_atexit "${draft}" COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND echo __cxa_atexit uncanny_never_at_exit
                    COMMAND "${PATCHELF}" --rename-dynamic-symbols /dev/stdin "${draft}" COMMAND_ERROR_IS_FATAL ANY)
  endif()
  string(JOIN ":" search_path "$ORIGIN/${lib64}/uncanny" "$ORIGIN/${lib64}" ${SEARCHED})
  execute_process(COMMAND "${PATCHELF}" --set-rpath "${search_path}" "${draft}" COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${ENVIRONMENT_LIB}/../bin/python3" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/drop_unique_symbols.py"
                          "${draft}" COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND touch -r "${source}" "${draft}" COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME "${draft}" "${root}/${destination}")
endfunction()
