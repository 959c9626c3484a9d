// Views and copies that a kernel makes for itself, once its operands have addresses.
#pragma once

#include "backends/cpu/sweep.h"

namespace uncanny::cpu {

inline Tensor dense(const Dims& shape, Dtype dtype, void* data = nullptr) {
  return {.shape = shape,
          .strides = dense_strides(shape),
          .data = static_cast<uint8_t*>(data),
          .buffer = 0,
          .dtype = dtype};
}

// As prim::Copy, but through the cache. Neither may be empty.
inline void copy(const Tensor& from, const Tensor& to) {
  const Sweep<2> sweep({&to, &from});
  sweep.run(sizeof(float),
            [](const auto& planes, int64_t rows, int64_t columns) { copy_plane(planes[0], planes[1], rows, columns); });
}

}  // namespace uncanny::cpu
