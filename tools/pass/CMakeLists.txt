# Loaded into clang, which provides LLVM's symbols.
file(GLOB host_sources CONFIGURE_DEPENDS *.cpp)
file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.cpp)
add_library(uncanny_pass MODULE ${host_sources} ${gpu_sources})
target_include_directories(uncanny_pass PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(uncanny_pass PRIVATE -O1)
# Parsing LLVM's headers is most of the cost of each file.
set_source_files_properties(${host_sources} PROPERTIES UNITY_GROUP host)
set_source_files_properties(${gpu_sources} PROPERTIES UNITY_GROUP gpu)
set_target_properties(uncanny_pass PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP PREFIX "" OUTPUT_NAME pass)
install(TARGETS uncanny_pass LIBRARY DESTINATION libexec/uncanny)

add_library(uncanny_builtins OBJECT builtins/conversions.cpp)
target_compile_options(uncanny_builtins PRIVATE -emit-llvm -g0 -fno-exceptions)
install(FILES $<TARGET_OBJECTS:uncanny_builtins> DESTINATION libexec/uncanny RENAME builtins.bc)
