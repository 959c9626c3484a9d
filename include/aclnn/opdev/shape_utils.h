#pragma once

#include "aclnn/opdev/common_types.h"

namespace op {

inline void ToShape(const int64_t* lengths, uint64_t rank, Shape& shape) {
  shape.SetDimNum(rank);
  std::copy_n(lengths, shape.GetDimNum(), &shape[0]);
}
inline void ToShape(const ShapeVector& lengths, Shape& shape) { ToShape(lengths.data(), lengths.size(), shape); }
inline ShapeVector ToShapeVector(const Shape& shape) { return ShapeVector(&shape[0], &shape[0] + shape.GetDimNum()); }

inline void ToContiguousStrides(const Shape& shape, Strides& strides) {
  strides.assign(shape.GetDimNum(), 1);
  for (size_t axis = strides.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
}

// False if the two do not broadcast. The result may be one of them.
inline bool BroadcastInferShape(const Shape& a, const Shape& b, Shape& result) {
  const Shape& shorter = a.GetDimNum() < b.GetDimNum() ? a : b;
  Shape both = &shorter == &a ? b : a;
  for (size_t axis = 0; axis < shorter.GetDimNum(); ++axis) {
    int64_t& length = both[both.GetDimNum() - shorter.GetDimNum() + axis];
    if (length == 1) length = shorter[axis];
    if (length != shorter[axis] && shorter[axis] != 1) return false;
  }
  result = both;
  return true;
}
inline bool CheckBroadcastShape(const Shape& a, const Shape& b) {
  Shape both;
  return BroadcastInferShape(a, b, both);
}

}  // namespace op
