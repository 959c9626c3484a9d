# Loaded into clang, which provides LLVM's symbols.
add_library(uncanny_pass MODULE
  address_spaces.cpp builtins.cpp chains.cpp device_code.cpp fused_loop.cpp fusion.cpp kernels.cpp
  launchers.cpp parameters.cpp plugin.cpp variables.cpp wrappers.cpp)
target_include_directories(uncanny_pass PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(uncanny_pass PRIVATE -O1)
# Parsing LLVM's headers is most of the cost of each file.
set_target_properties(uncanny_pass PROPERTIES UNITY_BUILD ON PREFIX "" OUTPUT_NAME pass)
install(TARGETS uncanny_pass LIBRARY DESTINATION libexec/uncanny)

add_library(uncanny_builtins OBJECT builtins/conversions.cpp)
target_compile_options(uncanny_builtins PRIVATE -emit-llvm -g0 -fno-exceptions)
install(FILES $<TARGET_OBJECTS:uncanny_builtins> DESTINATION libexec/uncanny RENAME builtins.bc)
