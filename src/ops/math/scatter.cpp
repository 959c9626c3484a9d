// Operators that write where an index says: whole slices, or single elements.
#include <cmath>

#include "ops/fill.h"
#include "ops/lines.h"
#include "ops/map.h"
#include "ops/places.h"

namespace uncanny::ops {
namespace {

// The values of `reduce`. The first three are Update's.
enum class Reduction : uint8_t { assign, add, multiply, max, min, mean };

// Checks that `source` has a slice for each index.
Places slices_for(const Tensor& out, int64_t dim, const Tensor& index, const Tensor& source) {
  require_dtype(out, kAnyDtype);
  require_dtype(index, kIndices);
  require_same_dtype(source, out);
  require_rank(index, 0, 1);
  const Places places = Places::of_slices(at_least_1d(out), axis_of(dim, out), at_least_1d(index));
  require_shape(at_least_1d(source), places.shape());
  return places;
}

void fill_slices(Plan& plan, const Tensor& out, int axis, const Tensor& positions, const Scalar& value) {
  require_dtype(out, kAnyDtype);
  Places::of_slices(at_least_1d(out), axis, positions).scatter(plan, Update::assign, number(plan, value, out.dtype));
}

// The part of `src` that an index of single elements takes.
Tensor elements_for(const Tensor& out, const Tensor& index, const Tensor& src) {
  require_dtype(out, kAnyDtype - kWideUnsigned);
  require_dtype(index, kIndices);
  require_same_dtype(src, out);
  const Tensor positions = at_least_1d(index), values = at_least_1d(src);
  if (index.is_empty()) return values;
  require(positions.rank() == values.rank() && std::ranges::equal(positions.shape, values.shape, std::less_equal()),
          "index of shape {} does not fit within src of shape {}", index.shape, src.shape);
  return values.restrided(positions.shape, values.strides);
}

// What changes nothing that it meets.
Scalar identity_of(Reduction reduction, Dtype dtype) {
  if (reduction != Reduction::max && reduction != Reduction::min) return reduction == Reduction::multiply ? 1 : 0;
  const double farthest = dtype == Dtype::i32 ? (reduction == Reduction::max ? INT32_MIN : INT32_MAX)
                                              : (reduction == Reduction::max ? -HUGE_VAL : HUGE_VAL);
  return kReals.has(dtype) ? Scalar(farthest) : Scalar::whole(Scalar(farthest).integer);
}

void divide_by_counts(Plan& plan, const Tensor& totals, int axis, const Tensor& index, bool includes_self) {
  const Tensor counts = plan.temporary(totals.shape, compute_type(totals.dtype));
  fill(plan, counts, 1);
  const Places places = Places::of_elements(counts, axis, index);
  if (!includes_self) places.scatter(plan, Update::assign, number(plan, 0, counts.dtype));
  places.scatter(plan, Update::add, number(plan, 1, counts.dtype));
  map(plan, kReals.has(totals.dtype) ? Formula::divide : Formula::floor_divide, totals.dtype, {totals, counts}, totals);
}

// As in PyTorch, short floats are rounded once, however many meet.
void scatter_elements(Plan& plan, const Tensor& out, int64_t dim, const Tensor& index, const Tensor& values,
                      Reduction reduction, bool includes_self = true) {
  const int axis = axis_of(dim, out);
  if (index.is_empty()) return;
  const Tensor table = at_least_1d(out), positions = at_least_1d(index);
  if (reduction == Reduction::assign) {
    return Places::of_elements(table, axis, positions).scatter(plan, Update::assign, values);
  }
  const bool is_extreme = reduction == Reduction::max || reduction == Reduction::min;
  if (reduction > Reduction::multiply) require_dtype(out, is_extreme ? kNumbers | kBool : kNumbers);
  require(table.shape[axis] != 0, "index chooses from a dimension of {} that is empty", out.name);
  const Dtype dtype = total_type(is_extreme ? widened(out.dtype) : out.dtype);
  change_as(plan, table, dtype, [&](const Tensor& totals) {
    const Places places = Places::of_elements(totals, axis, is_extreme ? plan.cast(positions, Dtype::i64) : positions);
    if (!includes_self) places.scatter(plan, Update::assign, number(plan, identity_of(reduction, dtype), dtype));
    const Tensor terms = plan.cast(values, dtype);
    if (is_extreme) {
      return plan.add(prim::ScatterExtreme{reduction == Reduction::max}, {terms, places.index}, {places.table});
    }
    places.scatter(plan, reduction == Reduction::multiply ? Update::multiply : Update::add, terms);
    if (reduction == Reduction::mean) divide_by_counts(plan, totals, axis, positions, includes_self);
  });
}

Reduction plain_reduction(int64_t reduce) {
  require(reduce >= 0 && reduce <= 2, "reduce is {}; it must be 0 (assign), 1 (add) or 2 (multiply)", reduce);
  return static_cast<Reduction>(reduce);
}

}  // namespace

ACLNN(InplaceIndexCopy, index_copy)(Plan& plan, const InOut& self_ref, int64_t dim, const Tensor& index,
                                    const Tensor& source) {
  slices_for(self_ref.out, dim, index, source).scatter(plan, Update::assign, source);
}

ACLNN(IndexCopy, index_copy)(Plan& plan, const Tensor& self_ref, int64_t dim, const Tensor& index, const Tensor& source,
                             const Out& out_ref) {
  start_from(plan, self_ref, out_ref);
  InplaceIndexCopy(plan, {out_ref, out_ref}, dim, index, source);
}

ACLNN(IndexAdd, index_add)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                           const Scalar& alpha, const Out& out) {
  require_dtype(self, kAnyDtype);
  require_same_dtype(out, self);
  require_shape(out, self.shape);
  slices_for(out, dim, index, source);
  Tensor terms = source;
  if (alpha.real != 1) {
    terms = plan.temporary(source.shape, total_type(source.dtype));
    map(plan, Formula::multiply, terms.dtype, {source, alpha}, terms);
  }
  sum_slices(plan, at_least_1d(self), at_least_1d(out), axis_of(dim, out), at_least_1d(index), at_least_1d(terms));
}

