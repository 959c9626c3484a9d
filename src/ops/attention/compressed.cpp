// Native sparse attention's compressed keys: weighted sums over sliding windows, and attention over them that also
// ranks the blocks of the plain keys.
#include "ops/attention/selected.h"
#include "ops/attention/training.h"
#include "ops/contiguous_rows.h"
#include "ops/declared/math/index.h"
#include "ops/declared/math/scatter.h"
#include "ops/expression.h"
#include "ops/fill.h"
#include "primitives/matmul.h"
#include "primitives/patterns.h"
#include "primitives/reduce.h"

namespace uncanny::ops {
namespace {

enum LengthType : uint8_t { ends_given, lengths_given };

// [count, heads, size, width], from rows of [tokens, heads, width].
Tensor windows_of(const Tensor& rows, int64_t first, int64_t count, int64_t size, int64_t stride) {
  const Dims& steps = rows.strides;
  return rows.sliced(0, first, 1)
      .restrided({count, rows.shape[1], size, rows.shape[2]}, {stride * steps[0], steps[1], steps[0], steps[2]});
}

// The same matrix for each window.
void multiply_windows(Plan& plan, const Tensor& factors, const Tensor& windows, const Tensor& out) {
  plan.add(prim::Matmul{}, {factors.broadcast_to(windows.shape.first(1) + factors.shape), windows, Tensor{}}, {out});
}

struct Compression {
  Compression(const Tensor& input, const Tensor& given_weight, Text layout, int64_t size, int64_t stride)
      : size(size), stride(stride), weight(given_weight) {
    selected::require_chip();
    require(layout == "TND", "layout is {}; it must be TND", layout);
    require(stride > 0 && size >= stride, "compressStride is {}; it must be 1 to compressBlockSize, which is {}",
            stride, size);
    require_dtype(input, kFloats);
    require_same_dtype(weight, input);
    require_shape(weight, {size, input.shape[-2]});
  }

  int64_t windows_in(int64_t tokens) const { return tokens < size ? 0 : (tokens - size) / stride + 1; }

  Tensor weight_rows(Plan& plan) const { return plan.contiguous(weight.transposed(0, 1)).unsqueezed(1); }

