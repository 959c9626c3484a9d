# Builds Ascend C kernels into libraries for projects that enable only C++:
#   ascendc_library(TARGET [STATIC|SHARED] FILE...)   with an aclrtlaunch_<kernel>.h for each kernel
#   ascendc_fatbin_library(TARGET FILE...)            a binary for aclrtBinaryLoadFromFile
#   ascendc_compile_definitions, ascendc_compile_options, ascendc_include_directories(TARGET PRIVATE ITEM...)
cmake_policy(VERSION 3.16...3.31)
get_filename_component(_uncanny_here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_uncanny_here}/../../../share/cmake/uncanny.cmake")
include(GNUInstallDirs)

if(NOT TARGET host_intf_pub)
  add_library(host_intf_pub INTERFACE IMPORTED GLOBAL)
  uncanny_provide_toolkit(host_intf_pub)
  # A program that loads its kernels from a binary has nothing else that names its chip.
  if(SOC_VERSION)
    set(_uncanny_chip_source "${CMAKE_BINARY_DIR}/CMakeFiles/uncanny_chip.cpp")
    configure_file("${_uncanny_here}/chip.cpp.in" "${_uncanny_chip_source}" @ONLY)
    target_sources(host_intf_pub INTERFACE "${_uncanny_chip_source}")
  endif()
endif()

# Sets `result` to an expression for the items of the target's property, each after the prefix.
function(_ascendc_flags result target property prefix)
  set(items "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},${property}>>")
  set(${result} "$<$<NOT:$<STREQUAL:$<JOIN:${items},>,>>:${prefix}$<JOIN:${items},;${prefix}>>" PARENT_SCOPE)
endfunction()

