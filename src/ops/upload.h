#pragma once

#include "ops/operator.h"

namespace uncanny::ops {

// A temporary with the elements that the host holds now. `dense` describes them, and has no buffer.
inline Tensor uploaded(Plan& plan, Tensor dense, const void* elements) {
  const int64_t bytes = (dense.count() * bits_of(dense.dtype) + 7) / 8;
  std::vector<int64_t> words((bytes + 7) / 8);
  std::copy_n(static_cast<const char*>(elements), bytes, reinterpret_cast<char*>(words.data()));
  dense.buffer = plan.constant(words).buffer;
  return dense;
}

}  // namespace uncanny::ops
