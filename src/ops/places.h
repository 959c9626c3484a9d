// What the operators that read or write through indices share.
#pragma once

#include "ops/checks.h"
#include "primitives/gather.h"

namespace uncanny::ops {

using Update = prim::Scatter::Update;

inline constexpr Dtypes kMasks = {Dtype::boolean, Dtype::u8};

inline Tensor at_least_1d(const Tensor& tensor) { return tensor.rank() == 0 ? tensor.unsqueezed(0) : tensor; }

// The operands of a gather or a scatter.
struct Places {
  // An index that chooses whole slices, with its dimensions in place of `axis`.
  static Places of_slices(const Tensor& self, int axis, const Tensor& index);
  // An index that chooses single elements along `axis`.
  static Places of_elements(const Tensor& self, int axis, const Tensor& index);

  const Dims& shape() const { return index.shape; }

  void gather(Plan& plan, const Tensor& out) const { plan.add(prim::Gather{}, {table, index}, {out}); }
  // The values have the table's dtype, and are broadcast. Short floats can only be assigned.
  void scatter(Plan& plan, Update update, const Tensor& values) const;

  Tensor table, index;
};

// The index, with those that count from the end of a dimension made to count from its start.
Tensor wrapped(Plan& plan, const Tensor& index, int64_t length);

// A tensor of no dimensions.
Tensor number(Plan& plan, const Scalar& value, Dtype dtype);

// 0, 1, 2 and so on, as INT64.
Tensor counting(Plan& plan, int64_t count);

// For the forms that leave `self` as it is.
void start_from(Plan& plan, const Tensor& self, const Tensor& out);

inline Dtype total_type(Dtype dtype) { return kFloats.has(dtype) ? Dtype::f32 : dtype; }

// Calls `change` with the tensor, or with a copy of it in `dtype` that is then copied back.
template <typename Change>
void change_as(Plan& plan, const Tensor& tensor, Dtype dtype, const Change& change) {
  const Tensor changed = plan.cast(tensor, dtype);
  change(changed);
  if (dtype != tensor.dtype) plan.copy(changed, tensor);
}

// Adds slices of any dtype where an index of one dimension says. Short floats are rounded once, however many meet.
void add_slices(Plan& plan, const Tensor& out, int axis, const Tensor& index, const Tensor& source);

// The same, after a copy of `start`, or zeros if that is absent. The source is not broadcast.
void sum_slices(Plan& plan, const Tensor& start, const Tensor& out, int axis, const Tensor& index,
                const Tensor& source);

// For an output whose length only the data show: it must be contiguous, and takes `shape` but for that length, which a
// step is to leave in the result.
Tensor length_to_find(Plan& plan, const Tensor& out, const Dims& shape, int axis);

}  // namespace uncanny::ops
