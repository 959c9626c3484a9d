// Sparse attention for inference: the indexers that choose each query's keys, and attention over those. Caches may be
// paged.
#include <cmath>

#include "ops/attention/selected.h"
#include "ops/contiguous_rows.h"
#include "ops/expression.h"
#include "ops/fill.h"
#include "ops/recut.h"

namespace uncanny::ops {
namespace {

using selected::QueriesAndKeys;

constexpr Dtypes kHalves = {Dtype::f16, Dtype::bf16};
constexpr int64_t kAbsorbedMode = 2, kPerTile = 2, kScalesInRows = 1;

QueriesAndKeys checked(Text layout, const Tensor& query, const Tensor& key, const Optional& table) {
  selected::require_chip();
  require_dtype(query, kHalves);
  require_dtype(table, {Dtype::i32});
  require_rank(table, 2, 2);
  require_groups(query.shape[1], key.shape[1]);
  if (!table) require_by_heads(key, key.shape.with(0, query.shape[0]));
  return {layout, query, key, table};
}

struct Layouts {
  Layouts(Text of_queries, Text of_keys, const Optional& table) : queries(of_queries), keys(table ? "BSND" : of_keys) {
    selected::require_layout(queries);
    require(of_keys == (table ? "PA_BSND" : queries), "the keys' layout is {}; {} blockTable it must be {}", of_keys,
            table ? "with" : "without", table ? "PA_BSND" : queries);
  }

  Tensor by_keys(Plan& plan, const Tensor& cache) const {
    return by_positions(with_contiguous_rows(plan, cache), keys);
  }

