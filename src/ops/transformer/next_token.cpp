// Choosing a model's next tokens, and stepping its sequences on by them.
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/places.h"
#include "ops/reduction.h"
#include "primitives/shortlist.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kMostSampledK = 1024;

Tensor checked_logits(Plan& plan, const Tensor& logits) {
  require_dtype(logits, kFloats);
  require_rank(logits, 2, 2);
  require(logits.shape[1] > 0 && logits.shape[1] <= INT32_MAX, "logits has the shape {}; its rows must have 1 to {}",
          logits.shape, INT32_MAX);
  return dense_from(plan, logits, 1);
}

void require_one_for_each_row(const Tensor& tensor, const Tensor& logits) {
  require_shape(tensor, tensor.rank() == 2 ? logits.shape.with(1, 1) : logits.shape.first(1));
}

Tensor top_k_of(Plan& plan, const Optional& k, const Tensor& logits) {
  require_dtype(k, {Dtype::i32});
  require_one_for_each_row(k, logits);
  return plan.contiguous(k);
}

Tensor share_of(Plan& plan, const Optional& p, const Tensor& logits) {
  require_dtype(p, kFloats);
  require_one_for_each_row(p, logits);
  return plan.contiguous(p, Dtype::f32);
}

// Absent unless it is due, since clients then pass a tensor of any shape.
Tensor matrix_if(bool is_due, Plan& plan, const OptionalOut& out, Dtype dtype, const Tensor& logits) {
  if (!is_due) return {};
  uncanny::require(static_cast<bool>(out), Status::op_null_parameter, "{} is asked for, and is null", out.name);
  require_dtype(out, {dtype});
  require_shape(out, logits.shape);
  return plan.contiguous_output(out);
}

struct Sequences {
  InOut tokens, positions, lengths, slots;
  Tensor sampled, block_tables;
  int64_t count, queries, block_size;
};

void check(const Sequences& given, int64_t tokens_each) {
  require(given.queries > 0 && given.queries <= given.count, "numQueries is {}; it must be 1 to numSeqs, which is {}",
          given.queries, given.count);
  require(given.block_size > 0, "blockSize is {}; it must be positive", given.block_size);
  for (const InOut* list : {&given.tokens, &given.positions, &given.lengths, &given.slots}) {
    require_dtype(list->in, {Dtype::i64});
    require_shape(list->in, {Dims{given.count, tokens_each}.product()});
  }
  for (const Tensor* matrix : {&given.sampled, &given.block_tables}) require_dtype(*matrix, {Dtype::i64});
  require_shape(given.sampled, {given.queries, tokens_each});
  require_rank(given.block_tables, 2, 2);
  require_shape(given.block_tables, given.block_tables.shape.with(0, given.count));
}

Tensor computed(Plan& plan, Formula formula, const Tensor& a, int64_t b) {
  const Tensor result = plan.temporary(a.shape, Dtype::i64);
  map(plan, formula, Dtype::i64, {a, Scalar::whole(b)}, result);
  return result;
}

void add_multiple(Plan& plan, const Term& a, const Term& b, int64_t factor, const Tensor& out) {
  map(plan, Formula::add, Dtype::i64, {a, b, Scalar::whole(factor)}, out);
}

// Each line of the positions goes through its line of the tables.
void find_slots(Plan& plan, const Tensor& positions, const Tensor& tables, int64_t block_size, const Tensor& slots) {
  const Tensor blocks = plan.temporary(positions.shape, Dtype::i64);
  Places::of_elements(tables, 1, computed(plan, Formula::floor_divide, positions, block_size)).gather(plan, blocks);
  add_multiple(plan, computed(plan, Formula::remainder, positions, block_size), blocks, block_size, slots);
}

// Rejected tokens are -1, so the last that counts is before the first least of a line that ends with one more.
void find_last_tokens(Plan& plan, const Tensor& sampled, const Tensor& out) {
  const int64_t count = sampled.shape[0], length = sampled.shape[1];
  const Tensor ended = plan.temporary({count, length + 1}, Dtype::i64), last = plan.temporary({count, 1}, Dtype::i64);
  fill(plan, ended, -1);
  plan.copy(sampled, ended.sliced(1, 0, length));
  reduce_axes(plan, {prim::Reduce::Kind::min}, ended, Axes::all_but(0), plan.temporary(last.shape, Dtype::i64), last);
  add_multiple(plan, last, 1, -1, last);
  Places::of_elements(sampled, 1, wrapped(plan, last, length)).gather(plan, out);
}

}  // namespace

ACLNN(ApplyTopKTopP, apply_top_k_top_p)
(Plan& plan, const Tensor& logits, const Optional& p, const Optional& k, const Out& out) {
  require(p || k, "p and k are both null; one must be given");
  const Tensor rows = checked_logits(plan, logits), none;
  plan.add(prim::Shortlist{.follows_ascending_sort = true, .most_k = logits.shape[1]},
           {rows, top_k_of(plan, k, logits), share_of(plan, p, logits), none, none},
           {matrix_if(true, plan, out, logits.dtype, logits), none, none, none});
}

