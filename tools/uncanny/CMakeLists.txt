find_package(fmt REQUIRED)
find_library(LLVM_SUPPORT libLLVMSupport.a REQUIRED)
find_library(LLVM_DEMANGLE libLLVMDemangle.a REQUIRED)

add_executable(uncanny_program
  cc/arrays.cpp cc/cc.cpp cc/compile.cpp cc/dependencies.cpp cc/diagnostics.cpp cc/launches.cpp cc/link.cpp
  cc/options.cpp cc/sources.cpp cc/tokens.cpp
  check/check.cpp check/log.cpp check/sarif.cpp check/suppressions.cpp check/text.cpp
  files.cpp main.cpp msprof.cpp process.cpp profile.cpp python.cpp run.cpp toolkit.cpp
  ${PROJECT_SOURCE_DIR}/src/base/chip.cpp)
target_include_directories(uncanny_program PRIVATE . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(uncanny_program PRIVATE UNCANNY_VERSION="${PROJECT_VERSION}")
target_compile_options(uncanny_program PRIVATE -O1)
# LLVM's static libraries, since loading the shared one would add to the time of every compilation.
target_link_libraries(uncanny_program PRIVATE fmt::fmt ${LLVM_SUPPORT} ${LLVM_DEMANGLE} ${CMAKE_DL_LIBS} pthread)
set_target_properties(uncanny_program PROPERTIES OUTPUT_NAME uncanny UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
install(TARGETS uncanny_program RUNTIME DESTINATION bin)
