#include "primitives/tensor.h"

namespace uncanny {

Dims dense_strides(const Dims& shape) {
  Dims strides = shape;
  uint64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

bool Tensor::is_contiguous() const {
  int64_t stride = 1;
  for (int axis = rank() - 1; axis >= 0; stride *= shape[axis--]) {
    if (shape[axis] != 1 && strides[axis] != stride) return is_empty();
  }
  return true;
}

int64_t Tensor::end_byte() const {
  int64_t last = offset;
  for (int axis = 0; axis < rank(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return ((last + 1) * bits_of(dtype) + 7) / 8;
}

Tensor Tensor::restrided(const Dims& new_shape, const Dims& new_strides) const {
  Tensor view = *this;
  view.shape = new_shape;
  view.strides = new_strides;
  return view;
}

Tensor Tensor::permuted(const Dims& order) const {
  Tensor view = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    view.shape[axis] = shape[order[axis]];
    view.strides[axis] = strides[order[axis]];
  }
  return view;
}

Tensor Tensor::transposed(int64_t first, int64_t second) const {
  Tensor view = *this;
  std::swap(view.shape[first], view.shape[second]);
  std::swap(view.strides[first], view.strides[second]);
  return view;
}

Tensor Tensor::moved(int from, int to) const {
  const int at = to < 0 ? to + rank() : to;
  return restrided(shape.without(from).inserted(at, shape[from]), strides.without(from).inserted(at, strides[from]));
}

Tensor Tensor::sliced(int64_t axis, int64_t start, int64_t length, int64_t step) const {
  Tensor view = *this;
  view.offset += start * strides[axis];
  if (data != nullptr) view.data += view.offset * bits_of(dtype) / 8 - offset * bits_of(dtype) / 8;
  view.shape[axis] = length;
  if (length > 1) view.strides[axis] *= step;
  return view;
}

Tensor Tensor::selected(int64_t axis, int64_t index) const {
  return sliced(axis, index, 1).restrided(shape.without(axis), strides.without(axis));
}

Tensor Tensor::unsqueezed(int axis) const {
  const int at = axis < 0 ? axis + rank() + 1 : axis;
  return restrided(shape.inserted(at, 1), strides.inserted(at, 1));
}

Tensor Tensor::broadcast_to(const Dims& target) const {
  if (shape == target) return *this;
  Tensor view = restrided(target, target);
  for (int back = 1; back <= target.size(); ++back) {
    view.strides[-back] = back <= rank() && shape[-back] == target[-back] ? strides[-back] : 0;
  }
  return view;
}

// Each run of dimensions that walks memory evenly can be cut up anew.
std::optional<Tensor> Tensor::viewed_as(const Dims& new_shape) const {
  Tensor view = restrided(new_shape, dense_strides(new_shape));
  if (is_contiguous()) return view;
  int next = new_shape.size() - 1;
  for (int axis = rank() - 1; axis >= 0;) {
    if (shape[axis] == 1) {
      --axis;
      continue;
    }
    const int64_t stride = strides[axis];
    int64_t length = shape[axis--];
    for (; axis >= 0 && (shape[axis] == 1 || strides[axis] == stride * length); --axis) length *= shape[axis];
    int64_t taken = 1;
    for (; next >= 0 && taken < length; taken *= new_shape[next--]) view.strides[next] = stride * taken;
    if (taken != length) return std::nullopt;
  }
  return view;
}

}  // namespace uncanny
