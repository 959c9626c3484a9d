// For a step that works on the host. The tensors are contiguous INT32, and may be in an accelerator's memory.
#pragma once

#include <cstring>
#include <vector>

#include "primitives/tensor.h"
#include "runtime/accelerator.h"

namespace uncanny::ops {

inline void copy_now(void* to, const void* from, size_t bytes) {
  runtime::Queue* queue = runtime::current_queue();
  if (bytes == 0) return;
  if (queue == nullptr) return void(std::memcpy(to, from, bytes));
  queue->copy(to, from, {.row_bytes = bytes});
  queue->drain();
}

// Both pass an absent tensor.
inline std::vector<int32_t> read_integers(const Tensor& tensor) {
  std::vector<int32_t> values(tensor ? tensor.count() : 0);
  copy_now(values.data(), tensor.data, values.size() * sizeof(int32_t));
  return values;
}

inline void write_integers(const Tensor& tensor, const std::vector<int32_t>& values) {
  if (tensor) copy_now(tensor.data, values.data(), tensor.count() * sizeof(int32_t));
}

}  // namespace uncanny::ops
