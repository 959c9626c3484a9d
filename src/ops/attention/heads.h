// What the attention operators share: layouts, masks and sparse modes.
#pragma once

#include "ops/checks.h"
#include "primitives/attention.h"

namespace uncanny::ops {

enum SparseMode : uint8_t { default_mask, all_mask, left_up_causal, right_down_causal, band };

// Views a tensor as [batch, heads, length, width]. In a layout, H is the heads and the width in one dimension.
Tensor by_heads(const Tensor& tensor, Text layout, int64_t heads);
void require_by_heads(const Tensor& view, const Dims& shape);
void require_groups(int64_t heads, int64_t key_heads);

// Views a bias or a mask of four dimensions, which may be padded, as the scores.
Tensor over_scores(Plan& plan, const Tensor& tensor, const Dims& scores);

// Sets the band, and returns the mask that is still to be read, in four dimensions.
Tensor apply_sparse_mode(prim::Attention& attention, int64_t mode, const Tensor& mask, int64_t before, int64_t after);

// The keys and the values of some batches, as [batch, heads, length, width].
struct Cache {
  Cache(Plan& plan, const Tensor& given_key, const Tensor& given_value, Text layout, int64_t heads, const Tensor& query,
        const Tensor& out);

  Tensor key, value;
  Dims scores;
};

}  // namespace uncanny::ops
