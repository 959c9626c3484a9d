find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)

add_executable(atc main.cpp ${PROJECT_SOURCE_DIR}/src/base/chip.cpp)
target_include_directories(atc PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(atc PRIVATE -O0)
target_link_libraries(atc PRIVATE uncanny CLI11::CLI11 fmt::fmt)
uncanny_install(atc bin)
