#pragma once

#include <cstdint>

namespace uncanny::prim {

// softmax(scale * query key^T + bias_scale * bias) value, over the keys that each query sees.
//
// The inputs, of which the last three may be absent:
//   query    [batch, heads, queries, key width]       fp32, fp16 or bf16, as key, value, bias and the result are
//   key      [batch, key heads, keys, key width]      consecutive heads share a key head
//   value    [batch, key heads, keys, value width]
//   bias     [batch, heads, queries, keys]            -inf hides a key
//   mask     [batch, heads, queries, keys]            bytes; any but 0 hides a key
//   lengths  [batch, 2]                               int64: the queries and the keys that count, at most all of them
// The outputs, of which the last three may be absent:
//   result                     [batch, heads, queries, value width]
//   log-sum-exp, peak, total   [batch, heads, queries]    fp32; the total is that of exp(score - peak)
// Operands of four dimensions have contiguous rows, and any other strides.
//
// A query that sees no key gives zeros, a total of 0, and -inf for the other two. Keys past their batch's length are
// never read. Any other hidden value may be multiplied by 0, so it should be finite.
struct Attention {
  static constexpr const char* kName = "attention";
  static constexpr bool kWorksInPlace = false;

  float scale = 1;
  float bias_scale = 1;
  // Query i sees the keys from i - before to i + after. Either may be negative.
  int64_t before = INT64_MAX, after = INT64_MAX;
  // Whether that band is moved so that the last query lies at the last key.
  bool aligns_ends = false;
};

// Attention with three more inputs, any of which may be absent:
//   kept   [bytes]   contiguous; a bit for each score, in row-major order from the lowest up. A 0 drops that weight.
//   sinks  [heads]   fp32; one more score for each query, which counts in the peak and the total, and has no value
//   leanings  [batch, heads, queries + keys - 1]   fp32, with contiguous rows; a bias that depends on the distance
//             alone, and is not scaled. Query i and key j take element j - i + queries - 1.
struct TrainingAttention {
  static constexpr const char* kName = "training_attention";
  static constexpr bool kWorksInPlace = false;

  Attention attention;
  float kept_scale = 1;    // of the weights that are not dropped
  int64_t first_kept = 0;  // the bit of the first score
  int64_t prefix = 0;      // no query's band ends before this key
};

// The inputs are those of TrainingAttention, and then its result, that result's gradient, its peak and its total.
// The outputs are the gradients of query, key and value, and two in fp32 that may be absent:
//   of the scores  [batch, heads, queries, keys]   written only where it may be other than 0
//   of the sinks   [batch, heads, queries]         each query's share
struct AttentionGradient {
  static constexpr const char* kName = "attention_gradient";
  static constexpr bool kWorksInPlace = false;

  TrainingAttention forward;
};

}  // namespace uncanny::prim
