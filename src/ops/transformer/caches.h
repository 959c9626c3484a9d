// What the operators that fill caches of keys and values share.
#pragma once

#include "ops/transformer/views.h"
#include "primitives/head_chain.h"

namespace uncanny::ops {

// Where tokens go.
struct Cache {
  Tensor tokens = {};  // as primitives/paged.h has it
  Tensor index = {};   // [batch, entries]
  prim::Placement placement = {};
  // For an INT8 cache: a number for all of a token, for each column of a head, or for each of all heads.
  Tensor scales = {}, offsets = {};
  bool divides = false;
};

// These view an argument as a cache's tokens, each of `heads` times `width` elements.

// It is [blocks, block size, heads, width].
Tensor plain_tokens(Plan& plan, const InOut& cache, int64_t heads, int64_t width);
// It is [blocks, pieces, block size, piece width].
Tensor fractal_tokens(Plan& plan, const InOut& cache, int64_t heads, int64_t width);
// It has the first of those shapes, but its elements lie as in the second, in pieces of 32 bytes.
Tensor hidden_fractal_tokens(Plan& plan, const InOut& cache, int64_t heads, int64_t width);

// The index of so many sequences and tokens, in any shape.
Tensor index_for(Plan& plan, const Tensor& index, const prim::Placement& placement, int64_t batch, int64_t length);

// All that prim::HeadChain does. Any tensor but x may be absent, and have any strides; cos and sin are broadcast.
struct Heads {
  Tensor x;
  Tensor gamma = {};
  double epsilon = 0, gain = 1;
  Tensor cos = {}, sin = {};
  prim::Rotary::Pairs pairs = prim::Rotary::Pairs::halves;
  Tensor result = {};
  Cache cache = {};
};

void add_heads(Plan& plan, const Heads& heads);

}  // namespace uncanny::ops