  int64_t size, stride;
  Tensor weight;
};

// A packed sequence, and its place among the compressed rows.
struct Sequence {
  int64_t first, tokens, first_window, windows;
};

std::vector<Sequence> sequences_of(const Compression& compression, const Tensor& input, Ints given, int64_t type,
                                   const Tensor& compressed) {
  require(type == ends_given || type == lengths_given, "actSeqLenType is {}; it must be 0 or 1", type);
  const std::vector<int64_t> lengths = type == ends_given ? lengths_from_ends(given, "actSeqLen", input.shape[0])
                                                          : std::vector(given.begin(), given.end());
  const Lengths side = {lengths, "actSeqLen", input.shape[0], true};
  std::vector<Sequence> sequences;
  int64_t windows = 0;
  for (const prim::Span& span : spans_of(side, side, std::ssize(lengths))) {
    sequences.push_back({span.first_key, span.keys, windows, compression.windows_in(span.keys)});
    windows += sequences.back().windows;
  }
  require_same_dtype(compressed, input);
  require_shape(compressed, input.shape.with(0, windows));
  std::erase_if(sequences, [](const Sequence& sequence) { return sequence.windows == 0; });
  return sequences;
}

// The tokens of one stride lie in the same few windows, so they are one product with those windows' gradients.
void find_input_gradient(Plan& plan, const Compression& compression, std::span<const Sequence> sequences,
                         const Tensor& dy, const Tensor& out) {
  const int64_t stride = compression.stride, overlap = (compression.size + stride - 1) / stride;
  const Tensor factors = plan.temporary({dy.shape[1], stride, overlap}, dy.dtype);
  fill(plan, factors, 0);
  for (int64_t i = 0; i < overlap; ++i) {
    const int64_t count = std::min(stride, compression.size - i * stride);
    plan.copy(compression.weight.sliced(0, i * stride, count).transposed(0, 1),
              factors.selected(2, overlap - 1 - i).sliced(1, 0, count));
  }
  const int64_t gap = overlap - 1;
  const Tensor padded = plan.temporary(dy.shape.with(0, dy.shape[0] + (std::ssize(sequences) + 1) * gap), dy.dtype);
  if (gap != 0) fill(plan, padded, 0);
  int64_t done = 0, at = 0;
  for (const Sequence& sequence : sequences) {
    plan.copy(dy.sliced(0, sequence.first_window, sequence.windows), padded.sliced(0, at + gap, sequence.windows));
    const int64_t covered = (sequence.windows - 1) * stride + compression.size, whole = covered / stride;
    multiply_windows(plan, factors, windows_of(padded, at, whole, overlap, 1),
                     windows_of(out, sequence.first, whole, stride, stride));
    if (const int64_t rest = covered % stride; rest != 0) {
      multiply_windows(plan, factors.sliced(1, 0, rest), windows_of(padded, at + whole, 1, overlap, 1),
                       windows_of(out, sequence.first + whole * stride, 1, rest, stride));
    }
    fill(plan, out.sliced(0, done, sequence.first - done), 0);
    done = sequence.first + covered;
    at += gap + sequence.windows;
  }
  fill(plan, out.sliced(0, done, out.shape[0] - done), 0);
}

// Where so many tokens from each start lie among the rows of all pages. A start counts the table's pages in order.
Tensor paged_rows(Plan& plan, const Tensor& table, Ints starts, int64_t count, int64_t page_size) {
  const auto step = [&](Formula formula, std::initializer_list<Term> terms, const Tensor& out) {
    map(plan, formula, Dtype::i64, terms, out);
  };
  const Tensor ramp = plan.temporary({count}, Dtype::i64),
               grid = plan.temporary({std::ssize(starts), count}, Dtype::i64);
  const Tensor rows = plan.reshaped(grid, {grid.count()}), entries = plan.temporary(rows.shape, Dtype::i64);
  const Tensor pages = plan.temporary(rows.shape, table.dtype);
  plan.add(prim::Ramp{0, 1}, {}, {ramp});
  step(Formula::add, {plan.constant(starts).unsqueezed(1), ramp, 1.0}, grid);
  step(Formula::trunc_divide, {rows, Scalar::whole(page_size)}, entries);
  IndexSelect(plan, plan.reshaped(table, {table.count()}), 0, entries, pages);
  step(Formula::add, {pages, entries, -1.0}, entries);
  step(Formula::add, {rows, entries, Scalar::whole(page_size)}, rows);
  return rows;
}

}  // namespace

ACLNN(NsaCompress, nsa_compress)
(Plan& plan, const Tensor& input, const Tensor& weight, Ints act_seq_len, Text layout, int64_t compress_block_size,
 int64_t compress_stride, int64_t act_seq_len_type, const Out& output) {
  require_rank(input, 3, 3);
  const Compression compression(input, weight, layout, compress_block_size, compress_stride);
  const Tensor rows = with_contiguous_rows(plan, input), factors = compression.weight_rows(plan);
  for (const Sequence& sequence : sequences_of(compression, input, act_seq_len, act_seq_len_type, output)) {
    multiply_windows(plan, factors,
                     windows_of(rows, sequence.first, sequence.windows, compress_block_size, compress_stride),
                     output.sliced(0, sequence.first_window, sequence.windows).unsqueezed(2));
  }
}

ACLNN(NsaCompressGrad, nsa_compress_grad)
(Plan& plan, const Tensor& output_grad, const Tensor& input, const Tensor& weight, Ints act_seq_len,
 int64_t compress_block_size, int64_t compress_stride, int64_t act_seq_len_type, Text layout, const Out& input_grad_out,
 const Out& weight_grad_out) {
  require_rank(input, 3, 3);
  const Compression compression(input, weight, layout, compress_block_size, compress_stride);
  const std::vector<Sequence> sequences = sequences_of(compression, input, act_seq_len, act_seq_len_type, output_grad);
  require_alike(input, kFloats, input_grad_out);
  require_alike(weight, kFloats, weight_grad_out);
  if (output_grad.is_empty()) {
    for (const Tensor* out : {&input_grad_out, &weight_grad_out}) fill(plan, *out, 0);
    return;
  }
  const Tensor rows = with_contiguous_rows(plan, input), dy = with_contiguous_rows(plan, output_grad);
  const Tensor dots = plan.temporary(dy.shape.with(2, compress_block_size), Dtype::f32);
  for (const auto& [first, tokens, first_window, windows] : sequences) {
    plan.add(prim::Matmul{},
             {dy.sliced(0, first_window, windows).unsqueezed(2),
              windows_of(rows, first, windows, compress_block_size, compress_stride).transposed(2, 3), Tensor{}},
             {dots.sliced(0, first_window, windows).unsqueezed(2)});
  }
  find_input_gradient(plan, compression, sequences, dy, input_grad_out);
  plan.add(prim::Reduce{prim::Reduce::Kind::sum, 0, 1}, {dots},
           {plan.contiguous_output(weight_grad_out.transposed(0, 1)), Tensor{}});
}

// Only a sequence whose last token ends a window has a new row.
ACLNN(NsaCompressWithCache, nsa_compress_with_cache)
(Plan& plan, const Tensor& input, const Tensor& weight, const Tensor& slot_mapping, Ints act_seq_len,
 const Optional& block_table, Text layout, int64_t compress_block_size, int64_t compress_stride,
 int64_t act_seq_len_type, int64_t page_block_size, const InOut& output_cache) {
  require_implemented(static_cast<bool>(block_table), "compression into a cache without blockTable");
  require(act_seq_len_type == lengths_given, "actSeqLenType is {}; it must be 1", act_seq_len_type);
  require_rank(input, 4, 4);
  require_rank(block_table, 2, 2);
  require_rank(output_cache.out, 3, 3);
  const Compression compression(input, weight, layout, compress_block_size, compress_stride);
  const int64_t sequences = std::ssize(act_seq_len);
  require_shape(input, input.shape.with(1, page_block_size));
  require_dtype(block_table, {Dtype::i32});
  require_shape(block_table, block_table.shape.with(0, sequences));
  require_dtype(slot_mapping, {Dtype::i32});
  require_shape(slot_mapping, {sequences});
  require_same_dtype(output_cache.out, input);
  require_shape(output_cache.out, output_cache.out.shape.first(1) + input.shape.last(2));

  const int64_t room = Dims{block_table.shape[1], page_block_size}.product();
  std::vector<int64_t> due, starts;
  for (int64_t i = 0; i < sequences; ++i) {
    const int64_t length = act_seq_len[i];
    require(length >= 0 && length <= room, "actSeqLen[{}] is {}; it must be 0 to {}", i, length, room);
    if (length < compress_block_size || (length - compress_block_size) % compress_stride != 0) continue;
    due.push_back(i);
    starts.push_back(Dims{i, room}.product() + length - compress_block_size);
  }
  const int64_t count = std::ssize(due);
  if (count == 0) return;
  const Dims row = input.shape.last(2);
  const Tensor tokens = plan.temporary(Dims{count * compress_block_size} + row, input.dtype);
  const Tensor fresh = plan.temporary(Dims{count} + row, input.dtype), slots = plan.temporary({count}, Dtype::i32);
  IndexSelect(plan, plan.reshaped(input, Dims{input.shape[0] * page_block_size} + row), 0,
              paged_rows(plan, block_table, starts, compress_block_size, page_block_size), tokens);
  multiply_windows(plan, compression.weight_rows(plan),
                   windows_of(tokens, 0, count, compress_block_size, compress_block_size), fresh.unsqueezed(2));
  IndexSelect(plan, slot_mapping, 0, plan.constant(due), slots);
  InplaceIndexCopy(plan, output_cache, 0, slots, fresh);
}

ACLNN(NsaCompressAttention, nsa_compress_attention)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& atten_mask,
 const Optional& topk_mask, Ints actual_seq_q_len, Ints actual_cmp_seq_kv_len, Ints actual_sel_seq_kv_len,
 double scale_value, int64_t head_num, Text input_layout, int64_t sparse_mode, int64_t compress_block_size,
 int64_t compress_stride, int64_t select_block_size, int64_t select_block_count, const Out& softmax_max_out,
 const Out& softmax_sum_out, const Out& attention_out_out, const Out& topk_indices_out) {
  constexpr int64_t kMostCount = INT32_MAX;
  require(input_layout == "TND", "inputLayout is {}; it must be TND", input_layout);
  require(sparse_mode == all_mask || (sparse_mode == default_mask && !atten_mask),
          "sparseMode is {}; it must be 1, or 0 without attenMask", sparse_mode);
  prim::BestKeys best = selected::best_blocks(scale_value, compress_block_size, compress_stride, select_block_size);
  const selected::QueriesAndKeys heads(plan, input_layout, query, key);
  const Dims shape = query.shape.first(2);
  require_statistic(softmax_max_out, shape);
  require_statistic(softmax_sum_out, shape);
  require_dtype(topk_indices_out, {Dtype::i32});
  require_shape(topk_indices_out, {query.shape[0], key.shape[1], select_block_count});
  const std::vector<prim::Span> spans =
      spans_from_ends(actual_seq_q_len, query.shape[0], actual_cmp_seq_kv_len, key.shape[0]);
  const std::vector<int64_t> blocks = lengths_from_ends(actual_sel_seq_kv_len, "actualSelSeqKvLen", kMostCount);
  require(blocks.size() == spans.size(), "actualSelSeqKvLen has {} elements, and there are {} sequences", blocks.size(),
          spans.size());
  require_dtype(topk_mask, {Dtype::boolean, Dtype::u8});
  require_rank(topk_mask, 2, 2);
  for (size_t i = 0; i < spans.size(); ++i) {
    require(blocks[i] <= spans[i].keys, "sequence {} has {} blocks to select from, and only {} compressed keys", i,
            blocks[i], spans[i].keys);
    require(!topk_mask || (topk_mask.shape[0] >= spans[i].queries && topk_mask.shape[1] >= blocks[i]),
            "topkMask has the shape {}; it must cover {} queries and {} blocks", topk_mask.shape, spans[i].queries,
            blocks[i]);
  }

  const Tensor none, peaks = plan.temporary(softmax_max_out.shape, Dtype::f32);
  const Tensor totals = plan.temporary(peaks.shape, Dtype::f32);
  training::attend(plan,
                   {query,
                    none,
                    key,
                    none,
                    value,
                    none,
                    none,
                    none,
                    atten_mask,
                    none,
                    /*prefixes=*/{},
                    actual_seq_q_len,
                    actual_cmp_seq_kv_len,
                    {},
                    {},
                    scale_value,
                    1,
                    INT64_MAX,
                    INT64_MAX,
                    head_num,
                    input_layout,
                    sparse_mode,
                    training::scaled_bias,
                    input_layout},
                   {peaks, totals, attention_out_out});
  // The gradient of plain attention takes the statistics, so each sequence has its heads first.
  const auto deliver = [&](const Tensor& statistic, const Tensor& given_out) {
    const Tensor out = plan.contiguous_output(given_out);
    const int64_t used = spans.back().first_query + spans.back().queries;
    for (const prim::Span& span : spans) {
      const Tensor own = statistic.sliced(0, span.first_query, span.queries).transposed(0, 1);
      plan.copy(own, plan.reshaped(out.sliced(0, span.first_query, span.queries), own.shape));
    }
    plan.copy(statistic.sliced(0, used, shape[0] - used), out.sliced(0, used, shape[0] - used));
  };
  deliver(peaks, softmax_max_out);
  deliver(totals, softmax_sum_out);

  const Tensor indices = output_with_contiguous_rows(plan, by_positions(topk_indices_out, input_layout));
  const Expression shares = 1 / max(Expression(plan, totals.selected(2, 0)), 1);
  fill(plan, indices, -1);
  best.most_blocks = std::ranges::max(blocks);
  plan.add(best,
           {constant_spans(plan, spans), none, none, none, heads.query, heads.key, heads.numbers(shares.tensor()),
            heads.numbers(peaks.selected(2, 0)), none, with_contiguous_rows(plan, atten_mask), plan.constant(blocks),
            with_contiguous_rows(plan, topk_mask)},
           {indices, none});
}

}  // namespace uncanny::ops
