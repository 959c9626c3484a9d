// Each form puts equal elements or slices side by side, and keeps the first of each run. No NaN equals another.
#include "ops/declared/math/reduce.h"
#include "ops/fill.h"
#include "ops/lines.h"
#include "ops/map.h"
#include "ops/places.h"
#include "primitives/masks.h"
#include "primitives/scan.h"
#include "primitives/sort.h"

namespace uncanny::ops {
namespace {

constexpr Dtypes kComparable = kNumbers | kBool | Dtypes{Dtype::u16};

// Those that are not wanted are absent.
struct Results {
  Tensor values, inverse, counts;
};

// Checks the outputs for so many elements or slices.
Results results(const Tensor& self, const Tensor& values, const Tensor& inverse, const Dims& inverse_shape,
                const Tensor& counts) {
  require_dtype(self, kComparable);
  require_same_dtype(values, self);
  require_dtype(inverse, kIndices);
  require_dtype(counts, kIndices);
  require_shape(inverse, inverse_shape);
  return {values, inverse, counts};
}

Tensor if_wanted(bool is_wanted, const Tensor& out) { return is_wanted ? out : Tensor{}; }

Tensor as_slices(const Tensor& dense, int axis) {
  const Dims shape = {dense.shape.first(axis).product(), dense.shape[axis],
                      dense.shape.last(dense.rank() - axis - 1).product()};
  return dense.restrided(shape, dense_strides(shape));
}

// Marks each slice that differs from the one before it, and the first.
Tensor run_starts(Plan& plan, const Tensor& slices) {
  const int64_t count = slices.shape[1];
  const Tensor starts = plan.temporary({count}, Dtype::boolean);
  if (count == 0) return starts;
  fill(plan, starts.sliced(0, 0, 1), 1);
  const Tensor rest = starts.sliced(0, 1, count - 1), later = slices.sliced(1, 1, count - 1);
  const bool are_elements = slices.count() == count;
  const Tensor differs = are_elements ? rest.broadcast_to(later.shape.first(2)).unsqueezed(2)
                                      : plan.temporary(later.shape, Dtype::boolean);
  map(plan, Formula::unequal, compute_type(slices.dtype), {later, slices.sliced(1, 0, count - 1)}, differs);
  if (!are_elements) Amax(plan, differs, std::array<int64_t, 2>{0, 2}, false, rest);
  return starts;
}

void count_runs(Plan& plan, const Tensor& starts, const Tensor& counts) {
  const int64_t count = starts.count(), room = std::min(count, counts.count());
  const Tensor places = plan.temporary({count + 1}, Dtype::i64);
  fill(plan, places, Scalar::whole(count));
  plan.add(prim::Locate{}, {starts}, {places, length_to_find(plan, counts, {count}, 0)});
  map(plan, Formula::add, Dtype::i64, {places.sliced(0, 1, room), places.sliced(0, 0, room), -1},
      counts.restrided({room}, {1}));
}

// `order` says where each slice came from, and is absent if none has moved.
void number_runs(Plan& plan, const Tensor& starts, const Tensor& order, const Tensor& inverse) {
  if (starts.is_empty()) return;
  const Tensor row = plan.contiguous_output(inverse, Dtype::i64).restrided(starts.shape, {1});
  const Tensor runs = order ? plan.temporary(starts.shape, Dtype::i64) : row;
  plan.copy(starts, runs);
  fill(plan, runs.sliced(0, 0, 1), 0);
  plan.add(prim::Scan{0}, {runs}, {runs});
  if (order) Places::of_slices(row, 0, order).scatter(plan, Update::assign, runs);
}

// `arranged` is contiguous.
void keep_firsts(Plan& plan, const Tensor& arranged, int axis, const Tensor& order, const Results& out) {
  const Tensor slices = as_slices(arranged, axis);
  const int64_t each = slices.shape[0] * slices.shape[2];
  require(each != 0, "self has the shape {}, whose slices are empty", arranged.shape);
  require(!out.counts || out.counts.count() >= std::min(out.values.count() / each, slices.shape[1]),
          "{} has the shape {}, which has less room than {}", out.counts.name, out.counts.shape, out.values.name);
  const Tensor starts = run_starts(plan, slices);
  plan.add(prim::Compress{}, {starts, slices}, {out.values, length_to_find(plan, out.values, arranged.shape, axis)});
  if (out.counts) count_runs(plan, starts, out.counts);
  if (out.inverse) number_runs(plan, starts, order, out.inverse);
}

Tensor flattened(Plan& plan, const Tensor& self, Dtype dtype) {
  return plan.contiguous(self, dtype).restrided({self.count()}, {1});
}

void unique_elements(Plan& plan, const Tensor& self, const Results& out) {
  require_implemented(self.count() <= prim::Sort::kLongestRow, "sorting 2^32 elements or more");
  const Tensor row = flattened(plan, self, widened(self.dtype));
  const Tensor sorted = plan.temporary(row.shape, row.dtype), order = plan.temporary(row.shape, Dtype::i64);
  plan.add(prim::Sort{false}, {row}, {sorted, order});
  keep_firsts(plan, plan.cast(sorted, self.dtype), 0, order, out);
}

}  // namespace

ACLNN(Unique, unique)(Plan& plan, const Tensor& self, bool /*sorted*/, bool return_inverse, const Out& value_out,
                      const Out& inverse_out) {
  unique_elements(plan, self, results(self, value_out, if_wanted(return_inverse, inverse_out), self.shape, {}));
}

ACLNN(Unique2, unique2)(Plan& plan, const Tensor& self, bool /*sorted*/, bool return_inverse, bool return_counts,
                        const Out& value_out, const Out& inverse_out, const Out& counts_out) {
  unique_elements(plan, self,
                  results(self, value_out, if_wanted(return_inverse, inverse_out), self.shape,
                          if_wanted(return_counts, counts_out)));
}

ACLNN(UniqueConsecutive, unique_consecutive)(Plan& plan, const Tensor& self, bool return_inverse, bool return_counts,
                                             int64_t dim, const Out& value_out, const Out& inverse_out,
                                             const Out& counts_out) {
  constexpr int64_t kNoDim = 1000;
  const int axis = dim == kNoDim ? 0 : axis_of(dim, self);
  const Results out =
      results(self, value_out, if_wanted(return_inverse, inverse_out),
              dim == kNoDim ? self.shape : Dims{at_least_1d(self).shape[axis]}, if_wanted(return_counts, counts_out));
  keep_firsts(plan, dim == kNoDim ? flattened(plan, self, self.dtype) : plan.contiguous(at_least_1d(self)), axis, {},
              out);
}

// As in PyTorch, the inverse is given even if it is not asked for, where there is room for it.
ACLNN(UniqueDim, unique_dim)(Plan& plan, const Tensor& self, bool /*sorted*/, bool return_inverse, int64_t dim,
                             const Out& value_out, const Out& inverse_out, const Out& counts_out) {
  const int axis = axis_of(dim, self);
  const Tensor x = at_least_1d(self);
  const int64_t count = x.shape[axis], width = x.shape.without(axis).product();
  const Results out = results(
      self, value_out, if_wanted(return_inverse || inverse_out.shape == Dims{count}, inverse_out), {count}, counts_out);
  const Tensor rows = plan.contiguous(x.moved(axis, 0), kReals.has(x.dtype) ? Dtype::f64 : Dtype::i64);
  const Tensor order = plan.temporary({count}, Dtype::i64), sorted = plan.temporary(x.shape, x.dtype);
  plan.add(prim::SortRows{}, {rows.restrided({count, width}, {width, 1})}, {order});
  Places::of_slices(x, axis, order).gather(plan, sorted);
  keep_firsts(plan, sorted, axis, order, out);
}

}  // namespace uncanny::ops