# _ascendc_compile(RESULT TARGET FLAGS FILE...) adds a rule for each file, and sets RESULT to the objects.
function(_ascendc_compile result target flags)
  if(NOT ARGN)
    message(FATAL_ERROR "The kernel library ${target} has no source files")
  endif()
  if(SOC_VERSION)
    uncanny_check_chip("${SOC_VERSION}")
    list(APPEND flags "--npu-soc=${SOC_VERSION}")
  endif()
  _ascendc_flags(definitions ${target} ASCENDC_DEFINITIONS -D)
  _ascendc_flags(includes ${target} INCLUDE_DIRECTORIES -I)
  _ascendc_flags(options ${target} ASCENDC_OPTIONS "")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels")
  set(objects "")
  foreach(file IN LISTS ARGN)
    get_filename_component(source "${file}" ABSOLUTE)
    get_filename_component(name "${file}" NAME)
    string(MAKE_C_IDENTIFIER "${name}" stem)
    string(MD5 digest "${source}")
    string(SUBSTRING ${digest} 0 8 digest)
    set(object "${folder}/${stem}.${digest}.o")
    if(name MATCHES "\\.(h|hpp)$" OR object IN_LIST objects)
      continue()
    endif()
    set(known_as "${object}")
    set(dependencies DEPFILE "${object}.d")
    if(CMAKE_VERSION VERSION_LESS 3.20 AND CMAKE_GENERATOR MATCHES Ninja)
      file(RELATIVE_PATH known_as "${CMAKE_BINARY_DIR}" "${object}")
    elseif(CMAKE_VERSION VERSION_LESS 3.20)
      set(dependencies IMPLICIT_DEPENDS CXX "${source}")
    endif()
    # A Debug build adds debug information, but kernels stay optimised unless an option says -O0.
    add_custom_command(OUTPUT "${object}"
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
      COMMAND "${UNCANNY_ROOT}/bin/bisheng" ${flags} "$<$<OR:$<CONFIG:Debug>,$<CONFIG:RelWithDebInfo>>:-g>"
              "${definitions}" "${includes}" "${options}"
              -MD -MF "${object}.d" -MQ "${known_as}" -c -x asc "${source}" -o "${object}"
      DEPENDS "${source}" "${UNCANNY_ROOT}/libexec/uncanny/pass.so" ${dependencies}
      COMMENT "Building Ascend C object ${name}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects "${object}")
  endforeach()
  set(${result} "${objects}" PARENT_SCOPE)
endfunction()

function(ascendc_library target)
  cmake_parse_arguments(PARSE_ARGV 1 library "STATIC;SHARED" "" "")
  set(kind STATIC)
  if(library_SHARED)
    set(kind SHARED)
  endif()
  set(headers "${CMAKE_BINARY_DIR}/include/${target}")
  file(MAKE_DIRECTORY "${headers}")
  _ascendc_compile(objects ${target} "--workspace-parameter;--launcher-headers=${headers}" ${library_UNPARSED_ARGUMENTS})
  add_library(${target} ${kind} ${objects})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  foreach(property ARCHIVE_OUTPUT_DIRECTORY LIBRARY_OUTPUT_DIRECTORY)
    if(NOT CMAKE_${property})
      set_target_properties(${target} PROPERTIES ${property} "${CMAKE_BINARY_DIR}/lib")
    endif()
  endforeach()
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${headers}>")
  # Set directly, so that the project may use either form of target_link_libraries.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES host_intf_pub)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES host_intf_pub)

  if(CMAKE_GENERATOR MATCHES Ninja)
    add_custom_command(OUTPUT "${headers}/launchers.stamp"
      COMMAND "${CMAKE_COMMAND}" "-Dfolder=${headers}" -P "${UNCANNY_ROOT}/share/cmake/ASC/stamp_launchers.cmake"
      DEPENDS ${objects} COMMENT "Checking the launchers of ${target}" VERBATIM)
    target_sources(${target} PRIVATE "${headers}/launchers.stamp")
  endif()

  install(TARGETS ${target} DESTINATION "${CMAKE_INSTALL_LIBDIR}")
  install(DIRECTORY "${headers}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}" FILES_MATCHING PATTERN "*.h")
endfunction()

function(ascendc_fatbin_library target)
  set(folder "${CMAKE_BINARY_DIR}/fatbin/${target}")
  _ascendc_compile(objects ${target} --workspace-parameter ${ARGN})
  add_custom_command(OUTPUT "${folder}/${target}.o"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${UNCANNY_ROOT}/bin/bisheng" --cce-aicore-only ${objects} -o "${folder}/${target}.o"
    DEPENDS ${objects} COMMENT "Linking kernel binary ${target}.o" VERBATIM)
  add_custom_target(${target} ALL DEPENDS "${folder}/${target}.o")
  install(FILES "${folder}/${target}.o" DESTINATION "fatbin/${target}")
endfunction()

function(_ascendc_append target property)
  list(REMOVE_ITEM ARGN PRIVATE PUBLIC INTERFACE)
  set_property(TARGET ${target} APPEND PROPERTY ${property} ${ARGN})
endfunction()

function(ascendc_compile_definitions target)
  string(REGEX REPLACE "(^|;|>:)-D" "\\1" definitions "${ARGN}")
  _ascendc_append(${target} ASCENDC_DEFINITIONS ${definitions})
endfunction()

function(ascendc_compile_options target)
  set(options "")
  foreach(option IN LISTS ARGN)
    if(option MATCHES "^SHELL:(.*)")
      separate_arguments(option UNIX_COMMAND "${CMAKE_MATCH_1}")
    endif()
    list(APPEND options ${option})
  endforeach()
  _ascendc_append(${target} ASCENDC_OPTIONS ${options})
endfunction()

function(ascendc_include_directories target)
  get_target_property(type ${target} TYPE)
  set(scope PRIVATE)
  foreach(folder IN LISTS ARGN)
    if(folder MATCHES "^(PRIVATE|PUBLIC|INTERFACE)$")
      set(scope ${folder})
      continue()
    elseif(NOT folder MATCHES "^\\$<|>$")
      get_filename_component(folder "${folder}" ABSOLUTE)
    endif()
    _ascendc_append(${target} INCLUDE_DIRECTORIES "${folder}")
    if(NOT scope STREQUAL "PRIVATE" AND NOT type STREQUAL "UTILITY")
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${folder}")
    endif()
  endforeach()
endfunction()
