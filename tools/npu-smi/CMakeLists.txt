find_package(fmt REQUIRED)

add_executable(npu-smi main.cpp ${PROJECT_SOURCE_DIR}/src/base/chip.cpp)
target_compile_definitions(npu-smi PRIVATE UNCANNY_VERSION="${PROJECT_VERSION}")
target_include_directories(npu-smi PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(npu-smi PRIVATE fmt::fmt)
uncanny_install(npu-smi bin)
