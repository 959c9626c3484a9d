#include "ops/places.h"

#include "ops/complex.h"
#include "ops/fill.h"
#include "primitives/bags.h"
#include "primitives/offers.h"
#include "primitives/patterns.h"

namespace uncanny::ops {
namespace {

// With a row for each slice along the first dimension. Absent unless those are contiguous.
Tensor as_rows(const Tensor& tensor) {
  const std::optional<Tensor> rows = tensor.viewed_as({tensor.shape[0], tensor.shape.without(0).product()});
  return rows && rows->has_contiguous_rows() ? *rows : Tensor();
}

// In one pass over the output. False if that cannot be done, or would not pay: the rows must be worth a visit each, be
// enough to share out, and not go mostly unchosen.
bool sum_rows(Plan& plan, const Tensor& start, const Tensor& out, const Tensor& index, const Tensor& source) {
  constexpr int64_t kLeastRows = 16, kLeastWidth = 16, kMostRowsPerTerm = 8;
  static const bool is_offered = prim::is_offered(prim::RowSums::kName);
  const int64_t rows = out.shape[0];
  if (!is_offered || !kReals.has(out.dtype) || source.dtype != out.dtype || rows < kLeastRows ||
      out.count() < kLeastWidth * rows || rows > kMostRowsPerTerm * index.count()) {
    return false;
  }
  const Tensor totals = as_rows(out), terms = as_rows(source), first = start ? as_rows(start) : start;
  if (!totals || !terms || (start && !first)) return false;
  plan.add(prim::RowSums{}, {terms, index, first}, {totals});
  return true;
}

}  // namespace

Places Places::of_slices(const Tensor& self, int axis, const Tensor& index) {
  require(self.rank() - 1 + index.rank() <= kMostDimensions, "{} and {} give more than {} dimensions", self.name,
          index.name, kMostDimensions);
  Places places = {self, index};
  places.table.shape = places.table.strides = places.index.shape = places.index.strides = {};
  const auto add = [&](int64_t length, int64_t table_stride, int64_t index_stride) {
    places.table.shape.push_back(length);
    places.table.strides.push_back(table_stride);
    places.index.shape.push_back(length);
    places.index.strides.push_back(index_stride);
  };
  for (int i = 0; i < axis; ++i) add(self.shape[i], self.strides[i], 0);
  for (int i = 0; i < index.rank(); ++i) add(index.shape[i], 0, index.strides[i]);
  for (int i = axis + 1; i < self.rank(); ++i) add(self.shape[i], self.strides[i], 0);
  places.table.shape.push_back(self.shape[axis]);
  places.table.strides.push_back(self.strides[axis]);
  return places;
}

Places Places::of_elements(const Tensor& self, int axis, const Tensor& index) {
  require(index.rank() == self.rank(), "index has the shape {}; it must have as many dimensions as {} of shape {}",
          index.shape, self.name, self.shape);
  for (int i = 0; i < self.rank(); ++i) {
    require(i == axis || index.shape[i] <= self.shape[i], "index of shape {} exceeds {} of shape {} in dimension {}",
            index.shape, self.name, self.shape, i);
  }
  return {self.restrided(index.shape + Dims{self.shape[axis]}, self.strides.with(axis, 0) + Dims{self.strides[axis]}),
          index};
}

void Places::scatter(Plan& plan, Update update, const Tensor& values) const {
  if (index.is_empty()) return;
  require(table.shape[-1] != 0, "index chooses from a dimension of {} that is empty", table.name);
  if (update == Update::assign || !kComplex.has(table.dtype)) {
    return plan.add(prim::Scatter{update}, {values.broadcast_to(shape()), index}, {table});
  }
  require_implemented(update == Update::add, "a scatter that multiplies {}", table.dtype);
  const std::array tables = parts_of(table), terms = parts_of(values);
  for (const int part : {0, 1}) Places{tables[part], index}.scatter(plan, update, terms[part]);
}

Tensor wrapped(Plan& plan, const Tensor& index, int64_t length) {
  Tensor positions = plan.temporary(index.shape, Dtype::i64);
  positions.name = index.name;
  plan.add(prim::Subscript{length, 1}, {index, Tensor{}}, {positions});
  return positions;
}

Tensor number(Plan& plan, const Scalar& value, Dtype dtype) {
  const Tensor element = plan.temporary({}, dtype);
  fill(plan, element, value);
  return element;
}

Tensor counting(Plan& plan, int64_t count) {
  const Tensor numbers = plan.temporary({count}, Dtype::i64);
  plan.add(prim::Ramp{0, 1}, {}, {numbers});
  return numbers;
}

void start_from(Plan& plan, const Tensor& self, const Tensor& out) {
  require_dtype(self, kAnyDtype);
  require_same_dtype(out, self);
  require_shape(out, self.shape);
  plan.copy(self, out);
}

void add_slices(Plan& plan, const Tensor& out, int axis, const Tensor& index, const Tensor& source) {
  const Dtype dtype = total_type(out.dtype);
  const auto add = [&](const Tensor& totals, const Tensor& where) {
    Places::of_slices(totals, axis, where).scatter(plan, Update::add, plan.cast(source, dtype));
  };
  if (dtype == out.dtype || 2 * index.count() >= out.shape[axis]) {
    return change_as(plan, out, dtype, [&](const Tensor& totals) { add(totals, index); });
  }
  // Only the chosen slices are widened. Each total gathers at the last of the equal indices, which is the one that
  // wins.
  const Places lasts = Places::of_slices(plan.temporary({out.shape[axis]}, Dtype::i64), 0, index);
  const Tensor last = counting(plan, index.count());
  lasts.scatter(plan, Update::assign, last);
  lasts.gather(plan, last);
  const Places places = Places::of_slices(out, axis, index);
  const Tensor chosen = plan.temporary(places.shape(), out.dtype);
  places.gather(plan, chosen);
  change_as(plan, chosen, dtype, [&](const Tensor& totals) { add(totals, last); });
  places.scatter(plan, Update::assign, chosen);
}

void sum_slices(Plan& plan, const Tensor& start, const Tensor& out, int axis, const Tensor& index,
                const Tensor& source) {
  if (axis == 0 && sum_rows(plan, start, out, index, source)) return;
  start ? plan.copy(start, out) : fill(plan, out, 0);
  add_slices(plan, out, axis, index, source);
}

Tensor length_to_find(Plan& plan, const Tensor& out, const Dims& shape, int axis) {
  require(out.is_contiguous(), "{} has the strides {}; it must be contiguous", out.name, out.strides);
  const Tensor length = plan.temporary({}, Dtype::i64);
  plan.shorten(out, shape, axis, length);
  return length;
}

}  // namespace uncanny::ops
