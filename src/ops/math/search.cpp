// Operators that look for values, and count them.
#include <cmath>

#include "ops/declared/math/compare.h"
#include "ops/declared/math/reduce.h"
#include "ops/fill.h"
#include "ops/lines.h"
#include "ops/map.h"
#include "ops/places.h"
#include "primitives/intervals.h"

namespace uncanny::ops {
namespace {

// `dtype` is the one in which the two meet.
void search(Plan& plan, const Tensor& sequence, const Tensor& self, Dtype dtype, bool out_int32, bool right,
            const Tensor& sorter, const Tensor& out) {
  require_dtype(sequence, kNumbers | kBool);
  require_dtype(self, kNumbers | kBool);
  require_dtype(sorter, kIndices);
  require_dtype(out, {out_int32 ? Dtype::i32 : Dtype::i64});
  require_rank(sequence, 1, kMostDimensions);
  require(sequence.rank() == 1 || (self.rank() != 0 && self.shape.without(-1) == sequence.shape.without(-1)),
          "{} of shape {} and {} of shape {} may differ only in their last dimensions", sequence.name, sequence.shape,
          self.name, self.shape);
  require_shape(sorter, sequence.shape);
  require_shape(out, self.shape);
  const auto prepared = [&](const Tensor& tensor) {
    return plan.contiguous(plan.cast(tensor, dtype), compute_type(dtype));
  };
  Tensor sorted = prepared(sequence);
  if (sorter) {
    const Places places = Places::of_elements(sorted, sorted.rank() - 1, sorter);
    sorted = plan.temporary(sorted.shape, sorted.dtype);
    places.gather(plan, sorted);
  }
  plan.add(prim::Search{right}, {sorted, prepared(self)}, {plan.contiguous_output(out, Dtype::i64)});
}

}  // namespace

ACLNN(SearchSorted, searchsorted)(Plan& plan, const Tensor& sorted_sequence, const Tensor& self, bool out_int32,
                                  bool right, const Optional& sorter, const Out& out) {
  const Dtype dtype = self.rank() == 0 && can_cast(self.dtype, sorted_sequence.dtype)
                          ? sorted_sequence.dtype
                          : promoted(sorted_sequence.dtype, self.dtype);
  search(plan, sorted_sequence, self, dtype, out_int32, right, sorter, out);
}

ACLNN(SearchSorteds, searchsorted)(Plan& plan, const Tensor& sorted_sequence, const Scalar& self, bool out_int32,
                                   bool right, const Optional& sorter, const Out& out) {
  require_dtype(sorted_sequence, kNumbers | kBool);
  SearchSorted(plan, sorted_sequence, number(plan, self, promoted(sorted_sequence.dtype, self)), out_int32, right,
               sorter, out.shape == Dims{1} ? out.selected(0, 0) : out);
}

ACLNN(Bucketize, bucketize)(Plan& plan, const Tensor& self, const Tensor& boundaries, bool out_int32, bool right,
                            const Out& out) {
  require_rank(boundaries, 1, 1);
  SearchSorted(plan, boundaries, self, out_int32, right, {}, out);
}

ACLNN(IsInTensorScalar, isin_tensor_scalar, isin)(Plan& plan, const Tensor& element, const Scalar& test_element,
                                                  bool /*assume_unique*/, bool invert, const Out& out) {
  require_dtype(out, kBool);
  (invert ? NeScalar : EqScalar)(plan, element, test_element, out);
}

ACLNN(IsInScalarTensor, isin)(Plan& plan, const Scalar& element, const Tensor& test_elements, bool /*assume_unique*/,
                              bool invert, const Out& out) {
  require_dtype(out, kBool);
  require_shape(out, {});
  const Tensor matches = plan.temporary(test_elements.shape, Dtype::boolean);
  EqScalar(plan, test_elements, element, matches);
  Any(plan, matches, {}, false, out);
  if (invert) LogicalNot(plan, out, out);
}

// With `min` equal to `max`, the range is the data's.
ACLNN(Histc, histc)(Plan& plan, const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max,
                    const Out& out) {
  require_dtype(self, kNumbers);
  require_dtype(out, kNumbers);
  require(bins > 0 && bins < INT32_MAX, "bins is {}; it must be 1 to {}", bins, INT32_MAX - 1);
  require(std::isfinite(min.real) && std::isfinite(max.real) && min.real <= max.real,
          "min is {} and max is {}; they must be finite and in order", min.real, max.real);
  require_shape(out, {bins});
  if (self.is_empty()) return fill(plan, out, 0);
  const Tensor values = plan.contiguous(self, kFloats.has(self.dtype) ? Dtype::f32 : Dtype::f64);
  const Tensor range = min.real == max.real ? plan.temporary({2}, values.dtype) : Tensor{};
  if (range) {
    Min(plan, values, range.selected(0, 0));
    Max(plan, values, range.selected(0, 1));
  }
  plan.add(prim::Histogram{min.real, max.real}, {values, range}, {plan.contiguous_output(out, Dtype::i64)});
}

// The caller gives `out` a bin for each value.
ACLNN(Bincount, bincount)(Plan& plan, const Tensor& self, const Optional& weights, int64_t minlength, const Out& out) {
  require_rank(self, 1, 1);
  require_rank(out, 1, 1);
  require_dtype(out, kNumbers);
  require(minlength >= 0 && minlength <= out.count(), "minlength is {}; it must be 0 to {}, the length of out",
          minlength, out.count());
  fill(plan, out, 0);
  if (self.is_empty()) return;
  require_dtype(self, kIntegers);
  require_dtype(weights, kNumbers | kBool);
  require_shape(weights, self.shape);
  add_slices(plan, out, 0, plan.cast(self, widened(self.dtype)), weights ? weights : number(plan, 1, out.dtype));
}

}  // namespace uncanny::ops
