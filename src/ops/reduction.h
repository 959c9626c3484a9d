// What the operators that reduce over a set of axes share.
#pragma once

#include "ops/lines.h"
#include "primitives/reduce.h"

namespace uncanny::ops {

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

  static Axes all_but(int axis) {
    Axes axes({}, {});
    axes.bits_ &= ~(1U << axis);
    return axes;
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

// For results of one element, which clients give either no dimensions or one.
inline Tensor as_number(const Out& out) { return out.shape == Dims{1} ? out.selected(0, 0) : out; }

// The output as a result of this shape, which it must be fit for.
Tensor checked_result(const Out& out, const Dims& shape);

prim::Reduce norm_of_order(const Scalar& order);

// The outputs have the result's shape, with or without the axes.
void reduce_axes(Plan& plan, const prim::Reduce& reduce, const Tensor& self, const Axes& axes, const Tensor& values,
                 const Tensor& indices = {});

// Views tensors of one shape as [sets, outer, channels, inner], where `outer` and `inner` hold the axes to reduce. It
// follows the model's memory if it can, so that the model needs no copy.
class ChannelView {
 public:
  ChannelView(const Tensor& model, const Axes& axes);

  const Dims& shape() const { return shape_; }
  Tensor input(Plan& plan, const Tensor& tensor, Dtype dtype) const;
  Tensor input(Plan& plan, const Tensor& tensor) const { return input(plan, tensor, tensor.dtype); }
  Tensor output(Plan& plan, const Tensor& tensor) const;
  // Where to put a number for each channel.
  Tensor result(Plan& plan, const Tensor& tensor, Dtype dtype) const;

 private:
  bool merges(const Dims& shape);

  Axes axes_;
  Dims order_, shape_;
};

}  // namespace uncanny::ops
