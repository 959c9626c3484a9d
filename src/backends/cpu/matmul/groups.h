// Products that are cut into groups.
#pragma once

#include "backends/cpu/kernel.h"
#include "backends/cpu/matmul/product.h"

namespace uncanny::cpu::matmul {

// Null for an absent tensor.
inline uint8_t* member_of(const Tensor& tensor, int64_t index) {
  return tensor ? tensor.data + index * tensor.strides[0] * bits_of(tensor.dtype) / 8 : nullptr;
}

inline Grid grid_of(const Tensor& tensor, int64_t index) {
  Grid grid = grid_of(tensor);
  grid.data = member_of(tensor, index);
  return grid;
}

// Those with the indices 0 to `count` - 1 are this step's. With no `ends` there is one, which has everything.
struct Groups {
  std::pair<int64_t, int64_t> operator[](int64_t index) const {
    const int64_t group = first + index, begin = end_of(group - 1), end = end_of(group);
    if (begin < 0 || end < begin || end > length)
      fault("group {} runs from {} to {}, along a dimension of {}", group, begin, end, length);
    return {begin, end};
  }

  // What lies after it is this step's to clear.
  int64_t end_of_all() const { return ends && first + count == ends.shape[0] ? end_of(first + count - 1) : length; }

  int64_t end_of(int64_t group) const {
    return group < 0 ? 0 : ends ? ends.as<int64_t>()[group * ends.strides[0]] : length;
  }

  const Tensor& ends;
  int64_t first, count;
  int64_t length;  // of the dimension that they divide
};

}  // namespace uncanny::cpu::matmul
