#pragma once

namespace uncanny::prim {

// Sends each token to the k experts that score highest, in the order of a descending Sort, and weighs them by the
// softmax of the scores. k is at least 1.
//
// Inputs: scores, [..., experts], f32, f16 or bf16, with contiguous rows; finished (optional), contiguous, a bool for
// each token.
// Outputs, contiguous:
//   weights         [..., k], of the scores' dtype
//   experts         [..., k], i32; for a finished token, each is the number of experts
//   places          [..., k], i32, optional: the choice's rank times the number of tokens, plus the token
//   probabilities   [..., experts], f32, optional: the softmax of all the scores
struct Route {
  static constexpr const char* kName = "route";
  static constexpr bool kWorksInPlace = false;

  bool normalizes_chosen;  // the softmax is of the k scores alone, and there are no probabilities
};

}  // namespace uncanny::prim
