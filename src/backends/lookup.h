// Finds numbers and rows in operands, on the host or on a GPU.
#pragma once

#include "backends/anywhere.h"
#include "primitives/tensor.h"

namespace uncanny::prim {

// Reads an INT32 or INT64 tensor of one or two dimensions. An absent one is zeros.
class WholeTable {
 public:
  WholeTable() = default;
  explicit WholeTable(const Tensor& tensor)
      : data_(tensor ? tensor.data : nullptr),
        row_stride_(tensor.strides[0]),
        stride_(tensor.rank() > 1 ? tensor.strides[1] : 0),
        is_wide_(tensor.dtype == Dtype::i64) {}

  UNCANNY_ANYWHERE explicit operator bool() const { return data_ != nullptr; }

  UNCANNY_ANYWHERE int64_t operator()(int64_t row, int64_t column = 0) const {
    if (data_ == nullptr) return 0;
    const int64_t index = row * row_stride_ + column * stride_;
    return is_wide_ ? static_cast<const int64_t*>(data_)[index] : static_cast<const int32_t*>(data_)[index];
  }

 private:
  const void* data_ = nullptr;
  int64_t row_stride_ = 0, stride_ = 0;
  bool is_wide_ = false;
};

// Where a tensor's rows are, by up to three leading subscripts. An absent tensor's are null.
class RowFinder {
 public:
  RowFinder() = default;
  explicit RowFinder(const Tensor& tensor) : data_(tensor ? tensor.data : nullptr) {
    for (int axis = 0; data_ != nullptr && axis < std::min(tensor.rank(), 3); ++axis) {
      steps_[axis] = tensor.strides[axis] * bytes_of(tensor.dtype);
    }
  }

  // In bytes.
  UNCANNY_ANYWHERE int64_t step(int axis) const { return steps_[axis]; }
  UNCANNY_ANYWHERE int64_t offset(int64_t first, int64_t second = 0, int64_t third = 0) const {
    return first * steps_[0] + second * steps_[1] + third * steps_[2];
  }

  UNCANNY_ANYWHERE uint8_t* operator()(int64_t first, int64_t second = 0, int64_t third = 0) const {
    return data_ + offset(first, second, third);
  }

 private:
  uint8_t* data_ = nullptr;
  int64_t steps_[3] = {};
};

}  // namespace uncanny::prim