  Text queries, keys;
};

// Beside the keys, as prim::SelectedAttention takes them.
struct Values {
  Tensor value, key_rope = {}, scales = {}, sinks = {};
};

// The statistics are [batch, heads, positions], and may be absent.
void attend(Plan& plan, const QueriesAndKeys& heads, const Values& rest, const Tensor& spans, const Optional& lists,
            const prim::SelectedAttention& attention, const Tensor& result, const Tensor& peaks = {},
            const Tensor& totals = {}) {
  require(attention.choice.key_block > 0, "a block has {} keys; it must have at least one", attention.choice.key_block);
  const int64_t rope_width = rest.key_rope ? rest.key_rope.shape[3] : 0;
  require_by_heads(heads.key, heads.key.shape.with(3, heads.query.shape[3] - rope_width));
  for (const Tensor* rows : {&rest.value, &rest.key_rope}) {
    if (*rows) require_by_heads(*rows, heads.key.shape.with(3, rows->shape[3]));
  }
  require_same_dtype(rest.value, heads.key);
  require_same_dtype(result, heads.query);
  require_by_heads(result, heads.query.shape.with(3, rest.value.shape[3]));
  require_dtype(rest.sinks, {Dtype::f32});
  require_shape(rest.sinks, {heads.query.shape[1]});
  const Tensor out = output_with_contiguous_rows(plan, result), none;
  fill(plan, out, 0);
  fill(plan, peaks, -INFINITY);
  fill(plan, totals, 0);
  plan.add(
      attention,
      {spans, heads.table, lists, none, heads.query, heads.key, rest.value, rest.key_rope, rest.scales, rest.sinks},
      {out, none, peaks, totals});
}

struct Ranking {
  const Tensor &query_lengths, &key_lengths, &table;
  Text query_layout, key_layout;
  int64_t count, sparse_mode;
};

// The scales, if there are any, are those of an INT8 query and of its keys.
void rank_keys(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& weights, const Optional& query_scales,
               const Optional& key_scales, const Ranking& given, const Tensor& indices, const OptionalOut& values) {
  const Layouts layouts(given.query_layout, given.key_layout, given.table);
  require_same_dtype(key, query);
  for (const Tensor* numbers : {&weights, &query_scales, &key_scales, &values}) require_dtype(*numbers, kFloats);
  // BFLOAT16 holds every INT8.
  const Tensor rows = with_contiguous_rows(plan, query_scales ? plan.cast(query, Dtype::bf16) : query);
  const QueriesAndKeys heads =
      checked(layouts.queries, by_positions(rows, layouts.queries), layouts.by_keys(plan, key), given.table);
  require_by_heads(heads.key, heads.key.shape.with(3, heads.query.shape[3]));
  Tensor factors = plan.cast(heads.numbers(weights), Dtype::f32), by_key, none;
  if (query_scales) {
    factors = (Expression(plan, factors) * Expression(plan, heads.numbers(query_scales))).tensor();
    require_shape(key_scales, key.shape.without(-1));
    by_key = by_positions(key_scales.unsqueezed(-1), layouts.keys).selected(3, 0);
  }
  require_dtype(indices, {Dtype::i32});
  const auto ranks = [&](const Tensor& out, double absent) {
    if (!out) return out;
    const Tensor view = by_positions(out, layouts.queries);
    require_by_heads(view, {heads.query.shape[0], heads.key.shape[1], heads.query.shape[2], given.count});
    const Tensor written = output_with_contiguous_rows(plan, view);
    fill(plan, written, absent);
    return written;
  };
  plan.add(prim::BestKeys{{selected::is_causal(given.sparse_mode)}},
           {heads.locate(plan, given.query_lengths, given.key_lengths), given.table, none, none, heads.query, heads.key,
            factors, none, by_key, none, none, none},
           {ranks(indices, -1), ranks(values, -INFINITY)});
}

// Native sparse attention's operands, whose lengths the host has. In TND, each sequence has one query unless
// `query_lengths` counts them.
struct Native {
  Native(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& given_value, const Tensor& table,
         Text layout, Ints query_lengths, Ints key_lengths, int64_t head_count, int64_t key_heads, int64_t page_size)
      : heads(checked(layout == "TND" ? "TND" : "BSND",
                      by_positions(with_contiguous_rows(plan, query), layout, head_count),
                      pages_of(plan, key, key_heads), table)),
        value(pages_of(plan, given_value, key_heads)) {
    require(layout == "TND" || layout == "BSND" || layout == "BSH", "layout is {}; it must be TND, BSND or BSH",
            layout);
    require_same_dtype(key, query);
    require(heads.key.shape[2] == page_size, "pageBlockSize is {}, but the blocks of key have {} rows", page_size,
            heads.key.shape[2]);
    const int64_t count = heads.is_packed() ? std::ssize(key_lengths) : heads.query.shape[0];
    require(table.shape[0] >= count, "{} has {} rows for {} sequences", table.name, table.shape[0], count);
    const std::vector<int64_t> ones(count, 1);
    sequences = spans_of({heads.is_packed() && query_lengths.empty() ? ones : query_lengths, "actualQSeqLen",
                          heads.query.shape[2], heads.is_packed()},
                         {key_lengths, "actualKvSeqLen", heads.key_room(), false}, count);
    spans = constant_spans(plan, sequences);
  }

  static Tensor pages_of(Plan& plan, const Tensor& cache, int64_t key_heads) {
    return by_positions(with_contiguous_rows(plan, cache), cache.rank() == 3 ? "BSH" : "BSND", key_heads);
  }

  QueriesAndKeys heads;
  Tensor value, spans;
  std::vector<prim::Span> sequences;
};

}  // namespace

ACLNN(LightningIndexer, lightning_indexer)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& weights, const Optional& actual_seq_lengths_query,
 const Optional& actual_seq_lengths_key, const Optional& block_table, Text layout_query, Text layout_key,
 int64_t sparse_count, int64_t sparse_mode, int64_t /*pre_tokens*/, int64_t /*next_tokens*/, bool return_values,
 const Out& sparse_indices_out, const OptionalOut& sparse_values_out) {
  uncanny::require(sparse_values_out || !return_values, Status::op_null_parameter, "sparseValuesOut is null");
  rank_keys(plan, query, key, weights, {}, {},
            {actual_seq_lengths_query, actual_seq_lengths_key, block_table, layout_query, layout_key, sparse_count,
             sparse_mode},
            sparse_indices_out, return_values ? sparse_values_out : Tensor{});
}

