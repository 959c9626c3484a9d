#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"
#include "exe_graph/runtime/range.h"

namespace gert {

using TensorRange = Range<Tensor>;

// Its inputs are a range of shapes and then a range of tensors, for each input of the node.
class InferShapeRangeContext : public ExtendedKernelContext {
 public:
  const Range<Shape>* GetInputShapeRange(size_t index) const {
    return index < GetComputeNodeInputNum() ? GetInputPointer<Range<Shape>>(2 * index) : nullptr;
  }
  UNCANNY_INPUT_GETTERS(const Range<Shape>*, ShapeRange)
  const TensorRange* GetInputTensorRange(size_t index) const {
    return index < GetComputeNodeInputNum() ? GetInputPointer<TensorRange>(2 * index + 1) : nullptr;
  }
  UNCANNY_INPUT_GETTERS(const TensorRange*, TensorRange)
  Range<Shape>* GetOutputShapeRange(size_t index) { return GetOutputPointer<Range<Shape>>(index); }
};

}  // namespace gert
