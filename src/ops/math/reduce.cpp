#include "primitives/reduce.h"

#include <cmath>
#include <numeric>

#include "ops/lines.h"

namespace uncanny::ops {
namespace {

using Kind = prim::Reduce::Kind;

// The axes to reduce. An empty list means all.
class Axes {
 public:
  Axes(const Tensor& self, Ints dims, const char* name = "dim") : bits_(dims.empty() ? ~0U : 0) {
    for (const int64_t dim : dims) {
      const int axis = axis_of(dim, self, name);
      require(!has(axis), "{} names the axis {} twice", name, axis);
      bits_ |= 1U << axis;
    }
  }

  bool has(int axis) const { return (bits_ >> axis & 1) != 0; }

  int64_t count_in(const Tensor& self) const {
    int64_t count = 1;
    for (int axis = 0; axis < self.rank(); ++axis) count *= has(axis) ? self.shape[axis] : 1;
    return count;
  }

  Dims result_shape(const Tensor& self, bool keeps) const {
    Dims shape;
    for (int axis = 0; axis < self.rank(); ++axis) {
      if (keeps || !has(axis)) shape.push_back(has(axis) ? 1 : self.shape[axis]);
    }
    return shape;
  }

  Axes permuted(const Dims& order) const {
    Axes axes = *this;
    axes.bits_ = 0;
    for (int axis = 0; axis < order.size(); ++axis) axes.bits_ |= uint32_t{has(static_cast<int>(order[axis]))} << axis;
    return axes;
  }

 private:
  uint32_t bits_;
};

// The innermost run of axes still to be reduced that lies before `end`. An axis of length 1 may be in any run.
std::pair<int, int> run_before(int end, const Dims& shape, const Axes& axes) {
  const auto is_due = [&](int axis) { return axes.has(axis) && shape[axis] != 1; };
  while (end > 0 && !is_due(end - 1)) --end;
  int first = end;
  for (int axis = end - 1; axis >= 0 && (is_due(axis) || shape[axis] == 1); --axis) first = is_due(axis) ? axis : first;
  return {first, end};
}

// Takes a step for each run of neighbouring axes. The outputs' shapes have been checked.
void add_steps(Plan& plan, prim::Reduce reduce, const Tensor& self, const Axes& axes, const Tensor& values,
               const Tensor& indices) {
  const Dtype total = prim::Reduce::total_of(self.dtype);
  auto [first, end] = run_before(self.rank(), self.shape, axes);
  // Gaps within the run cost a second step, which is less than a copy.
  while (first + 1 < end && !is_dense_from(self, first) && is_dense_from(self, end - 1)) ++first;
  Tensor input = dense_from(plan, self, first, widened(self.dtype));
  for (;;) {
    const auto [next_first, next_end] = run_before(first, input.shape, axes);
    if (next_end == 0) break;
    Dims shape = input.shape;
    std::fill(shape.begin() + first, shape.begin() + end, 1);
    const Tensor partial = plan.temporary(shape, total);
    plan.add(reduce.unfinished().over(first, end), {input}, {partial, Tensor{}});
    input = partial, reduce = reduce.continued(), first = next_first, end = next_end;
  }
  const Dtype written = total == Dtype::f32 && kFloats.has(values.dtype) ? values.dtype : total;
  plan.add(reduce.over(first, end), {input},
           {plan.contiguous_output(values, written), plan.contiguous_output(indices, Dtype::i64)});
}

// Reorders the axes as memory has them, so that a transposed input needs no copy.
void reduce_axes(Plan& plan, const prim::Reduce& reduce, const Tensor& self, const Axes& axes, const Tensor& values,
                 const Tensor& indices = {}) {
  if (self.is_contiguous()) return add_steps(plan, reduce, self, axes, values, indices);
  Dims order = self.shape;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(self.strides[axis] != 0, -self.strides[axis]); });
  const auto reordered = [&](Tensor output) {
    if (!output) return output;
    for (int axis = 0; output.rank() < self.rank(); ++axis) {
      if (axes.has(axis)) output = output.unsqueezed(axis);
    }
    return output.permuted(order);
  };
  add_steps(plan, reduce, self.permuted(order), axes.permuted(order), reordered(values), reordered(indices));
}

// For results of one element, which clients give either no dimensions or one.
Tensor as_number(const Out& out) { return out.shape == Dims{1} ? out.selected(0, 0) : out; }

Tensor checked(const Out& out, const Dims& shape) {
  const Tensor result = shape.empty() ? as_number(out) : out;
  require_shape(result, shape);
  return result;
}