ACLNN(QuantLightningIndexer, quant_lightning_indexer)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& weights, const Tensor& query_dequant_scale,
 const Tensor& key_dequant_scale, const Optional& actual_seq_lengths_query, const Optional& actual_seq_lengths_key,
 const Optional& block_table, int64_t query_quant_mode, int64_t key_quant_mode, Text layout_query, Text layout_key,
 int64_t sparse_count, int64_t sparse_mode, int64_t /*pre_tokens*/, int64_t /*next_tokens*/, const Out& out) {
  require(query_quant_mode == 0 && key_quant_mode == 0, "queryQuantMode and keyQuantMode must be 0");
  require_dtype(query, {Dtype::i8});
  rank_keys(plan, query, key, weights, query_dequant_scale, key_dequant_scale,
            {actual_seq_lengths_query, actual_seq_lengths_key, block_table, layout_query, layout_key, sparse_count,
             sparse_mode},
            out, {});
}

ACLNN(SparseFlashAttentionV2, sparse_flash_attention_v2)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& sparse_indices,
 const Optional& block_table, const Optional& actual_seq_lengths_query, const Optional& actual_seq_lengths_kv,
 const Optional& query_rope, const Optional& key_rope, const Optional& sinks, double scale_value,
 int64_t sparse_block_size, Text layout_query, Text layout_kv, int64_t sparse_mode, int64_t /*pre_tokens*/,
 int64_t /*next_tokens*/, int64_t /*attention_mode*/, bool return_softmax_lse, const Out& attention_out,
 const OptionalOut& softmax_max, const OptionalOut& softmax_sum) {
  const Layouts layouts(layout_query, layout_kv, block_table);
  require(!query_rope == !key_rope, "queryRope and keyRope must be given together");
  for (const Tensor* rows : {&key, &key_rope}) require_same_dtype(*rows, query);
  uncanny::require((softmax_max && softmax_sum) || !return_softmax_lse, Status::op_null_parameter,
                   "softmaxMax or softmaxSum is null");
  const QueriesAndKeys heads = checked(layout_query, by_positions(with_rope(plan, query, query_rope), layout_query),
                                       layouts.by_keys(plan, key), block_table);
  const auto statistic = [&] {
    return return_softmax_lse ? plan.temporary(heads.query.shape.first(3), Dtype::f32) : Tensor{};
  };
  const Tensor peaks = statistic(), totals = statistic();
  attend(plan, heads, {layouts.by_keys(plan, value), layouts.by_keys(plan, key_rope), {}, sinks},
         heads.locate(plan, actual_seq_lengths_query, actual_seq_lengths_kv), heads.lists(plan, sparse_indices),
         {{.key_block = sparse_block_size, .is_causal = selected::is_causal(sparse_mode)},
          static_cast<float>(scale_value)},
         by_positions(attention_out, layout_query), peaks, totals);
  if (!return_softmax_lse) return;
  const Tensor grouped_peaks = heads.by_groups(softmax_max);
  plan.copy(plan.reshaped(peaks, grouped_peaks.shape), grouped_peaks);
  plan.copy(plan.reshaped(totals, grouped_peaks.shape), heads.by_groups(softmax_sum));
}

ACLNN(SparseFlashAttention, sparse_flash_attention)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& sparse_indices,
 const Optional& block_table, const Optional& actual_seq_lengths_query, const Optional& actual_seq_lengths_kv,
 const Optional& query_rope, const Optional& key_rope, double scale_value, int64_t sparse_block_size, Text layout_query,
 Text layout_kv, int64_t sparse_mode, int64_t pre_tokens, int64_t next_tokens, int64_t attention_mode,
 bool return_softmax_lse, const Out& attention_out, const OptionalOut& softmax_max, const OptionalOut& softmax_sum) {
  SparseFlashAttentionV2(plan, query, key, value, sparse_indices, block_table, actual_seq_lengths_query,
                         actual_seq_lengths_kv, query_rope, key_rope, {}, scale_value, sparse_block_size, layout_query,
                         layout_kv, sparse_mode, pre_tokens, next_tokens, attention_mode, return_softmax_lse,
                         attention_out, softmax_max, softmax_sum);
}