// The mode only tunes the device's kernel.
ACLNN(IndexAddV2, index_add_v2)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                                const Scalar& alpha, int64_t /*mode*/, const Out& out) {
  IndexAdd(plan, self, dim, index, source, alpha, out);
}

ACLNN(InplaceIndexFillTensor, index_fill_tensor)(Plan& plan, const InOut& self_ref, int64_t dim, Ints index,
                                                 const Scalar& value) {
  const int axis = axis_of(dim, self_ref.out);
  const int64_t length = at_least_1d(self_ref.out).shape[axis];
  std::vector<int64_t> positions;
  for (const int64_t at : index) {
    require(at >= -length && at < length, "index holds {}; it must be {} to {}", at, -length, length - 1);
    positions.push_back(at < 0 ? at + length : at);
  }
  fill_slices(plan, self_ref.out, axis, plan.constant(positions), value);
}

ACLNN(IndexFillTensor, index_fill_tensor)(Plan& plan, const Tensor& self, int64_t dim, Ints index, const Scalar& value,
                                          const Out& out) {
  start_from(plan, self, out);
  InplaceIndexFillTensor(plan, {out, out}, dim, index, value);
}

ACLNN(InplaceIndexFill, index_fill)(Plan& plan, const InOut& self_ref, int64_t dim, const Tensor& index,
                                    const Scalar& value) {
  require_dtype(index, kIndices);
  require_rank(index, 0, 1);
  const int axis = axis_of(dim, self_ref.out);
  fill_slices(plan, self_ref.out, axis, wrapped(plan, index, at_least_1d(self_ref.out).shape[axis]), value);
}

ACLNN(IndexFill, index_fill)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
                             const Out& out) {
  start_from(plan, self, out);
  InplaceIndexFill(plan, {out, out}, dim, index, value);
}

ACLNN(InplaceScatter, scatter)(Plan& plan, const InOut& self_ref, int64_t dim, const Tensor& index, const Tensor& src,
                               int64_t reduce) {
  scatter_elements(plan, self_ref.out, dim, index, elements_for(self_ref.out, index, src), plain_reduction(reduce));
}

ACLNN(Scatter, scatter)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                        int64_t reduce, const Out& out) {
  start_from(plan, self, out);
  InplaceScatter(plan, {out, out}, dim, index, src, reduce);
}

ACLNN(InplaceScatterValue, scatter)(Plan& plan, const InOut& self_ref, int64_t dim, const Tensor& index,
                                    const Scalar& value, int64_t reduce) {
  require_dtype(self_ref.out, kAnyDtype - kWideUnsigned);
  require_dtype(index, kIndices);
  scatter_elements(plan, self_ref.out, dim, index, number(plan, value, self_ref.out.dtype), plain_reduction(reduce));
}

