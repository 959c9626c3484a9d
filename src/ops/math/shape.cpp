// Operators that rearrange elements: views, and copies between them.
#include "ops/checks.h"
#include "primitives/reverse.h"

namespace uncanny::ops {
namespace {

void require_like(const Tensor& out, const Tensor& self, const Dims& shape) {
  require_dtype(self, kAnyDtype);
  require_same_dtype(out, self);
  require_shape(out, shape);
}

int64_t times(int64_t length, int64_t repeats) {
  require(repeats >= 0, "repeats has {}; it must not be negative", repeats);
  return Dims{length, repeats}.product();
}

// `from` has the rank of `to`, and goes into it a whole number of times in each dimension.
void tile(Plan& plan, const Tensor& from, const Tensor& to) {
  Dims shape, from_strides, to_strides;
  const auto add = [&](int64_t length, int64_t from_stride, int64_t to_stride) {
    if (length == 1) return;
    shape.push_back(length);
    from_strides.push_back(from_stride);
    to_strides.push_back(to_stride);
  };
  for (int axis = 0; axis < to.rank(); ++axis) {
    const int64_t length = from.shape[axis], repeats = to.shape[axis] / length;
    if (repeats > 1 && length > 1 && shape.size() + to.rank() - axis >= Dims::kCapacity) {
      const Tensor part = plan.temporary(to.shape.first(axis) + from.shape.last(to.rank() - axis), to.dtype);
      tile(plan, from, part);
      return tile(plan, part, to);
    }
    add(repeats, 0, to.strides[axis] * length);
    add(length, from.strides[axis], to.strides[axis]);
  }
  plan.copy(from.restrided(shape, from_strides), to.restrided(shape, to_strides));
}

// Each shift is less than its dimension's length, and not negative.
void roll(Plan& plan, const Tensor& from, const Tensor& to, const Dims& shifts) {
  const int64_t axis = std::ranges::find_if(shifts, [](int64_t shift) { return shift != 0; }) - shifts.begin();
  if (axis == shifts.size()) return plan.copy(from, to);
  const int64_t shift = shifts[axis], rest = from.shape[axis] - shift;
  roll(plan, from.sliced(axis, rest, shift), to.sliced(axis, 0, shift), shifts.with(axis, 0));
  roll(plan, from.sliced(axis, 0, rest), to.sliced(axis, shift, rest), shifts.with(axis, 0));
}

int64_t wrapped(int64_t shift, int64_t length) { return length == 0 ? 0 : (shift % length + length) % length; }

}  // namespace

ACLNN(Cat, cat)(Plan& plan, Tensors tensors, int64_t dim, const Out& out) {
  // As in PyTorch, a tensor of shape [0] goes with any other.
  const auto counts = [](const Tensor& tensor) { return tensor.rank() != 1 || tensor.shape[0] != 0; };
  require(!tensors.empty(), "tensors is empty");
  Dtype dtype = tensors[0].dtype;
  for (const Tensor& tensor : tensors) {
    uncanny::require(static_cast<bool>(tensor), Status::op_null_parameter, "tensors holds a null pointer");
    require_dtype(tensor, kAnyDtype);
    require_rank(tensor, 1, kMostDimensions);
    dtype = promoted(dtype, tensor.dtype);
  }
  require_dtype(out, kAnyDtype);
  require_castable(dtype, out);
  const auto model = std::ranges::find_if(tensors, counts);
  if (model == tensors.end()) return require_shape(out, {0});

  const int axis = axis_of(dim, *model);
  Dims shape = model->shape.with(axis, 0);
  for (const Tensor& tensor : tensors) {
    if (!counts(tensor)) continue;
    require(tensor.rank() == model->rank() && tensor.shape.with(axis, shape[axis]) == shape,
            "tensors has the shapes {} and {}, which may differ only in dimension {}", model->shape, tensor.shape,
            axis);
    shape[axis] += tensor.shape[axis];
  }
  require_shape(out, shape);
  int64_t done = 0;
  for (const Tensor& tensor : tensors) {
    if (!counts(tensor)) continue;
    plan.copy(dtype == out.dtype ? tensor : plan.cast(tensor, dtype), out.sliced(axis, done, tensor.shape[axis]));
    done += tensor.shape[axis];
  }
}

ACLNN(Stack, stack)(Plan& plan, Tensors tensors, int64_t dim, const Out& out) {
  require(!tensors.empty(), "tensors is empty");
  const int axis = axis_of(dim, tensors[0].unsqueezed(0));
  std::vector<Tensor> slices;
  slices.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    require(!tensor || !tensors[0] || tensor.shape == tensors[0].shape,
            "tensors has the shapes {} and {}, which differ", tensors[0].shape, tensor.shape);
    slices.push_back(tensor ? tensor.unsqueezed(axis) : tensor);
  }
  Cat(plan, slices, axis, out);
}

