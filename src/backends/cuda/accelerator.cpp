#include "backends/cuda/status.h"

namespace uncanny::cuda {

const cudaDeviceProp& gpu() {
  static const cudaDeviceProp properties = [] {
    cudaDeviceProp read{};
    check(cudaGetDeviceProperties(&read, 0), "find a GPU");
    return read;
  }();
  return properties;
}

}  // namespace uncanny::cuda
