#pragma once

#include <cstdint>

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

// Scores each token's experts, and chooses the k whose biased scores are highest, from the groups that rank highest.
// Of equals the first wins, and NaN ranks as -Inf does. The weights come from the scores without their biases.
//
// Inputs, contiguous but for the logits, of which only the rows must be:
//   logits    [tokens, experts], f32, f16 or bf16
//   biases    [experts], f32, optional
//   given     [tokens, k], i64, optional: the experts, in place of a choice. One out of range is a fault
// Outputs, contiguous:
//   weights   [tokens, k], of the logits' dtype; k is at least 1
//   experts   [tokens, k], i32
//   scores    [tokens, experts], f32, optional
struct Gate {
  static constexpr const char* kName = "gate";
  static constexpr bool kWorksInPlace = false;

  enum class Score : uint8_t { softmax, sigmoid, root_of_softplus };

  Score score;
  int32_t groups = 1, chosen_groups = 1;  // the groups are equal runs of experts
  bool adds_best_two = false;             // to rank a group, which otherwise goes by its best
  bool normalizes;                        // divides the weights by epsilon plus their sum
  float epsilon, scale;
};

}  // namespace uncanny::prim
