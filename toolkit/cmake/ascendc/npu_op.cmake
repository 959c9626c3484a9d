# The functions that build an operator project. They record what they are told as lines of a manifest, which a step of
# the build reads, so calls may come in any order.
include_guard(GLOBAL)

# Runs one of the commands of python/uncanny/__main__.py.
set(UNCANNY_BUILD_STEP "${UNCANNY_ROOT}/libexec/uncanny/environment/bin/python3" -I -S -X utf8
    "${UNCANNY_ROOT}/python/site-packages/uncanny/__main__.py" CACHE INTERNAL "")

function(_npu_op_anchor target)
  if(NOT TARGET ${target}_manifest)
    add_library(${target}_manifest INTERFACE IMPORTED GLOBAL)
  endif()
endfunction()

# _npu_op_record(TARGET TEXT) adds a line, whose words are separated by tabs.
function(_npu_op_record target line)
  _npu_op_anchor(${target})
  set_property(TARGET ${target}_manifest APPEND_STRING PROPERTY INTERFACE_UNCANNY_LINES "${line}\n")
endfunction()

function(_npu_op_step target command)
  set(manifest "${CMAKE_CURRENT_BINARY_DIR}/${target}.manifest")
  file(GENERATE OUTPUT "${manifest}"
       CONTENT "$<GENEX_EVAL:$<TARGET_PROPERTY:${target}_manifest,INTERFACE_UNCANNY_LINES>>")
  add_custom_target(${target} ALL COMMAND ${UNCANNY_BUILD_STEP} ${command} "${manifest}" COMMENT "Making ${target}"
                    VERBATIM)
endfunction()

function(_npu_op_gather group target)
  if(NOT TARGET ${group})
    add_custom_target(${group})
  endif()
  add_dependencies(${group} ${target})
endfunction()

function(_npu_op_refuse_unparsed function words)
  if(words)
    message(FATAL_ERROR "${function} does not take ${words}")
  endif()
endfunction()

function(npu_op_package name)
  cmake_parse_arguments(given "CONFIG" "TYPE;ENABLE_SOURCE_PACKAGE;ENABLE_BINARY_PACKAGE;INSTALL_PATH" "" ${ARGN})
  _npu_op_refuse_unparsed(npu_op_package "${given_UNPARSED_ARGUMENTS}")
  if(NOT "${given_TYPE}" MATCHES "^(|RUN|SHARED)$")
    message(FATAL_ERROR "npu_op_package: the TYPE ${given_TYPE} is not implemented; use RUN or SHARED")
  endif()
  get_filename_component(folder "${given_INSTALL_PATH}/." ABSOLUTE BASE_DIR "${CMAKE_BINARY_DIR}")
  if(NOT given_INSTALL_PATH)
    set(folder "${CMAKE_BINARY_DIR}")
  endif()
  _npu_op_record(${name}_package "vendor\t${name}\ntype\t${given_TYPE}\nfolder\t${folder}")
  _npu_op_step(${name}_package op_package)
  _npu_op_gather(package ${name}_package)
  install(CODE "")  # for the target, which scripts name
endfunction()

function(npu_op_package_add name)
  cmake_parse_arguments(given "" "TYPE;PACKAGE_PATH" "LIBRARY;FILES" ${ARGN})
  _npu_op_refuse_unparsed(npu_op_package_add "${given_UNPARSED_ARGUMENTS}")
  foreach(library ${given_LIBRARY})
    get_target_property(lines ${library} UNCANNY_PACKAGED)
    if(NOT lines)
      message(FATAL_ERROR "npu_op_package_add: ${library} was not made by an npu_op_ function")
    endif()
    _npu_op_record(${name}_package "${lines}")
    add_dependencies(${name}_package ${library})
  endforeach()
  foreach(file ${given_FILES})
    get_filename_component(file "${file}" ABSOLUTE)
    _npu_op_record(${name}_package "file\t${given_PACKAGE_PATH}\t${file}")
  endforeach()
endfunction()

# The generated files must exist when this returns, since callers list them. So it compiles the sources at once, and
# has CMake run again when one of them changes.
function(npu_op_code_gen)
  cmake_parse_arguments(given "" "PACKAGE;OUT_DIR;JOIN_OP_DEF" "SRC;COMPILE_OPTIONS;OPTIONS" ${ARGN})
  _npu_op_refuse_unparsed(npu_op_code_gen "${given_UNPARSED_ARGUMENTS}")
  get_filename_component(folder "${given_OUT_DIR}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  string(REPLACE ";" "\t" sources "${given_SRC}")
  string(REPLACE ";" "\t" options "${given_COMPILE_OPTIONS};-I${CMAKE_CURRENT_SOURCE_DIR}/../op_kernel")
  file(WRITE "${folder}/definitions.manifest"
       "compiler\t${CMAKE_CXX_COMPILER}\nfolder\t${folder}\nsources\t${sources}\noptions\t${options}\n")
  execute_process(COMMAND ${UNCANNY_BUILD_STEP} op_definitions "${folder}/definitions.manifest"
                  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "npu_op_code_gen cannot read the operators' definitions")
  endif()
  file(READ "${folder}/definitions.inputs" inputs)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs}
               "${UNCANNY_ROOT}/libexec/uncanny/installed")
  if(given_PACKAGE)
    _npu_op_record(${given_PACKAGE}_package "tree\top_api/include\t${folder}\taclnn_*.h")
  endif()
