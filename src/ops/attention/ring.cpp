// Joins two attentions of the same queries over other keys, as a ring of devices does.
#include <cmath>

#include "ops/attention/selected.h"
#include "ops/contiguous_rows.h"
#include "ops/expression.h"
#include "primitives/gather.h"
#include "primitives/intervals.h"
#include "primitives/patterns.h"

namespace uncanny::ops {
namespace {

Tensor gathered(Plan& plan, const Tensor& line, const Tensor& index) {
  const Tensor out = plan.temporary(index.shape, line.dtype);
  plan.add(prim::Gather{}, {line.broadcast_to(index.shape + line.shape), index}, {out});
  return out;
}

// From numbers in which each packed sequence has its heads first, to [tokens, heads].
Tensor by_tokens(Plan& plan, const Tensor& numbers, const Tensor& ends) {
  const int64_t tokens = numbers.shape[0], heads = numbers.shape[1];
  const auto ramp = [&](int64_t count) {
    const Tensor out = plan.temporary({count}, Dtype::i64);
    plan.add(prim::Ramp{0, 1}, {}, {out});
    return out;
  };
  const Tensor spans = plan.temporary({ends.count(), prim::Span::kWords}, Dtype::i64), token = ramp(tokens);
  plan.add(prim::LocateSequences{{tokens, true}, {0, false}}, {ends, Tensor{}}, {spans});
  const Tensor firsts = plan.contiguous(spans.selected(1, 0)), sequence = plan.temporary({tokens}, Dtype::i64);
  plan.add(prim::Search{.passes_equals = true}, {firsts, token}, {sequence});
  map(plan, Formula::add, Dtype::i64, {sequence, 1.0, -1.0}, sequence);
  const Tensor length = gathered(plan, spans.selected(1, 1), sequence),
               index = plan.temporary(numbers.shape, Dtype::i64);
  map(plan, Formula::add, Dtype::i64, {token, gathered(plan, firsts, sequence), Scalar::whole(heads - 1)}, token);
  map(plan, Formula::add_product, Dtype::i64, {token.unsqueezed(1), length.unsqueezed(1), ramp(heads), 1.0}, index);
  return gathered(plan, plan.reshaped(numbers, {tokens * heads}), index);
}

}  // namespace

ACLNN(RingAttentionUpdateV2, ring_attention_update_v2)
(Plan& plan, const Tensor& prev_attn_out, const Tensor& prev_softmax_max, const Tensor& prev_softmax_sum,
 const Tensor& cur_attn_out, const Tensor& cur_softmax_max, const Tensor& cur_softmax_sum,
 const Optional& actual_seq_qlen, Text input_layout, Text input_softmax_layout, const Out& attn_out_out,
 const Out& softmax_max_out, const Out& softmax_sum_out) {
  selected::require_chip();
  selected::require_layout(input_layout, "SBH");
  require(input_softmax_layout.empty() || input_softmax_layout == "SBH" || input_softmax_layout == "TND",
          "inputSoftmaxLayout is {}; it must be empty, SBH or TND", input_softmax_layout);
  require_alike(prev_attn_out, kFloats, cur_attn_out);
  require_alike(prev_attn_out, kFloats, attn_out_out);
  const bool is_packed = input_layout == "TND";
  require_rank(prev_softmax_max, is_packed ? 3 : 4, is_packed ? 3 : 4);
  const auto view = [&](const Tensor& rows) { return by_positions(rows, input_layout, prev_softmax_max.shape[1]); };
  const Tensor earlier = view(prev_attn_out);
  const Dims shape = is_packed ? prev_attn_out.shape.first(2) : earlier.shape.first(3);
  const auto numbers = [&](const Tensor& statistic) {
    require_statistic(statistic, shape);
    return plan.contiguous(statistic.selected(-1, 0));
  };
  require_statistic(softmax_max_out, shape);
  require_statistic(softmax_sum_out, shape);

  const Expression peaks[] = {{plan, numbers(prev_softmax_max)}, {plan, numbers(cur_softmax_max)}};
  const Expression totals[] = {{plan, numbers(prev_softmax_sum)}, {plan, numbers(cur_softmax_sum)}};
  const Expression peak = max(peaks[0], peaks[1]), origin = max(peak, std::numeric_limits<float>::lowest());
  const auto rescaled = [&](int side) { return totals[side] * Expression::of(Formula::exp, peaks[side] - origin); };
  const Expression later = rescaled(1), total = rescaled(0) + later;
  Tensor share = (later / max(total, std::numeric_limits<float>::min())).tensor();
  if (is_packed && input_softmax_layout != "TND") {
    require(actual_seq_qlen && !actual_seq_qlen.is_empty(), "the layout TND needs actualSeqQlen");
    require_dtype(actual_seq_qlen, {Dtype::i64, Dtype::i32});
    require_rank(actual_seq_qlen, 1, 1);
    share = by_tokens(plan, share, actual_seq_qlen);
  }
  if (is_packed) share = share.transposed(0, 1);
  map(plan, Formula::lerp, Dtype::f32, {earlier, view(cur_attn_out), share.unsqueezed(-1)}, view(attn_out_out));
  plan.copy(peak.tensor().unsqueezed(-1), softmax_max_out);
  plan.copy(total.tensor().unsqueezed(-1), softmax_sum_out);
}

ACLNN(RingAttentionUpdate, ring_attention_update)
(Plan& plan, const Tensor& prev_attn_out, const Tensor& prev_softmax_max, const Tensor& prev_softmax_sum,
 const Tensor& cur_attn_out, const Tensor& cur_softmax_max, const Tensor& cur_softmax_sum,
 const Optional& actual_seq_qlen, Text input_layout, const Out& attn_out_out, const Out& softmax_max_out,
 const Out& softmax_sum_out) {
  RingAttentionUpdateV2(plan, prev_attn_out, prev_softmax_max, prev_softmax_sum, cur_attn_out, cur_softmax_max,
                        cur_softmax_sum, actual_seq_qlen, input_layout.empty() ? "SBH" : input_layout, {}, attn_out_out,
                        softmax_max_out, softmax_sum_out);
}

}  // namespace uncanny::ops
