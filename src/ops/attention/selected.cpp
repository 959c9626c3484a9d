#include "ops/attention/selected.h"

#include "ops/contiguous_rows.h"

namespace uncanny::ops::selected {

void require_chip() { require(!is_310p(), "the 310P does not have this operator"); }

void require_layout(Text layout, Text padded) {
  require(layout == padded || layout == "TND", "the layout is {}; it must be {} or TND", layout, padded);
}

bool is_causal(int64_t sparse_mode) {
  require(sparse_mode == default_mask || sparse_mode == right_down_causal, "sparseMode is {}; it must be 0 or 3",
          sparse_mode);
  return sparse_mode == right_down_causal;
}

prim::BestKeys best_blocks(double scale, int64_t compress_size, int64_t compress_stride, int64_t select_size) {
  require(
      compress_stride > 0 && compress_stride <= compress_size && compress_size <= select_size &&
          select_size <= INT32_MAX && compress_size % compress_stride == 0 && select_size % compress_stride == 0,
      "compressStride, compressBlockSize and selectBlockSize are {}, {} and {}; none may be less than the one before, "
      "and the first must divide the others",
      compress_stride, compress_size, select_size);
  return {{false, static_cast<float>(scale)}, select_size / compress_stride, compress_size / compress_stride};
}

QueriesAndKeys::QueriesAndKeys(Plan& plan, Text layout, const Tensor& given_query, const Tensor& given_key,
                               const Tensor& query_rope, const Tensor& key_rope)
    : layout(layout) {
  require_chip();
  require_dtype(given_query, kFloats);
  require_same_dtype(given_key, given_query);
  require(!query_rope == !key_rope, "queryRope and keyRope must be given together");
  query = by_positions(with_rope(plan, given_query, query_rope), layout);
  key = by_positions(with_rope(plan, given_key, key_rope), layout);
  query.name = given_query.name;
  key.name = given_key.name;
  require_groups(query.shape[1], key.shape[1]);
  require_by_heads(key, key.shape.with(0, query.shape[0]).with(3, query.shape[3]));
  require_shape(given_key, given_key.shape.with(-1, given_query.shape[-1]));
}

Tensor QueriesAndKeys::rows_by_key_heads(Plan& plan, const Tensor& given) const {
  Tensor view = by_positions(given, layout);
  require_by_heads(view, {query.shape[0], key.shape[1], query.shape[2], view.shape[3]});
  return with_contiguous_rows(plan, view);
}

Tensor QueriesAndKeys::lists(Plan& plan, const Tensor& indices) const {
  require_dtype(indices, {Dtype::i32});
  return rows_by_key_heads(plan, indices);
}

Tensor QueriesAndKeys::numbers(const Tensor& given) const {
  const Dims& shape = query.shape;
  if (layout == "BNSD") {
    require_shape(given, shape.first(3));
    return given;
  }
  require_shape(given, Dims{shape[0], shape[2], shape[1]}.last(is_packed() ? 2 : 3));
  return (is_packed() ? given.unsqueezed(0) : given).transposed(1, 2);
}

Tensor QueriesAndKeys::by_groups(const Tensor& statistic) const {
  const Dims grouped = {query.shape[0], key.shape[1], query.shape[2], query.shape[1] / key.shape[1]};
  require_dtype(statistic, {Dtype::f32});
  require_shape(statistic, grouped.last(is_packed() ? 3 : 4));
  return (is_packed() ? statistic.unsqueezed(0) : statistic).transposed(2, 3);
}

Tensor QueriesAndKeys::ungrouped(Plan& plan, const Tensor& statistic) const {
  return plan.reshaped(by_groups(statistic), query.shape.first(3));
}

Tensor QueriesAndKeys::locate(Plan& plan, const Tensor& query_lengths, const Tensor& key_lengths) const {
  const int64_t sequences = is_packed() && query_lengths ? query_lengths.count() : query.shape[0];
  for (const Tensor* lengths : {&query_lengths, &key_lengths}) {
    require(!is_packed() || (*lengths && !lengths->is_empty()), "the layout TND needs {}", lengths->name);
    require_dtype(*lengths, {Dtype::i32, Dtype::i64});
    require_shape(*lengths, {sequences});
  }
  require(!table || (key_lengths && table.shape[0] >= sequences), "{} needs {}, and a row for each of {} sequences",
          table.name, key_lengths.name, sequences);
  const Tensor spans = plan.temporary({sequences, prim::Span::kWords}, Dtype::i64);
  plan.add(prim::LocateSequences{{query.shape[2], is_packed()}, {key_room(), is_packed() && !table}},
           {query_lengths, key_lengths}, {spans});
  return spans;
}

}  // namespace uncanny::ops::selected
