// Short causal convolutions of each channel along a sequence.
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/transformer/views.h"
#include "primitives/causal_convolution.h"
#include "primitives/row_products.h"

namespace uncanny::ops {
namespace {

using Convolution = prim::CausalConvolution;

void require_operands(const Tensor& x, const Tensor& weight, const Tensor& y) {
  require_dtype(x, kFloats);
  for (const Tensor* each : {&weight, &y}) require_same_dtype(*each, x);
  require_shape(y, x.shape);
  require(weight.rank() == 2 && weight.shape[0] >= 1 && weight.shape[0] <= Convolution::kMostTaps &&
              weight.shape[1] == x.shape[-1],
          "weight has the shape {}; it must have 1 to {} rows of {}", weight.shape, Convolution::kMostTaps,
          x.shape[-1]);
}

void require_masked_operands(const Tensor& x, const Tensor& weight, const Optional& mask, const Tensor& y) {
  require_rank(x, 3, 3);
  require_operands(x, weight, y);
  require_dtype(mask, kBool);
  require_shape(mask, {x.shape[1], x.shape[0]});
}

// x and y are [length, batch, channels].
void convolve_from_zeros(Plan& plan, const Convolution& convolution, const Tensor& x, const Tensor& weight,
                         const Optional& mask, const Tensor& y) {
  const Tensor none;
  plan.add(convolution,
           {with_contiguous_rows(plan, x).transposed(0, 1), with_contiguous_rows(plan, weight), none, mask, none, none,
            none, none, none, none, none},
           {output_with_contiguous_rows(plan, y).transposed(0, 1), none});
}

// Gives the number of sequences.
int64_t require_sequences(const Tensor& x, const Tensor& weight, const Tensor& states, const Optional& starts,
                          const Optional& lines, const Tensor& y) {
  require_rank(x, starts ? 2 : 3, 3);
  require_operands(x, weight, y);
  require_same_dtype(states, x);
  require(states.rank() == 3 && states.shape[1] >= weight.shape[0] - 1 && states.shape[2] == x.shape[-1],
          "convStates has the shape {}; each of its lines must have {} or more rows of {}", states.shape,
          weight.shape[0] - 1, x.shape[-1]);
  for (const Tensor* each : {&starts, &lines}) require_dtype(*each, kIndices);
  require(!starts || (starts.rank() == 1 && !starts.is_empty()),
          "queryStartLoc has the shape {}; it must have one more element than there are sequences", starts.shape);
  const int64_t sequences = starts ? starts.count() - 1 : x.shape[0];
  require(lines || sequences <= states.shape[0], "convStates has {} lines, for {} sequences", states.shape[0],
          sequences);
  return sequences;
}

Dims shape_of_sequences(const Tensor& x, const Optional& starts) {
  return starts ? Dims{1, x.shape.without(-1).product(), x.shape[-1]} : x.shape;
}

}  // namespace

ACLNN(MaskedCausalConv1d, masked_causal_conv1d)
(Plan& plan, const Tensor& x, const Tensor& weight, const Optional& mask_optional, const Out& y) {
  require_masked_operands(x, weight, mask_optional, y);
  convolve_from_zeros(plan, {}, x, weight, mask_optional, y);
}

ACLNN(MaskedCausalConv1dBackward, masked_causal_conv1d_backward)
(Plan& plan, const Tensor& grad_y, const Tensor& x, const Tensor& weight, const Optional& mask_optional,
 const Out& grad_x, const Out& grad_weight) {
  require_masked_operands(grad_y, weight, mask_optional, grad_x);
  require_shape(x, grad_y.shape);
  require_shape(grad_weight, weight.shape);
  for (const Tensor* each : {&x, &grad_weight}) require_same_dtype(*each, grad_y);
  const Tensor gradient = mask_optional ? plan.temporary(x.shape, x.dtype) : with_contiguous_rows(plan, grad_y);
  if (mask_optional) {
    map(plan, Formula::select, x.dtype, {mask_optional.transposed(0, 1).unsqueezed(2), grad_y, 0}, gradient);
  }
  const Tensor tokens = with_contiguous_rows(plan, x), sums = output_with_contiguous_rows(plan, grad_weight);
  for (int64_t tap = 0, taps = weight.shape[0]; tap < taps; ++tap) {
    const int64_t lag = std::min(taps - 1 - tap, x.shape[0]), length = x.shape[0] - lag;
    plan.add(prim::ProductSums{0}, {gradient.sliced(0, lag, length), tokens.sliced(0, 0, length)},
             {sums.selected(0, tap)});
  }
  convolve_from_zeros(plan, {.runs_backwards = true}, gradient, weight, {}, grad_x);
}

// The documentation says that the arguments without names have no effect. y keeps its values for a sequence of padding.
ACLNN(FusedCausalConv1d, fused_causal_conv1d)
(Plan& plan, const Tensor& x, const Tensor& weight, const InOut& conv_states, const Optional& query_start_loc,
 const Optional& cache_indices, const Optional& /*initial_state_mode*/, const Optional& /*bias*/,
 const Optional& num_accepted_tokens, const Optional& num_computed_tokens,
 const Optional& block_idx_first_scheduled_token, const Optional& block_idx_last_scheduled_token,
 const Optional& initial_state_idx, int64_t /*activation_mode*/, int64_t pad_slot_id, int64_t /*run_mode*/,
 int64_t /*max_query_len*/, int64_t residual_connection, int64_t block_size, int64_t conv_mode, const Out& y) {
  const Tensor &states = conv_states.out, &first = block_idx_first_scheduled_token,
               &last = block_idx_last_scheduled_token;
  require(residual_connection == 0 || residual_connection == 1, "residualConnection is {}; it must be 0 or 1",
          residual_connection);
  require(conv_mode == 0 || conv_mode == 1, "convMode is {}; it must be 0 or 1", conv_mode);
  require(conv_mode == 0 || num_computed_tokens, "convMode is 1, so numComputedTokens must be given");
  const int64_t sequences = require_sequences(x, weight, states, query_start_loc, cache_indices, y);
  for (const Tensor* each : {&num_accepted_tokens, &num_computed_tokens, &first, &last, &initial_state_idx}) {
    require_dtype(*each, kIndices);
    require_shape(*each, {sequences});
  }
  const bool caches_prefixes = first || last || initial_state_idx;
  require(!caches_prefixes || (first && last && initial_state_idx && num_computed_tokens && cache_indices),
          "prefix caching needs all of cacheIndices, numComputedTokens, initialStateIdx and both scheduled blocks");
  require(!caches_prefixes || block_size >= 2, "blockSize is {}; it must be 2 or more", block_size);
  if (caches_prefixes) require_rank(cache_indices, 2, 2);
  require_shape(cache_indices,
                caches_prefixes ? Dims{sequences, std::max<int64_t>(cache_indices.shape[1], 1)} : Dims{sequences});

  const Dims shape = shape_of_sequences(x, query_start_loc);
  const Convolution convolution = {.adds_input = residual_connection == 1,
                                   .needs_full_window = conv_mode == 1,
                                   .padding = pad_slot_id,
                                   .block_size = caches_prefixes ? block_size : 1};
  plan.add(convolution,
           {input_as(plan, x, shape), with_contiguous_rows(plan, weight), Tensor(), Tensor(), query_start_loc,
            cache_indices, num_accepted_tokens, num_computed_tokens, first, last, initial_state_idx},
           {updated_as(plan, {y, y}, shape), updated_as(plan, conv_states, states.shape)});
}

ACLNN(InplaceFusedCausalConv1d, inplace_fused_causal_conv1d)
(Plan& plan, const InOut& x, const Tensor& weight, const InOut& conv_states, const Optional& query_start_loc,
 const Optional& cache_indices, const Optional& initial_state_mode, const Optional& bias,
 const Optional& num_accepted_tokens, const Optional& num_computed_tokens,
 const Optional& block_idx_first_scheduled_token, const Optional& block_idx_last_scheduled_token,
 const Optional& initial_state_idx, int64_t activation_mode, int64_t pad_slot_id, int64_t run_mode,
 int64_t max_query_len, int64_t residual_connection, int64_t block_size, int64_t conv_mode) {
  FusedCausalConv1d(plan, x.in, weight, conv_states, query_start_loc, cache_indices, initial_state_mode, bias,
                    num_accepted_tokens, num_computed_tokens, block_idx_first_scheduled_token,
                    block_idx_last_scheduled_token, initial_state_idx, activation_mode, pad_slot_id, run_mode,
                    max_query_len, residual_connection, block_size, conv_mode, x.out);
}

// vLLM's form. A runMode of 0 is for prompts, which start from zeros unless initialStateMode says otherwise. With 1,
// every sequence has a state, and x may be one token of each. Only the first column of cacheIndices counts.
ACLNN(CausalConv1d, causal_conv1d)
(Plan& plan, const Tensor& x, const Tensor& weight, const Optional& bias, const InOut& conv_states,
 const Optional& query_start_loc, const Optional& cache_indices, const Optional& initial_state_mode,
 const Optional& num_accepted_tokens, int64_t activation_mode, int64_t pad_slot_id, int64_t run_mode, const Out& y) {
  require(activation_mode == 0 || activation_mode == 1, "activationMode is {}; it must be 0 or 1", activation_mode);
  require(run_mode == 0 || run_mode == 1, "runMode is {}; it must be 0 or 1", run_mode);
  require_shape(y, x.shape);
  const bool is_one_each = run_mode == 1 && x.rank() == 2 && !query_start_loc;
  const Tensor tokens = is_one_each ? x.unsqueezed(1) : x, out = is_one_each ? y.unsqueezed(1) : y;
  const Tensor &states = conv_states.out, none;
  const Dims sequences = {require_sequences(tokens, weight, states, query_start_loc, cache_indices, out)};
  require_same_dtype(bias, x);
  require_shape(bias, {x.shape[-1]});
  require_dtype(initial_state_mode, kIndices | kBool);
  require_dtype(num_accepted_tokens, kIndices);
  const Tensor lines =
      cache_indices.rank() == 2 && cache_indices.shape[1] != 0 ? cache_indices.selected(1, 0) : cache_indices;
  for (const Tensor* each : {&lines, &initial_state_mode, &num_accepted_tokens}) require_shape(*each, sequences);
  Tensor has_state = plan.cast(initial_state_mode, Dtype::i64);
  if (!has_state && run_mode == 0) fill(plan, has_state = plan.temporary(sequences, Dtype::i64), 0);

  const Dims shape = shape_of_sequences(tokens, query_start_loc);
  plan.add(Convolution{.applies_silu = activation_mode == 1, .fills_from_front = true, .padding = pad_slot_id},
           {input_as(plan, x, shape), with_contiguous_rows(plan, weight), with_contiguous_rows(plan, bias), none,
            query_start_loc, lines, num_accepted_tokens, has_state, none, none, none},
           {updated_as(plan, {y, y}, shape), updated_as(plan, conv_states, states.shape)});
}

}  // namespace uncanny::ops
