# Runs the kernels of src/backends/cuda/portable on the host, under the conformance suite. It needs CUDA's headers.
if(NOT UNCANNY_CUDA)
  return()
endif()
find_package(Boost REQUIRED CONFIG COMPONENTS context)
find_package(CUDAToolkit REQUIRED)
find_package(fmt REQUIRED)

set(src ${PROJECT_SOURCE_DIR}/src)
set(kernels ${PROJECT_BINARY_DIR}/src/backends/cuda/portable.cu)
# The trap stands for a GPU's fault on an access that is not aligned.
set(options -O1 -include ${CMAKE_CURRENT_SOURCE_DIR}/cuda_on_host.cuh -Wno-unknown-pragmas -Wno-pass-failed
            -fno-strict-aliasing -fsanitize=alignment -fsanitize-trap=alignment)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "${options}")

add_library(uncanny_cuda_on_host MODULE ${kernels} backend.cpp threads.cpp ${src}/primitives/tensor.cpp)
target_include_directories(uncanny_cuda_on_host PRIVATE ${src})
target_include_directories(uncanny_cuda_on_host SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(uncanny_cuda_on_host PRIVATE uncanny fmt::fmt Boost::context)
target_link_options(uncanny_cuda_on_host PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic)
set_target_properties(uncanny_cuda_on_host PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/src)
add_dependencies(uncanny_cuda_on_host opapi uncanny_cpu)
add_dependencies(tests uncanny_cuda_on_host)

# It is not installed, so the build's own libraries stand for the toolkit.
file(CREATE_LINK ${PROJECT_BINARY_DIR}/src ${CMAKE_CURRENT_BINARY_DIR}/lib64 SYMBOLIC)

# The files of the suite that reach those kernels.
set(files attention_gradient batch_norm box_types cached_attention cached_heads caches causal_conv1d class_losses delta_rule
          detection embedding found_shapes fused_quantize gradients_of_rows image_gradients linalg masked_softmax mhc moe_gate
          moe_rows next_token optimizers patterns quant_matmul quantize random sampling search sequences shape silent_check
          sparse_inference sparse_training statistics subscript)
list(TRANSFORM files REPLACE ".+" "${PROJECT_SOURCE_DIR}/tests/ops/test_\\0.py")
add_test(NAME conformance_cuda_on_host
         COMMAND ${CMAKE_PREFIX_PATH}-bench/bin/python -m pytest -q -p no:cacheprovider -k "not svd_that_threads_share"
                 ${files} ${CMAKE_CURRENT_SOURCE_DIR}/test_coverage.py)
set_tests_properties(conformance_cuda_on_host PROPERTIES TIMEOUT 600
                     ENVIRONMENT "UNCANNY_TOOLKIT=${CMAKE_CURRENT_BINARY_DIR};UNCANNY_BACKEND=cuda_on_host")
