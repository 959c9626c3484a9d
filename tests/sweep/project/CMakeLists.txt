cmake_minimum_required(VERSION 3.16)
project(swept CXX)
find_package(ASC REQUIRED)

npu_op_package(swept TYPE RUN)
npu_op_library(tiling TILING op_host/operators.cpp)
npu_op_kernel_library(kernels SRC_BASE op_kernel TILING_LIBRARY tiling)
npu_op_package_add(swept LIBRARY tiling kernels)