ACLNN(Permute, permute)(Plan& plan, const Tensor& self, Ints dims, const Out& out) {
  require(std::ssize(dims) == self.rank(), "dims is {}; it must name each dimension of {}", dims, self.shape);
  Dims order;
  for (const int64_t dim : dims) {
    const int axis = axis_of(dim, self, "an element of dims");
    require(std::ranges::find(order, axis) == order.end(), "dims is {}, which names a dimension twice", dims);
    order.push_back(axis);
  }
  const Tensor permuted = self.permuted(order);
  require_like(out, self, permuted.shape);
  plan.copy(permuted, out);
}

ACLNN(Slice, slice)(Plan& plan, const Tensor& self, int64_t dim, int64_t start, int64_t end, int64_t step,
                    const Out& out) {
  require_rank(self, 1, kMostDimensions);
  require(step > 0, "step is {}; it must be positive", step);
  const int axis = axis_of(dim, self);
  const int64_t length = self.shape[axis];
  const auto bounded = [&](int64_t at) { return std::clamp<int64_t>(at < 0 ? at + length : at, 0, length); };
  const int64_t span = bounded(end) - bounded(start);
  const Tensor slice = self.sliced(axis, bounded(start), span > 0 ? (span - 1) / step + 1 : 0, step);
  require_like(out, self, slice.shape);
  plan.copy(slice, out);
}

ACLNN(Repeat, repeat)(Plan& plan, const Tensor& self, Ints repeats, const Out& out) {
  require(std::ssize(repeats) >= self.rank() && repeats.size() <= kMostDimensions,
          "repeats is {}; it must have {} to {} elements", repeats, self.rank(), kMostDimensions);
  const Tensor from = self.broadcast_to(Dims::filled(static_cast<int>(repeats.size()) - self.rank(), 1) + self.shape);
  Dims shape = from.shape;
  for (int axis = 0; axis < shape.size(); ++axis) shape[axis] = times(shape[axis], repeats[axis]);
  require_like(out, self, shape);
  if (!out.is_empty()) tile(plan, from, out);
}

// A size of -1 keeps the dimension's own.
ACLNN(Expand, expand)(Plan& plan, const Tensor& self, Ints size, const Out& out) {
  Dims shape = size;
  for (int back = 1; back <= std::min(self.rank(), shape.size()); ++back) {
    if (shape[-back] == -1) shape[-back] = self.shape[-back];
  }
  require_like(out, self, shape);
  require_broadcasts_to(self, shape);
  plan.copy(self, out);
}

ACLNN(Flip, flip)(Plan& plan, const Tensor& self, Ints dims, const Out& out) {
  require_like(out, self, self.shape);
  uint32_t bits = 0;
  for (const int64_t dim : dims) {
    const uint32_t bit = 1U << axis_of(dim, self, "an element of dims");
    require((bits & bit) == 0, "dims is {}, which names a dimension twice", dims);
    bits |= bit;
  }
  plan.add(prim::Reverse{bits}, {self}, {out});
}

ACLNN(Roll, roll)(Plan& plan, const Tensor& x, Ints shifts, Ints dims, const Out& out) {
  require_like(out, x, x.shape);
  require(shifts.size() == std::max<size_t>(dims.size(), 1), "shifts is {}, which does not match dims of {}", shifts,
          dims);
  if (dims.empty()) {
    const Dims flat = {x.count()};
    return roll(plan, plan.reshaped(x, flat), plan.contiguous_output(out).restrided(flat, {1}),
                {wrapped(shifts[0], flat[0])});
  }
  Dims totals = Dims::filled(x.rank(), 0);
  for (size_t i = 0; i < dims.size(); ++i) {
    const int axis = axis_of(dims[i], x, "an element of dims");
    if (x.rank() != 0) totals[axis] = wrapped(totals[axis] + wrapped(shifts[i], x.shape[axis]), x.shape[axis]);
  }
  roll(plan, x, out, totals);
}

}  // namespace uncanny::ops
