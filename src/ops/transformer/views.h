// Arguments in another shape of the same count, with contiguous rows. An absent one stays absent.
#pragma once

#include "ops/contiguous_rows.h"

namespace uncanny::ops {

// Absent if the strides do not allow it.
inline Tensor view_with_contiguous_rows(const Tensor& tensor, const Dims& shape) {
  const std::optional<Tensor> view = tensor.viewed_as(shape);
  return view && view->has_contiguous_rows() ? *view : Tensor();
}

inline Tensor input_as(Plan& plan, const Tensor& input, const Dims& shape) {
  return with_contiguous_rows(plan, plan.reshaped(input, shape));
}

inline Tensor output_as(Plan& plan, const Tensor& output, const Dims& shape) {
  if (!output) return output;
  const Tensor view = view_with_contiguous_rows(output, shape);
  return view ? view : view_with_contiguous_rows(plan.contiguous_output(output), shape);
}

// For an output that keeps the values which no step writes.
inline Tensor updated_as(Plan& plan, const InOut& updated, const Dims& shape) {
  const Tensor view = output_as(plan, updated.out, shape);
  if (view.buffer != updated.out.buffer) plan.copy(updated.in, *view.viewed_as(updated.in.shape));
  return view;
}

inline void require_count(const Tensor& tensor, const Dims& shape) {
  require(!tensor || tensor.count() == shape.product(), "{} has the shape {}; it must have as many elements as {}",
          tensor.name, tensor.shape, shape);
}

}  // namespace uncanny::ops
