#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>

#include "graph/types.h"

namespace gert {

struct Shape {
 public:
  // An enum, since C++11 has no way to define a static member in a header.
  enum : size_t { kMaxDimNum = 25 };
  enum : int64_t { kInvalidDimValue = INT64_MIN };

  Shape() = default;
  // With too many dimensions it is a scalar.
  Shape(std::initializer_list<int64_t> dims) {
    if (dims.size() <= kMaxDimNum) rank_ = std::copy(dims.begin(), dims.end(), dims_) - dims_;
  }

  bool operator==(const Shape& other) const {
    return rank_ == other.rank_ && std::equal(dims_, dims_ + rank_, other.dims_);
  }
  bool operator!=(const Shape& other) const { return !(*this == other); }

  // kInvalidDimValue if it overflows.
  int64_t GetShapeSize() const {
    int64_t size = 1;
    for (size_t i = 0; i < rank_; ++i) {
      if (__builtin_mul_overflow(size, dims_[i], &size)) return kInvalidDimValue;
    }
    return size;
  }

  bool IsScalar() const { return rank_ == 0; }
  void SetScalar() { rank_ = 0; }
  size_t GetDimNum() const { return rank_; }
  void SetDimNum(size_t rank) { rank_ = std::min<size_t>(rank, kMaxDimNum); }

  int64_t GetDim(size_t index) const { return index < kMaxDimNum ? dims_[index] : kInvalidDimValue; }
  const int64_t& operator[](size_t index) const { return dims_[index]; }
  int64_t& operator[](size_t index) { return dims_[index]; }

  // The rank grows to hold the dimension.
  void SetDim(size_t index, int64_t length) {
    if (index >= kMaxDimNum) return;
    dims_[index] = length;
    rank_ = std::max(rank_, index + 1);
  }
  Shape& AppendDim(int64_t length) {
    SetDim(rank_, length);
    return *this;
  }

 private:
  size_t rank_ = 0;
  int64_t dims_[kMaxDimNum] = {};
};

}  // namespace gert
