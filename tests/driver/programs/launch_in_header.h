#pragma once

#include "device.h"

template <typename T>
__global__ __aicore__ void header_kernel(__gm__ int64_t* out, T value) {
  *out = value;
}

// clang-format off
template <typename T>
void launch_in_header(const Device& device, T value) { header_kernel<T><<<1, nullptr, device.stream>>>(device.out, value); }
// clang-format on
