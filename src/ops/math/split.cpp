// Operators that cut tensors into pieces or windows.
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/places.h"

namespace uncanny::ops {

ACLNN(SplitWithSize, split_with_size)(Plan& plan, const Tensor& self, Ints split_size, int64_t dim, OutTensors out) {
  require_rank(self, 1, kMostDimensions);
  require(out.size() == split_size.size(), "out has {} tensors; it must have {}", out.size(), split_size.size());
  const int axis = axis_of(dim, self);
  const auto require_sizes = [&](bool fit) {
    require(fit, "splitSize is {}; it must add up to {}, with none negative", split_size, self.shape[axis]);
  };
  int64_t done = 0;
  for (size_t i = 0; i < out.size(); done += split_size[i++]) {
    require_sizes(split_size[i] >= 0 && split_size[i] <= self.shape[axis] - done);
    start_from(plan, self.sliced(axis, done, split_size[i]), out[i]);
  }
  require_sizes(done == self.shape[axis]);
}

ACLNN(SplitTensor, split_tensor)(Plan& plan, const Tensor& self, uint64_t split_sections, int64_t dim, OutTensors out) {
  require_rank(self, 1, kMostDimensions);
  const uint64_t length = self.shape[axis_of(dim, self)], size = std::min(split_sections, length);
  require(size != 0 || length == 0, "splitSections is 0");
  const uint64_t count = length == 0 ? 1 : (length - 1) / size + 1;
  require(out.size() == count, "out has {} tensors; it must have {}", out.size(), count);
  std::vector<int64_t> sizes(count, static_cast<int64_t>(size));
  sizes.back() = static_cast<int64_t>(length - (count - 1) * size);
  SplitWithSize(plan, self, sizes, dim, out);
}

// Pads each tensor with zeros until it parts evenly, and puts the parts that have one number side by side.
ACLNN(ChunkCat, chunk_cat)(Plan& plan, Tensors tensors, int64_t dim, int64_t num_chunks, const Out& out) {
  require(!tensors.empty(), "tensors is empty");
  require(num_chunks > 0, "numChunks is {}; it must be positive", num_chunks);
  require_dtype(out, kAnyDtype);
  require_rank(out, 2, kMostDimensions);
  const Dims outer = out.shape.first(out.rank() - 2);
  const int axis = outer.size();
  int64_t done = 0;
  for (const Tensor& tensor : tensors) {
    uncanny::require(static_cast<bool>(tensor), Status::op_null_parameter, "tensors holds a null pointer");
    require_dtype(tensor, kAnyDtype);
    require(tensor.rank() > axis && axis_of(dim, tensor) == axis && tensor.shape.first(axis) == outer,
            "tensors has the shape {}, which with a dim of {} does not suit out of shape {}", tensor.shape, dim,
            out.shape);
    const int64_t slice = tensor.shape.last(tensor.rank() - axis - 1).product(), count = tensor.shape[axis] * slice;
    if (count == 0) continue;
    const int64_t width = ((tensor.shape[axis] - 1) / num_chunks + 1) * slice, full = count / width,
                  rest = count % width;
    require_shape(out, outer + Dims{num_chunks, std::max(done + width, out.shape[-1])});
    const Tensor from = plan.reshaped(tensor, outer + Dims{count}), to = out.sliced(-1, done, width);
    const int64_t step = from.strides[-1];
    plan.copy(from.restrided(outer + Dims{full, width}, from.strides.first(axis) + Dims{width * step, step}),
              to.sliced(axis, 0, full));
    fill(plan, to.sliced(axis, full, num_chunks - full), 0);
    if (rest != 0) plan.copy(from.sliced(-1, full * width, rest), to.selected(axis, full).sliced(-1, 0, rest));
    done += width;
  }
  require_shape(out, outer + Dims{num_chunks, done});
}

ACLNN(UnfoldGrad, unfold_grad)(Plan& plan, const Tensor& grad_out, Ints input_sizes, int64_t dim, int64_t size,
                               int64_t step, const Out& grad_in) {
  require_dtype(grad_out, kNumbers);
  require_same_dtype(grad_in, grad_out);
  require_shape(grad_in, input_sizes);
  const int axis = axis_of(dim, grad_in);
  const Tensor out = at_least_1d(grad_in), grad = grad_in.rank() == 0 ? grad_out.unsqueezed(0) : grad_out;
  const int64_t length = out.shape[axis];
  require(size >= 0 && size <= length, "size is {}; it must be 0 to {}", size, length);
  require(step > 0, "step is {}; it must be positive", step);
  const int64_t count = (length - size) / step + 1;
  require_shape(grad, out.shape.with(axis, count) + Dims{size});
  const bool overlap = count > 1 && size > step;
  const Tensor totals = overlap ? plan.contiguous_output(out, total_type(out.dtype)) : out;
  const int64_t stride = totals.strides[axis];
  const Tensor windows =
      totals.restrided(grad.shape, totals.strides.with(axis, stride * std::min(step, length)) + Dims{stride});
  if (overlap || count * size != length) fill(plan, totals, 0);
  if (!overlap) return plan.copy(grad, windows);
  // Neither one window nor a step's worth of each meets itself.
  const bool by_windows = count < size / step;
  const int cut = by_windows ? axis : -1;
  const int64_t piece = by_windows ? 1 : step;
  for (int64_t done = 0; done < grad.shape[cut]; done += piece) {
    const int64_t taken = std::min(piece, grad.shape[cut] - done);
    const Tensor part = windows.sliced(cut, done, taken);
    map(plan, Formula::add, totals.dtype, {part, grad.sliced(cut, done, taken), 1}, part);
  }
}

}  // namespace uncanny::ops
