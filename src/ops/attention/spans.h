// What attention over packed or selected keys shares: layouts, lengths and rotary parts.
#pragma once

#include <vector>

#include "ops/attention/heads.h"
#include "primitives/selected_keys.h"

namespace uncanny::ops {

// As by_heads, but TND is one batch that holds all sequences. A layout with an N says itself how many heads there are.
Tensor by_positions(const Tensor& tensor, Text layout, int64_t heads = 0);

// The lengths of packed sequences. Zeros after the last end stand for empty ones.
std::vector<int64_t> lengths_from_ends(Ints ends, const char* name, int64_t positions);

// One side's lengths. Sequences lie one after another if they are packed, and otherwise each in a batch of its own.
struct Lengths {
  Ints values;  // none stands for `room` in each batch
  const char* name;
  int64_t room;
  bool is_packed;
};

std::vector<prim::Span> spans_of(const Lengths& queries, const Lengths& keys, int64_t sequences);
std::vector<prim::Span> spans_from_ends(Ints query_ends, int64_t queries, Ints key_ends, int64_t keys);
Tensor constant_spans(Plan& plan, std::span<const prim::Span> spans);

// Each row with its rotary part, if there is one, after it. The result has contiguous rows.
Tensor with_rope(Plan& plan, const Tensor& plain, const Tensor& rope);

// Where to compute the gradient of such rows, and then to take it from.
class RopeGradient {
 public:
  RopeGradient(Plan& plan, const Tensor& plain, const Tensor& rope, const Tensor& plain_out, const Tensor& rope_out);

  const Tensor& rows() const { return rows_; }
  void deliver(Plan& plan) const;

 private:
  Tensor rows_, plain_out_, rope_out_;
};

// Each number of a statistic fills a block of the vector unit.
inline constexpr int64_t kStatisticCopies = 8;
void require_statistic(const Tensor& statistic, const Dims& shape);

}  // namespace uncanny::ops
