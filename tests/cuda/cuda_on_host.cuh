// What nvcc gives the kernels of src/backends/cuda/portable, so that a plain C++ compiler can take them.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math.h>

#include <cuda/cmath>
#include <cuda/std/limits>

#include "base/error.h"
#include "threads.h"

#undef __shared__
#undef __grid_constant__
#undef __launch_bounds__
#undef __noinline__
#define __shared__ static
#define __grid_constant__
#define __launch_bounds__(...)
#define __noinline__

inline void __syncthreads() { uncanny::cuda::wait_at_barrier(uncanny::cuda::kWholeBlock); }
inline void __syncwarp(uint32_t lanes) { uncanny::cuda::wait_at_barrier(lanes); }
inline void __threadfence_system() {}

inline uint64_t __umul64hi(uint64_t a, uint64_t b) { return static_cast<__uint128_t>(a) * b >> 64; }
inline uint32_t __umulhi(uint32_t a, uint32_t b) { return uint64_t{a} * b >> 32; }

// One thread runs at a time.
template <typename T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, value);
}
template <typename T>
T atomicAdd(T* address, T value) {
  return atomicExch(address, *address + value);
}
template <typename T>
T atomicCAS(T* address, T expected, T value) {
  return atomicExch(address, *address == expected ? value : *address);
}

#define __CUDACC__
#include "backends/cuda/fault.h"
#undef __CUDACC__

// Beside what the kernels use, these two have functions with PTX in them.
#include "backends/cuda/layout.cuh"
#include "backends/lines.h"
#define asm(...) __builtin_trap()
#include "backends/cuda/folds/lines.cuh"
#include "backends/cuda/maps/vocabulary.cuh"
#undef asm
