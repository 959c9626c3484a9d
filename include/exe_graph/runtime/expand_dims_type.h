#pragma once

#include "exe_graph/runtime/shape.h"

namespace gert {

// Where a shape gains dimensions of length 1: "1100" puts two in front of two others.
class ExpandDimsType {
 public:
  using AxisIndex = uint64_t;
  enum : size_t { kMaxExpandSize = 56 };

  ExpandDimsType() = default;
  explicit ExpandDimsType(const char* rule) {
    for (; rule != nullptr && rule[GetFullSize()] != '\0' && GetFullSize() < kMaxExpandSize; bits_ += kOneAxis) {
      if (rule[GetFullSize()] == '1') SetExpandIndex(GetFullSize());
    }
  }
  // The top byte is the rank, and the rest has a bit for each axis.
  explicit ExpandDimsType(int64_t bits) : bits_(static_cast<uint64_t>(bits)) {}

  bool operator==(const ExpandDimsType& other) const { return bits_ == other.bits_; }
  AxisIndex GetFullSize() const { return bits_ / kOneAxis; }
  void SetExpandIndex(AxisIndex axis) { bits_ |= bit(axis); }
  bool IsExpandIndex(AxisIndex axis) const { return (bits_ & bit(axis)) != 0; }

  ge::graphStatus Expand(const Shape& shape, Shape& expanded) const {
    const bool is_whole = shape.GetDimNum() == GetFullSize();
    Shape result;
    size_t used = 0;
    for (AxisIndex axis = 0; !is_whole && axis < GetFullSize(); ++axis) {
      if (!IsExpandIndex(axis) && used == shape.GetDimNum()) return ge::GRAPH_FAILED;
      result.AppendDim(IsExpandIndex(axis) ? 1 : shape[used++]);
    }
    while (used < shape.GetDimNum()) result.AppendDim(shape[used++]);
    expanded = result;
    return ge::GRAPH_SUCCESS;
  }
  ge::graphStatus Expand(Shape& shape) const { return Expand(shape, shape); }

 private:
  enum : uint64_t { kOneAxis = uint64_t{1} << kMaxExpandSize };
  static uint64_t bit(AxisIndex axis) { return axis < kMaxExpandSize ? uint64_t{1} << axis : 0; }

  uint64_t bits_ = 0;
};

}  // namespace gert