// Converts only where that could change the result: integers wrap alike before and after.
void accumulate(Plan& plan, const prim::Reduce& reduce, const Tensor& self, const Axes& axes, bool keeps, Dtype dtype,
                const Out& out) {
  require_summable(self, dtype, out);
  const Tensor result = checked(out, axes.result_shape(self, keeps));
  const bool is_exact =
      dtype == Dtype::f32 ? kFloats.has(self.dtype) : kIntegers.has(dtype) && (kIntegers | kBool).has(self.dtype);
  reduce_axes(plan, reduce, is_exact ? self : plan.cast(self, dtype), axes, plan.contiguous_output(result, dtype));
}

void find_extremes(Plan& plan, Kind kind, const Tensor& self, Ints dims, bool keeps, const Tensor& values,
                   const Tensor& indices) {
  constexpr Dtypes kWithBoth = kFloats | Dtypes{Dtype::i64, Dtype::boolean};
  require_dtype(self, !values ? kNumbers : !indices ? kNumbers | kBool : kWithBoth);
  require_same_dtype(values, self);
  require_dtype(indices, kIndices);
  const Axes axes(self, dims);
  const Dims shape = axes.result_shape(self, keeps);
  require(axes.count_in(self) != 0, "self of shape {} has no elements to choose from", self.shape);
  reduce_axes(plan, {kind}, self, axes, checked(values, shape), checked(indices, shape));
}

}  // namespace

ACLNN(ReduceSum, reduce_sum)(Plan& plan, const Tensor& self, Ints dims, bool keep_dims, Dtype dtype, const Out& out) {
  accumulate(plan, {Kind::sum}, self, Axes(self, dims, "dims"), keep_dims, dtype, out);
}

ACLNN(Mean, mean)(Plan& plan, const Tensor& self, Ints dim, bool keep_dim, Dtype dtype, const Out& out) {
  require_dtype(self, kNumbers | kComplex);
  require_dtype("dtype", dtype, kNumbers | kComplex);
  require_implemented(kReals.has(dtype), "a mean in {}", dtype);
  const Axes axes(self, dim);
  accumulate(plan, {.kind = Kind::sum, .divisor = axes.count_in(self)}, self, axes, keep_dim, dtype, out);
}

ACLNN(Prod, prod)(Plan& plan, const Tensor& self, Dtype dtype, const Out& out) {
  accumulate(plan, {Kind::product}, self, Axes(self, {}), false, dtype, as_number(out));
}

ACLNN(ProdDim, prod)(Plan& plan, const Tensor& self, int64_t dim, bool keep_dim, Dtype dtype, const Out& out) {
  accumulate(plan, {Kind::product}, self, Axes(self, {&dim, 1}), keep_dim, dtype, out);
}

ACLNN(Norm, norm)(Plan& plan, const Tensor& self, const Scalar& p_scalar, Ints dim, bool keepdim, const Out& out) {
  require_dtype(self, kFloats);
  require_dtype(out, kFloats);
  const Axes axes(self, dim);
  const Tensor result = checked(out, axes.result_shape(self, keepdim));
  const auto p = static_cast<float>(p_scalar.real);
  require(axes.count_in(self) != 0 || (p >= 0 && std::isfinite(p)), "self of shape {} has no norm of order {}",
          self.shape, p);
  prim::Reduce reduce{.kind = Kind::sum, .of_magnitudes = true, .power = p, .root = p == 0 ? 1 : p};
  if (std::isinf(p)) reduce = {.kind = p > 0 ? Kind::max : Kind::min, .of_magnitudes = true};
  reduce_axes(plan, reduce, self, axes, result);
}

ACLNN(Amax, amax)(Plan& plan, const Tensor& self, Ints dim, bool keep_dim, const Out& out) {
  find_extremes(plan, Kind::max, self, dim, keep_dim, out, {});
}

ACLNN(Amin, amin)(Plan& plan, const Tensor& self, Ints dim, bool keep_dim, const Out& out) {
  find_extremes(plan, Kind::min, self, dim, keep_dim, out, {});
}

ACLNN(Max, max)(Plan& plan, const Tensor& self, const Out& out) {
  find_extremes(plan, Kind::max, self, {}, false, as_number(out), {});
}

ACLNN(Min, min)(Plan& plan, const Tensor& self, const Out& out) {
  find_extremes(plan, Kind::min, self, {}, false, as_number(out), {});
}

ACLNN(ArgMax, argmax)(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Out& out) {
  find_extremes(plan, Kind::max, self, {&dim, 1}, keepdim, {}, out);
}

ACLNN(ArgMin, argmin)(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Out& out) {
  find_extremes(plan, Kind::min, self, {&dim, 1}, keepdim, {}, out);
}

ACLNN(MaxDim, max_dim)(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Out& out, const Out& indices) {
  find_extremes(plan, Kind::max, self, {&dim, 1}, keepdim, out, indices);
}

ACLNN(MinDim, min_dim)(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Out& out, const Out& indices) {
  find_extremes(plan, Kind::min, self, {&dim, 1}, keepdim, out, indices);
}

}  // namespace uncanny::ops