endfunction()

function(npu_op_library target kind)
  set(system lib/linux/${CMAKE_SYSTEM_PROCESSOR})
  # The library's name, its folder, and what its sources may test for.
  set(ACLNN cust_opapi op_api/lib ACLNN_WITH_BINARY)
  set(TILING cust_opmaster_rt2.0 op_impl/ai_core/tbe/op_tiling/${system} OP_TILING_LIB)
  set(GRAPH cust_opsproto_rt2.0 op_proto/${system} OP_PROTO_LIB)
  set(TF_PLUGIN cust_tf_parsers framework/tensorflow google=ascend_private)
  set(ONNX_PLUGIN cust_onnx_parsers framework/onnx google=ascend_private)
  if(NOT kind MATCHES "^(ACLNN|TILING|GRAPH|TF_PLUGIN|ONNX_PLUGIN)$")
    message(FATAL_ERROR "npu_op_library: ${kind} is not ACLNN, TILING, GRAPH, TF_PLUGIN or ONNX_PLUGIN")
  endif()
  list(POP_FRONT ${kind} name folder definition)
  add_library(${target} SHARED ${ARGN})
  target_compile_definitions(${target} PRIVATE ${definition})
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}/../op_kernel")
  target_include_directories(${target} SYSTEM PRIVATE "${UNCANNY_ROOT}/include" "${UNCANNY_ROOT}/include/op_common"
                             "${UNCANNY_ROOT}/include/op_common/op_host")
  # With no rpath, the package runs on whichever toolkit is on the LD_LIBRARY_PATH.
  target_link_libraries(${target} PRIVATE "${UNCANNY_ROOT}/lib64/libuncanny.so"
                        -Wl,--push-state,--as-needed "${UNCANNY_ROOT}/lib64/libopapi.so" -Wl,--pop-state)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SKIP_BUILD_RPATH ON CXX_VISIBILITY_PRESET hidden
                        VISIBILITY_INLINES_HIDDEN ON UNCANNY_PACKAGED "file\t${folder}\t$<TARGET_FILE:${target}>")
  target_compile_features(${target} PRIVATE cxx_std_17)
endfunction()

function(npu_op_kernel_library target)
  cmake_parse_arguments(given "" "SRC_BASE;TILING_LIBRARY" "" ${ARGN})
  _npu_op_refuse_unparsed(npu_op_kernel_library "${given_UNPARSED_ARGUMENTS}")
  get_filename_component(base "${given_SRC_BASE}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.files")
  string(REPLACE ";" "\t" chips "${ASCEND_COMPUTE_UNIT}")
  _npu_op_record(${target} "base\t${base}\nfolder\t${folder}\nchips\t${chips}")
  _npu_op_record(${target} "host\t$<TARGET_FILE:${given_TILING_LIBRARY}>")
  _npu_op_step(${target} op_kernels)
  add_dependencies(${target} ${given_TILING_LIBRARY})
  set_target_properties(${target} PROPERTIES UNCANNY_PACKAGED "tree\t.\t${folder}/package\t**/*")
  _npu_op_gather(binary ${target})
endfunction()

function(npu_op_kernel_sources target)
  cmake_parse_arguments(given "" "OP_TYPE;KERNEL_DIR;KERNEL_FILE" "COMPUTE_UNIT" ${ARGN})
  _npu_op_refuse_unparsed(npu_op_kernel_sources "${given_UNPARSED_ARGUMENTS}")
  string(REPLACE ";" "," chips "${given_COMPUTE_UNIT}")
  _npu_op_record(${target} "source\t${given_OP_TYPE}\t${chips}\t${given_KERNEL_DIR}\t${given_KERNEL_FILE}")
endfunction()

function(npu_op_kernel_options target operator)
  cmake_parse_arguments(given "" "" "COMPUTE_UNIT;OPTIONS" ${ARGN})
  _npu_op_refuse_unparsed(npu_op_kernel_options "${given_UNPARSED_ARGUMENTS}")
  string(REPLACE ";" "," chips "${given_COMPUTE_UNIT}")
  string(REPLACE ";" "\t" options "${given_OPTIONS}")
  _npu_op_record(${target} "options\t${operator}\t${chips}\t${options}")
endfunction()

# What users add to a project that an older msopgen made.
function(add_ops_compile_options operator)
  npu_op_kernel_options(ascendc_kernels ${operator} ${ARGN})
endfunction()

# A card can run tiling on its own CPU. Here the tiling library does that work too, so these build nothing.
function(npu_op_device_tiling_library target)
  add_custom_target(${target})
  set_target_properties(${target} PROPERTIES UNCANNY_PACKAGED "\n")
endfunction()

function(ascendc_device_library)
  cmake_parse_arguments(given "" "TARGET;OPTION" "SRC" ${ARGN})
  npu_op_device_tiling_library(${given_TARGET})
endfunction()