// A key's bytes are its INT8 part, its rotary part in the query's dtype, and a FLOAT scale for each tile of the first.
// A value starts with as many INT8, and has those scales.
ACLNN(KvQuantSparseFlashAttentionV2, kv_quant_sparse_flash_attention_v2)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& sparse_indices,
 const Optional& key_dequant_scale, const Optional& value_dequant_scale, const Optional& block_table,
 const Optional& actual_seq_lengths_query, const Optional& actual_seq_lengths_kv, const Optional& sinks,
 double scale_value, int64_t key_quant_mode, int64_t value_quant_mode, int64_t sparse_block_size, Text layout_query,
 Text layout_kv, int64_t sparse_mode, int64_t /*pre_tokens*/, int64_t /*next_tokens*/, int64_t attention_mode,
 int64_t quant_scale_repo_mode, int64_t tile_size, int64_t rope_head_dim, const Out& attention_out) {
  require(key_quant_mode == kPerTile && value_quant_mode == kPerTile && attention_mode == kAbsorbedMode &&
              quant_scale_repo_mode == kScalesInRows,
          "keyQuantMode, valueQuantMode and attentionMode must be 2, and quantScaleRepoMode 1");
  require(!key_dequant_scale && !value_dequant_scale,
          "keyDequantScale and valueDequantScale are reserved, and must be null");
  require_dtype(key, {Dtype::i8});
  const Layouts layouts(layout_query, layout_kv, block_table);
  const Tensor rows = by_positions(with_contiguous_rows(plan, query), layout_query), bytes = layouts.by_keys(plan, key);
  const Tensor values = layouts.by_keys(plan, value);
  const int64_t width = rows.shape[3] - rope_head_dim;
  require(rope_head_dim > 0 && rope_head_dim % 2 == 0 && width > 0 && tile_size > 0 && tile_size % 4 == 0 &&
              width % tile_size == 0,
          "ropeHeadDim is {} and tileSize {}, which do not cut up a head of {}", rope_head_dim, tile_size,
          rows.shape[3]);
  const int64_t scales_at = width + 2 * rope_head_dim, scale_bytes = 4 * (width / tile_size);
  require_by_heads(bytes, bytes.shape.with(3, scales_at + scale_bytes));
  require(values.shape[3] >= width, "the rows of value have {} bytes; they must have at least {}", values.shape[3],
          width);
  require((bytes.offset | bytes.strides[0] | bytes.strides[1] | bytes.strides[2]) % 4 == 0,
          "the rows of key must start on multiples of 4 bytes");
  const QueriesAndKeys heads = checked(layout_query, rows, bytes.sliced(3, 0, width), block_table);
  attend(plan, heads,
         {values.sliced(3, 0, width), recut(bytes.sliced(3, width, 2 * rope_head_dim), 3, query.dtype),
          recut(bytes.sliced(3, scales_at, scale_bytes), 3, Dtype::f32), sinks},
         heads.locate(plan, actual_seq_lengths_query, actual_seq_lengths_kv), heads.lists(plan, sparse_indices),
         {{.key_block = sparse_block_size, .is_causal = selected::is_causal(sparse_mode)},
          static_cast<float>(scale_value)},
         by_positions(attention_out, layout_query));
}

ACLNN(KvQuantSparseFlashAttention, kv_quant_sparse_flash_attention)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& sparse_indices,
 const Optional& key_dequant_scale, const Optional& value_dequant_scale, const Optional& block_table,
 const Optional& actual_seq_lengths_query, const Optional& actual_seq_lengths_kv, double scale_value,
 int64_t key_quant_mode, int64_t value_quant_mode, int64_t sparse_block_size, Text layout_query, Text layout_kv,
 int64_t sparse_mode, int64_t pre_tokens, int64_t next_tokens, int64_t attention_mode, int64_t quant_scale_repo_mode,
 int64_t tile_size, int64_t rope_head_dim, const Out& attention_out) {
  KvQuantSparseFlashAttentionV2(plan, query, key, value, sparse_indices, key_dequant_scale, value_dequant_scale,
                                block_table, actual_seq_lengths_query, actual_seq_lengths_kv, {}, scale_value,
                                key_quant_mode, value_quant_mode, sparse_block_size, layout_query, layout_kv,
                                sparse_mode, pre_tokens, next_tokens, attention_mode, quant_scale_repo_mode, tile_size,
                                rope_head_dim, attention_out);
}

