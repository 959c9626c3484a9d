// The layouts of inference, and its caches as prim::CachedAttention takes them.
#pragma once

#include "ops/attention/inference.h"
#include "primitives/cached_attention.h"

namespace uncanny::ops {

struct Layouts {
  explicit Layouts(Text both);

  // Whether the sequences follow one another along one dimension.
  bool is_packed() const { return input == "TND" || input == "NTD"; }

  Text input, output;
};

// As by_heads, for any of those layouts. One that has no batches gets one.
Tensor by_any_heads(const Tensor& tensor, Text layout, int64_t heads);

// What a cache's integers stand for.
struct Factors {
  Tensor scales, offsets;
  prim::CachedAttention::Scaling scaling = prim::CachedAttention::Scaling::by_channel;
};

// Each tensor is [pages, key heads, strips, rows, strip width]. Without a table, a page is a batch.
struct Pages {
  Pages(Plan& plan, const Inference& given, Text layout, const Tensor& given_key, const Tensor& given_value,
        const Tensor& given_tail);

  bool is_quantized() const { return key.dtype == Dtype::i8 || key.dtype == Dtype::i4; }
  int64_t rows() const { return key.shape[3]; }
  int64_t key_width() const { return key.shape[2] * key.shape[4]; }
  int64_t value_width() const { return value.shape[2] * value.shape[4]; }

  Tensor key, value, tail;
};

// Scales by position must have so many batches, and cover so many keys.
Factors factors_of(Plan& plan, const Antiquant& given, const Tensor& pages, bool is_paged, int64_t batches,
                   int64_t keys);

// A scale for a whole tensor, as a FLOAT of no dimensions.
Tensor single_scale(Plan& plan, const Tensor& scale);

}  // namespace uncanny::ops
