#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferShapeContext : public ExtendedKernelContext {
 public:
  const Tensor* GetInputTensor(size_t index) const { return input(index); }
  UNCANNY_INPUT_GETTERS(const Tensor*, Tensor)
  const Shape* GetInputShape(size_t index) const { return shape_of(input(index)); }
  UNCANNY_INPUT_GETTERS(const Shape*, Shape)
  Shape* GetOutputShape(size_t index) { return shape_of(output(index)); }

 private:
  static Shape* shape_of(Tensor* tensor) { return tensor != nullptr ? &tensor->MutableOriginShape() : nullptr; }
};

}  // namespace gert
