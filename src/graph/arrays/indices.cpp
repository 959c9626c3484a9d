#include "graph/arrays/arrays.h"

namespace uncanny::graph {
namespace {

// The row that each subscript chooses once the first axes of x are one. The first `batch_axes` choose themselves.
Value rows_of(const Value& x, const Value& index, int64_t batch_axes) {
  const int64_t count = index.length(-1);
  require(batch_axes >= 0 && batch_axes < index.rank() && batch_axes + count <= x.rank(),
          "indices of shape {} do not fit the shape {}", index.shape(), x.shape());
  const Dims batch = x.shape().first(static_cast<int>(batch_axes)), shape = index.shape().without(-1);
  Value rows = reshape(counting(batch.product()), batch + Dims::filled(shape.size() - batch.size(), 1));
  for (int64_t i = 0; i < count; ++i) {
    const int64_t length = x.length(batch_axes + i);
    rows = rows * Scalar::whole(length) + wrapped(select(index, -1, i), length);
  }
  return broadcast(rows, shape);
}

Value sort_order(const Value& vector) { return emit("uncanny::SortRows", {unsqueeze(vector, {1})}); }

}  // namespace

Value wrapped(const Value& index, int64_t length) {
  require(kIntegers.has(index.dtype()), "indices are {}, and no integers", index.dtype());
  const Value usable = kIndices.has(index.dtype()) ? index : cast(index, Dtype::i64);
  return emit("uncanny::Wrap", {usable}, {{"length", length}});
}

Value gather(const Value& x, const Value& index, int64_t axis, int64_t batch_axes) {
  const int at = x.axis(axis);
  if (batch_axes < 0) batch_axes += index.rank();
  if (batch_axes == 0 && index.rank() == 0 && index.is_constant()) return select(x, at, index.integer());
  if (batch_axes == 0) return emit("GatherV2", {x, wrapped(index, x.length(at)), integers({at})});
  require(batch_axes > 0 && batch_axes <= at, "batch_dims is {}, and the axis {}", batch_axes, at);
  // The axes between the batch's and the chosen one go behind, and come back.
  Value found = gather_nd(moved(x, at, batch_axes), unsqueeze(index, {-1}), batch_axes);
  for (int64_t i = 0; i < at - batch_axes; ++i) found = moved(found, index.rank() + i, batch_axes + i);
  return found;
}

Value gather_elements(const Value& x, const Value& index, int64_t axis) {
  return emit("GatherElements", {x, wrapped(index, x.length(axis))}, {{"dim", x.axis(axis)}});
}

Value gather_nd(const Value& x, const Value& index, int64_t batch_axes) {
  const Value rows = rows_of(x, index, batch_axes);
  return gather(flatten(x, 0, static_cast<int>(batch_axes + index.length(-1))), rows, 0);
}

Value scatter_elements(const Value& x, const Value& index, const Value& updates, int64_t axis,
                       const std::string& reduction) {
  return emit("ScatterElements", {x, wrapped(index, x.length(axis)), updates},
              {{"axis", x.axis(axis)}, {"reduction", reduction}});
}

Value scatter_nd(const Value& x, const Value& index, const Value& updates, const std::string& reduction) {
  const Value rows = rows_of(x, index, 0), table = flatten(x, 0, static_cast<int>(index.length(-1)));
  const Dims shape = {rows.count(), table.shape().without(0).product()};
  const Value places = broadcast(reshape(rows, {shape[0], 1}), shape);
  return reshape(emit("ScatterElements", {flatten(table, 1, table.rank()), places, reshape(updates, shape)},
                      {{"axis", 0}, {"reduction", reduction}}),
                 x.shape());
}

Value nonzero(const Value& x) {
  if (x.count() == 0) return full({0, x.rank()}, 0, Dtype::i64);
  const Values found = emit_all("uncanny::Locate", {cast(x, Dtype::boolean)});
  return slice(found[0], 0, 0, found[1].integer());
}

Values unique(const Value& x, int64_t axis, bool is_sorted) {
  const int64_t count = x.length(axis);
  if (count == 0) return {x, counting(0), counting(0), counting(0)};
  const Value rows = flatten(moved(cast(x, kReals.has(x.dtype()) ? Dtype::f64 : Dtype::i64), axis, 0), 1, x.rank());
  const Value order = emit("uncanny::SortRows", {rows}), sorted = gather(rows, order, 0);
  const Value differs = call("NotEqual", {slice(sorted, 0, 1, count - 1), slice(sorted, 0, 0, count - 1)});
  const Value is_first = concat({full({1}, 1, Dtype::boolean), reduce("ReduceAny", differs, {1}, false)}, 0);
  const Value starts = reshape(nonzero(is_first), {-1});
  Value firsts = gather(order, starts, 0);
  Value counts = concat({slice(starts, 0, 1, starts.count() - 1), integers({count})}, 0) - starts;
  Value kinds = call("Cumsum", {cast(is_first, Dtype::i64), integers({0})}) - 1;
  kinds = scatter_elements(kinds, order, kinds, 0, "none");
  if (!is_sorted) {
    const Value by_place = sort_order(firsts);
    firsts = gather(firsts, by_place, 0);
    counts = gather(counts, by_place, 0);
    kinds = gather(sort_order(by_place), kinds, 0);
  }
  return {gather(x, firsts, axis), firsts, kinds, counts};
}

}  // namespace uncanny::graph
