cmake_minimum_required(VERSION 3.19)
project(opp CXX)

find_package(ASC REQUIRED HINTS "$ENV{ASCEND_HOME_PATH}/compiler/tikcpp/ascendc_kernel_cmake")

set(package_name ${vendor_name})
npu_op_package(${package_name} TYPE @type@ CONFIG INSTALL_PATH "${CMAKE_BINARY_DIR}")
add_subdirectory(op_host)
add_subdirectory(op_kernel)
