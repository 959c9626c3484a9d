# nvcc compiles the .cu files, with the system's g++. Files that only call libraries are plain C++.
find_package(CUDAToolkit 13 REQUIRED)
find_library(CUDNN_LIBRARY cudnn HINTS ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
cmake_path(GET CUDA_cublasLt_LIBRARY PARENT_PATH cublas_folder)
cmake_path(GET CUDNN_LIBRARY PARENT_PATH cudnn_folder)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)

# The kernels of portable/ are small, so they share a translation unit. Their arithmetic is not fused, which keeps it
# the same as where tests/cuda runs them.
file(GLOB portable CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src portable/*.cu)
list(TRANSFORM portable REPLACE ".+" "#include \"\\0\"\n")
string(JOIN "" includes ${portable})
file(CONFIGURE OUTPUT portable.cu CONTENT "${includes}")
set(together ${CMAKE_CURRENT_BINARY_DIR}/portable.cu)
set_source_files_properties(${together} PROPERTIES COMPILE_OPTIONS -fmad=false)
list(FILTER sources EXCLUDE REGEX "/portable/[^/]*$")

uncanny_backend(cuda SOURCES ${sources} ${together}
                USES CUDA::cudart_static CUDA::cuda_driver CUDA::cublasLt ${CUDNN_LIBRARY}
                SEARCHES ${cublas_folder} ${cudnn_folder})
set_target_properties(uncanny_cuda PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden CUDA_RUNTIME_LIBRARY None)
target_compile_options(uncanny_cuda PRIVATE
                       "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--extended-lambda;-Werror=all-warnings>")
# Hopper's fastest matrix instructions need a target of their own, which the driver then prefers.
if(90 IN_LIST CMAKE_CUDA_ARCHITECTURES)
  set_source_files_properties(matmul/tiles.cu matmul/quantized_tiles.cu
                              PROPERTIES COMPILE_OPTIONS -gencode=arch=compute_90a,code=sm_90a)
endif()

# nvcc would add the system's C++ library to the link, in place of the one that the toolkit bundles.
set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")
set(CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES "")
