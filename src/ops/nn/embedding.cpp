// What surrounds a look-up in a table of rows: its gradient, its rescaling, and bags of look-ups.
#include "ops/contiguous_rows.h"
#include "ops/declared/math/reduce.h"
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/places.h"
#include "primitives/bags.h"
#include "primitives/intervals.h"

namespace uncanny::ops {
namespace {

// Divides each row by how often its index occurs.
Tensor over_frequencies(Plan& plan, const Tensor& rows, const Tensor& index, int64_t table_rows) {
  const Dtype dtype = total_type(rows.dtype);
  const Places counts = Places::of_slices(plan.temporary({table_rows}, Dtype::i64), 0, index);
  const Tensor frequencies = plan.temporary(index.shape, Dtype::i64), scaled = plan.temporary(rows.shape, dtype);
  counts.scatter(plan, Update::assign, number(plan, 0, Dtype::i64));
  counts.scatter(plan, Update::add, number(plan, 1, Dtype::i64));
  counts.gather(plan, frequencies);
  map(plan, Formula::divide, dtype, {rows, frequencies.unsqueezed(1)}, scaled);
  return scaled;
}

}  // namespace

// A negative paddingIdx, as an unsigned number, names no row.
ACLNN(EmbeddingDenseBackward, embedding_dense_backward)(Plan& plan, const Tensor& grad, const Tensor& indices,
                                                        uint64_t num_weights, uint64_t padding_idx,
                                                        bool scale_grad_by_freq, const Out& out) {
  require_dtype(grad, kReals);
  require_dtype(indices, kNumbers | kBool);
  require_same_dtype(out, grad);
  require_rank(grad, 1, kMostDimensions);
  const int64_t count = indices.count(), width = grad.shape[-1];
  require(grad.shape.without(-1).product() == count, "grad has the shape {}; it must have a row for each of {} indices",
          grad.shape, count);
  require_shape(out, {static_cast<int64_t>(num_weights), width});
  const Tensor index = plan.reshaped(kIndices.has(indices.dtype) ? indices : plan.cast(indices, Dtype::i64), {count});
  const Tensor rows = plan.reshaped(grad, {count, width});
  sum_slices(plan, {}, out, 0, index, scale_grad_by_freq ? over_frequencies(plan, rows, index, out.shape[0]) : rows);
  if (padding_idx < num_weights) fill(plan, out.selected(0, static_cast<int64_t>(padding_idx)), 0);
}

// Unlike Renorm, it takes a norm of any order, 0 included.
ACLNN(EmbeddingRenorm, embedding_renorm)(Plan& plan, const InOut& self_ref, const Tensor& indices, double max_norm,
                                         double norm_type) {
  constexpr double kEpsilon = 1e-7;  // PyTorch's
  const Tensor& table = self_ref.out;
  require_dtype(table, kFloats);
  require_dtype(indices, kIndices);
  require_rank(table, 2, 2);
  if (indices.is_empty() || table.shape[1] == 0) return;
  const Tensor index = wrapped(plan, indices, table.shape[0]).restrided({indices.count()}, {1});
  const Places places = Places::of_slices(table, 0, index);
  const Tensor rows = plan.temporary(places.shape(), table.dtype);
  const Tensor factors = plan.temporary({index.count(), 1}, Dtype::f32);
  const Tensor is_long = plan.temporary(factors.shape, Dtype::boolean);
  places.gather(plan, rows);
  Norm(plan, rows, norm_type, std::array<int64_t, 1>{1}, true, factors);
  map(plan, Formula::less, Dtype::f32, {max_norm, factors}, is_long);
  map(plan, Formula::add, Dtype::f32, {factors, kEpsilon, 1}, factors);
  map(plan, Formula::divide, Dtype::f32, {max_norm, factors}, factors);
  map(plan, Formula::select, Dtype::f32, {is_long, factors, 1}, factors);
  map(plan, Formula::multiply, table.dtype, {rows, factors}, rows);
  places.scatter(plan, Update::assign, rows);
}

// Two of the flags matter only to the gradient. `offset2bag` may be empty, and so may `maxIndices` unless the mode is
// max; otherwise it takes the bags' sizes, as in PyTorch.
ACLNN(EmbeddingBag, embedding_bag)(Plan& plan, const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                                   bool /*scale_grad_by_freq*/, int64_t mode, bool /*sparse*/,
                                   const Optional& per_sample_weights, bool include_last_offset, int64_t padding_idx,
                                   const Out& output, const Out& offset2bag, const Out& bag_size,
                                   const Out& max_indices) {
  using Kind = prim::Bags::Kind;
  require_dtype(weight, kReals);
  require_same_dtype(output, weight);
  require_dtype(per_sample_weights, kReals);
  for (const Tensor* whole : {&indices, &offsets, &offset2bag, &bag_size, &max_indices})
    require_dtype(*whole, kIntegers);
  require_rank(weight, 2, 2);
  require_rank(indices, 1, 1);
  require_rank(offsets, 1, 1);
  require_shape(per_sample_weights, indices.shape);
  require(mode >= 0 && mode <= 2, "mode is {}; it must be 0 (sum), 1 (mean) or 2 (max)", mode);
  const auto kind = static_cast<Kind>(mode);
  require(!per_sample_weights || kind == Kind::sum, "perSampleWeights is only for a sum");
  const int64_t bags = offsets.count() - (include_last_offset ? 1 : 0);
  require_shape(output, {bags, weight.shape[1]});
  require_shape(bag_size, {bags});
  if (!offset2bag.is_empty()) require_shape(offset2bag, indices.shape);
  if (kind == Kind::max || !max_indices.is_empty())
    require_shape(max_indices, kind == Kind::max ? output.shape : bag_size.shape);

  const Tensor bounds = plan.temporary({bags + 1}, Dtype::i64);
  plan.copy(offsets, bounds.sliced(0, 0, offsets.count()));
  if (!include_last_offset) fill(plan, bounds.selected(0, bags), Scalar::whole(indices.count()));
  const Tensor sizes = plan.contiguous_output(bag_size, Dtype::i64);
  plan.add(prim::Bags{kind, padding_idx},
           {with_contiguous_rows(plan, weight), plan.contiguous(indices, Dtype::i64), bounds,
            plan.contiguous(per_sample_weights, total_type(weight.dtype))},
           {plan.contiguous_output(output), sizes,
            kind == Kind::max ? plan.contiguous_output(max_indices, Dtype::i64) : Tensor{}});
  if (kind != Kind::max && !max_indices.is_empty()) plan.copy(sizes, max_indices);
  if (offset2bag.is_empty()) return;
  plan.add(prim::Search{.passes_equals = true},
           {bounds.sliced(0, 1, std::max<int64_t>(bags - 1, 0)), counting(plan, indices.count())},
           {plan.contiguous_output(offset2bag, Dtype::i64)});
}

}  // namespace uncanny::ops