// The guess only tunes the device's kernel.
ACLNN(TopKTopPSampleV2, top_k_top_p_sample_v2)
(Plan& plan, const Tensor& logits, const Tensor& top_k, const Tensor& top_p, const Optional& q, const Optional& min_ps,
 double eps, bool is_need_logits, int64_t /*top_k_guess*/, int64_t ks_max, bool input_is_logits,
 bool is_need_sample_result, const Out& logits_select_idx, const OptionalOut& logits_top_kp_select,
 const OptionalOut& logits_idx, const OptionalOut& logits_sort_masked) {
  const Tensor rows = checked_logits(plan, logits);
  require(ks_max > 0, "ksMax is {}; it must be positive", ks_max);
  // A caller that draws from the list itself may have its seeds in q.
  const Optional noise = is_need_sample_result ? Optional() : q;
  require_dtype(noise, {Dtype::f32});
  require_shape(noise, logits.shape);
  require_dtype(logits_select_idx, {Dtype::i64});
  require_one_for_each_row(logits_select_idx, logits);
  const prim::Shortlist shortlist = {.takes_logits = input_is_logits,
                                     .most_k = std::min((std::min(ks_max, kMostSampledK) + 7) / 8 * 8, logits.shape[1]),
                                     .epsilon = static_cast<float>(eps)};
  plan.add(shortlist,
           {rows, top_k_of(plan, top_k, logits), share_of(plan, top_p, logits), share_of(plan, min_ps, logits),
            plan.contiguous(noise)},
           {matrix_if(is_need_logits, plan, logits_top_kp_select, Dtype::f32, logits),
            plan.contiguous_output(logits_select_idx),
            matrix_if(is_need_sample_result, plan, logits_sort_masked, Dtype::f32, logits),
            matrix_if(is_need_sample_result, plan, logits_idx, Dtype::i64, logits)});
}

ACLNN(TopKTopPSample, top_k_top_p_sample)
(Plan& plan, const Tensor& logits, const Tensor& top_k, const Tensor& top_p, const Optional& q, double eps,
 bool is_need_logits, int64_t top_k_guess, const Out& logits_select_idx, const OptionalOut& logits_top_kp_select) {
  TopKTopPSampleV2(plan, logits, top_k, top_p, q, {}, eps, is_need_logits, top_k_guess, kMostSampledK, true, false,
                   logits_select_idx, logits_top_kp_select, {}, {});
}

// As documented, and unlike vLLM, every sequence reads the first line of the tables and adds its own line's offset.
ACLNN(AdvanceStep, advance_step)
(Plan& plan, const InOut& input_tokens, const Tensor& sampled_token_ids, const InOut& input_positions,
 const InOut& seq_lens, const InOut& slot_mapping, const Tensor& block_tables, int64_t num_seqs, int64_t num_queries,
 int64_t block_size) {
  check({input_tokens, input_positions, seq_lens, slot_mapping, sampled_token_ids, block_tables, num_seqs, num_queries,
         block_size},
        1);
  const auto live = [&](const Tensor& list) { return list.sliced(0, 0, num_queries).unsqueezed(0); };
  const auto padding = [&](const InOut& list) { return list.out.sliced(0, num_queries, num_seqs - num_queries); };
  const Tensor positions = live(seq_lens.in), slots = live(slot_mapping.out);
  find_slots(plan, positions, block_tables, block_size, slots);
  add_multiple(plan, slots, counting(plan, num_queries), Dims{block_tables.shape[1], block_size}.product(), slots);
  plan.copy(sampled_token_ids.transposed(0, 1), live(input_tokens.out));
  plan.copy(positions, live(input_positions.out));
  add_multiple(plan, positions, 1, 1, live(seq_lens.out));
  fill(plan, padding(input_tokens), 0);
  fill(plan, padding(input_positions), 0);
  fill(plan, padding(slot_mapping), -1);
}

ACLNN(AdvanceStepV2, advance_step_v2)
(Plan& plan, const InOut& input_tokens, const Tensor& sampled_token_ids, const InOut& input_positions,
 const InOut& seq_lens, const InOut& slot_mapping, const Tensor& block_tables, const Tensor& spec_token,
 const Tensor& accepted_num, int64_t num_seqs, int64_t num_queries, int64_t block_size) {
  require(num_queries == num_seqs, "numQueries is {}; it must be numSeqs, which is {}", num_queries, num_seqs);
  for (const Tensor* each : {&spec_token, &accepted_num}) require_dtype(*each, {Dtype::i64});
  require_rank(spec_token, 2, 2);
  require_shape(spec_token, spec_token.shape.with(0, num_seqs));
  require_shape(accepted_num, {num_seqs});
  const int64_t guesses = spec_token.shape[1];
  check({input_tokens, input_positions, seq_lens, slot_mapping, sampled_token_ids, block_tables, num_seqs, num_queries,
         block_size},
        1 + guesses);
  const auto lines = [&](const Tensor& list) {
    return list.restrided({num_seqs, 1 + guesses}, {(1 + guesses) * list.strides[0], list.strides[0]});
  };
  const Tensor positions = lines(input_positions.out);
  add_multiple(plan, lines(input_positions.in), accepted_num.unsqueezed(1), 1, positions);
  add_multiple(plan, positions, 1, 1, positions);
  add_multiple(plan, positions, 1, 1, lines(seq_lens.out));
  find_slots(plan, positions, block_tables, block_size, lines(slot_mapping.out));
  find_last_tokens(plan, sampled_token_ids, lines(input_tokens.out).sliced(1, 0, 1));
  plan.copy(spec_token, lines(input_tokens.out).sliced(1, 1, guesses));
}

}  // namespace uncanny::ops
