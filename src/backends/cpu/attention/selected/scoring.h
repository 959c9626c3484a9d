// The products of KeyScores, for some queries and a matrix of gathered keys.
#pragma once

#include "backends/cpu/attention/piece.h"

namespace uncanny::cpu::attention {

// Each `group` of the queries are the heads of one position.
struct Scoring {
  Dtype dtype;
  int64_t width, group;
  float scale;
  std::span<uint8_t* const> queries;
  const float *weights, *shifts;  // for each query; a relu has no shifts
  Rows keys;
  int64_t key_count;
};

// Writes a row for each position, in whole tiles of keys. The rows are aligned.
void score_keys(const Scoring& scoring, float* scores, int64_t pitch);

// For one position, with a relu. `slopes` are the scores' gradients, and fill whole tiles. It adds to the keys' sums.
void differentiate_scores(const Scoring& scoring, const float* slopes, std::span<uint8_t* const> query_gradients,
                          float* weight_gradients, KeySums keys);

}  // namespace uncanny::cpu::attention