ACLNN(NsaSelectedAttentionInfer, nsa_selected_attention_infer)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& topk_indices,
 const Optional& atten_mask, const Tensor& block_table, OptionalInts actual_q_seq_len, Ints actual_kv_seq_len,
 Text layout, int64_t num_heads, int64_t num_key_value_heads, int64_t select_block_size, int64_t select_block_count,
 int64_t page_block_size, double scale_value, int64_t sparse_mode, const Out& output) {
  require(!atten_mask && sparse_mode == 0, "attenMask and sparseMode are reserved, and must be null and 0");
  const Native native(plan, query, key, value, block_table, layout, actual_q_seq_len, actual_kv_seq_len, num_heads,
                      num_key_value_heads, page_block_size);
  const bool lacks_positions = !native.heads.is_packed() && topk_indices.rank() == 3;
  const Tensor lists = native.heads.lists(plan, lacks_positions ? topk_indices.unsqueezed(1) : topk_indices);
  require_by_heads(lists, lists.shape.with(3, select_block_count));
  attend(plan, native.heads, {native.value}, native.spans, lists,
         {{.key_block = select_block_size, .is_causal = true}, static_cast<float>(scale_value)},
         by_positions(output, layout, num_heads));
}

ACLNN(NsaCompressAttentionInfer, nsa_compress_attention_infer)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& atten_mask,
 const Tensor& block_table, OptionalInts actual_q_seq_len, Ints actual_cmp_kv_seq_len,
 OptionalInts /*actual_sel_kv_seq_len*/, const Optional& topk_mask, int64_t num_heads, int64_t num_key_value_heads,
 int64_t select_block_size, int64_t select_block_count, int64_t compress_block_size, int64_t compress_block_stride,
 double scale_value, Text layout, int64_t page_block_size, int64_t sparse_mode, const Out& output,
 const Out& topk_output) {
  require(!atten_mask && !topk_mask && sparse_mode == 0,
          "attenMask, topkMask and sparseMode are reserved, and must be null and 0");
  selected::require_layout(layout);
  prim::BestKeys best =
      selected::best_blocks(scale_value, compress_block_size, compress_block_stride, select_block_size);
  const Native native(plan, query, key, value, block_table, layout, actual_q_seq_len, actual_cmp_kv_seq_len, num_heads,
                      num_key_value_heads, page_block_size);
  const QueriesAndKeys& heads = native.heads;
  const Tensor peaks = plan.temporary(heads.query.shape.first(3), Dtype::f32),
               totals = plan.temporary(peaks.shape, Dtype::f32), none;
  attend(plan, heads, {native.value}, native.spans, {}, {{}, static_cast<float>(scale_value)},
         by_positions(output, layout), peaks, totals);

  std::vector<int64_t> blocks;
  for (const prim::Span& span : native.sequences) {
    blocks.push_back(span.keys == 0 ? 0 : (span.keys - 2 + best.reach) / best.step + 1);
    best.most_blocks = std::max(best.most_blocks, blocks.back());
  }
  best.favours_ends = true;
  require_dtype(topk_output, {Dtype::i32});
  const Tensor ranks = by_positions(topk_output, layout);
  require_by_heads(ranks, {heads.query.shape[0], num_key_value_heads, heads.query.shape[2], select_block_count});
  const Tensor indices = output_with_contiguous_rows(plan, ranks),
               shares = (1 / max(Expression(plan, totals), 1)).tensor();
  fill(plan, indices, -1);
  plan.add(best,
           {native.spans, block_table, none, none, heads.query, heads.key, shares, peaks, none, none,
            plan.constant(blocks), none},
           {indices, none});
}

}  // namespace uncanny::ops