ACLNN(ScatterValue, scatter)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
                             int64_t reduce, const Out& out) {
  start_from(plan, self, out);
  InplaceScatterValue(plan, {out, out}, dim, index, value, reduce);
}

ACLNN(ScatterAdd, scatter_add)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                               const Out& out) {
  Scatter(plan, self, dim, index, src, fmt::underlying(Reduction::add), out);
}

ACLNN(InplaceScatterReduce, scatter_reduce)(Plan& plan, const InOut& self_ref, int64_t dim, const Tensor& index,
                                            const Tensor& src, int64_t reduce, bool include_self) {
  require(reduce >= 0 && reduce <= 5,
          "reduce is {}; it must be 0 (assign), 1 (add), 2 (multiply), 3 (max), 4 (min) or 5 (mean)", reduce);
  scatter_elements(plan, self_ref.out, dim, index, elements_for(self_ref.out, index, src),
                   static_cast<Reduction>(reduce), include_self);
}

ACLNN(ScatterReduce, scatter_reduce)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index,
                                     const Tensor& src, int64_t reduce, bool include_self, const Out& out) {
  start_from(plan, self, out);
  InplaceScatterReduce(plan, {out, out}, dim, index, src, reduce, include_self);
}

ACLNN(InplacePut, put)(Plan& plan, const InOut& self_ref, const Tensor& index, const Tensor& source, bool accumulate) {
  const Tensor& out = self_ref.out;
  require_dtype(out, kAnyDtype);
  require_dtype(index, kIndices);
  require_same_dtype(source, out);
  require(source.count() == index.count(), "source has {} elements; it must have {}, as index has", source.count(),
          index.count());
  const Tensor dense = plan.contiguous(out), row = dense.restrided({out.count()}, {1});
  const Tensor positions = wrapped(plan, index, out.count()).restrided({index.count()}, {1});
  const Tensor values = plan.reshaped(source, positions.shape);
  accumulate ? add_slices(plan, row, 0, positions, values)
             : Places::of_slices(row, 0, positions).scatter(plan, Update::assign, values);
  if (!out.is_contiguous()) plan.copy(dense, out);
}

// Writes each batch's updates along `axis`, from the place that its index gives.
ACLNN(InplaceScatterUpdate, scatter_update)(Plan& plan, const InOut& data, const Tensor& indices, const Tensor& updates,
                                            int64_t axis) {
  const Tensor& out = data.out;
  require_dtype(out, kAnyDtype);
  require_dtype(indices, kIndices);
  require_same_dtype(updates, out);
  require_rank(out, 2, kMostDimensions);
  require_rank(updates, out.rank(), out.rank());
  require_implemented(indices.rank() <= 1, "indices of {} dimensions", indices.rank());
  const int along = axis_of(axis, out, "axis");
  require(along != 0, "axis is {}, which is the batch's", axis);
  require_shape(at_least_1d(indices), {updates.shape[0]});
  require_shape(updates, out.shape.with(0, std::min(updates.shape[0], out.shape[0])).with(along, updates.shape[along]));
  const Tensor positions = plan.temporary({updates.shape[0], updates.shape[along]}, Dtype::i64);
  map(plan, Formula::add, Dtype::i64, {at_least_1d(indices).unsqueezed(1), counting(plan, positions.shape[1]), 1},
      positions);
  const Dims strides = Dims::filled(out.rank(), 0).with(0, positions.strides[0]).with(along, 1);
  Places::of_elements(out, along, positions.restrided(updates.shape, strides)).scatter(plan, Update::assign, updates);
}

// `uniqueIndices` says which of the new entries each entry goes to, and `uniqueLen` has an element for each new one.
ACLNN(CoalesceSparse, coalesce_sparse)(Plan& plan, const Tensor& unique_len, const Tensor& unique_indices,
                                       const Tensor& indices, const Tensor& values, const Out& new_indices_out,
                                       const Out& new_values_out) {
  require_rank(values, 1, kMostDimensions);
  require_rank(indices, 2, 2);
  require_shape(new_indices_out, indices.shape.with(0, unique_len.count()));
  require_shape(new_values_out, values.shape.with(0, unique_len.count()));
  slices_for(new_indices_out, 0, unique_indices, indices).scatter(plan, Update::assign, indices);
  slices_for(new_values_out, 0, unique_indices, values);
  sum_slices(plan, {}, new_values_out, 0, at_least_1d(unique_indices), values);
}

}  // namespace uncanny::ops
