#pragma once

#include <cstdint>

namespace uncanny::prim {

// Keeps the likeliest elements of each row, by three rules in turn, and always at least one. NaN counts as +Inf.
//   top k   the k greatest, unless k is outside 1 to most_k
//   top p   those whose betters' probabilities add up to less than p, unless p is 1 or more
//   min p   those with at least min_p times the best probability; just one, if min_p is 1 or more
// The probabilities are the softmax of what top k keeps, or the elements themselves. The list of those kept has the
// best first if top k or top p applies, and is otherwise in the row's order.
//
// Inputs, contiguous but for x, of which only the rows must be. All but x are optional:
//   x              [rows, n > 0], f32, f16 or bf16
//   k              [rows], i32
//   p, min_p       [rows], f32
//   noise          [rows, n], f32, in the list's order
// Outputs, contiguous and optional:
//   filtered       x, in its dtype or f32, with -Inf for a logit that is not kept and 0 for a probability
//   choice         [rows], i64: the first in the list with the most probability / (|noise| + epsilon)
//   probabilities  [rows, n], f32: the list's, and then zeros. A logit that top p keeps for a p of 0 or less has 1
//   indices        [rows, n], i64: the list, and then zeros
struct Shortlist {
  static constexpr const char* kName = "shortlist";
  static constexpr bool kWorksInPlace = false;

  bool takes_logits = true;
  // Top k keeps all that equal the k-th, and top p prefers the last of equals, as an ascending sort leaves them.
  // Otherwise both prefer the first. With this, the only output is `filtered`.
  bool follows_ascending_sort = false;
  int64_t most_k;  // n at most
  float epsilon = 0;
};

}  // namespace uncanny::prim
