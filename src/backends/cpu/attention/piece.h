// What one thread does of an attention at a time: some queries that share a key head, against a range of its keys.
#pragma once

#include <cstdint>
#include <span>

#include "primitives/dtype.h"

namespace uncanny::cpu::attention {

// Keys go in tiles that start at multiples of this, so that a word has a bit for each.
inline constexpr int64_t kTileKeys = 64;

inline constexpr int64_t kMostNarrowQueries = 16;
inline constexpr int64_t kMostBundled = 8;
inline constexpr int64_t kMostWideQueries = 256;
inline constexpr int64_t kMostGradientQueries = 128;

constexpr int64_t divided_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

struct Rows {
  uint8_t* operator[](int64_t row) const { return first + row * pitch; }
  Rows from(int64_t row) const { return {(*this)[row], pitch}; }

  uint8_t* first;
  int64_t pitch;
};

// Which keys a query sees. Its rows of the bias and the mask are null where there is none.
struct View {
  bool operator==(const View&) const = default;

  int64_t first_key, end_key;
  uint8_t* bias;
  uint8_t* mask;
  int64_t first_kept;               // the bit of its first weight, where some are dropped
  const float* leanings = nullptr;  // one more bias for each key
};

// For each query, the highest score so far, the total of the weights exp(score - peak), and the weighted values' sums.
class Tallies {
 public:
  static constexpr int64_t floats_for(int64_t value_width) {
    return kHeader + ((value_width + kHeader - 1) & -kHeader);
  }

  Tallies() = default;
  Tallies(float* memory, int64_t value_width) : first_(memory), pitch_(floats_for(value_width)) {}

  float& peak(int64_t query) const { return first_[query * pitch_]; }
  float& total(int64_t query) const { return first_[query * pitch_ + 1]; }
  // Aligned, with room for whole vectors.
  float* sums(int64_t query) const { return first_ + query * pitch_ + kHeader; }

 private:
  static constexpr int64_t kHeader = 16;

  float* first_;
  int64_t pitch_;
};

class Cache;

struct Piece {
  Dtype dtype;
  float scale, bias_scale;
  int64_t key_width, value_width;
  std::span<uint8_t* const> queries;
  std::span<const View> views;
  Rows keys, values;
  int64_t first_key, end_key;     // all views lie within these
  std::span<const uint8_t> kept;  // empty where no weight is dropped; only the wide kernels read it
  Tallies tallies;
  const Cache* cache = nullptr;  // if there is one, it stands for `keys` and `values`
  int64_t key_head = 0;          // in it
};

// For a few queries, as in decoding: lanes run along the width, and keys are read where they lie. The pieces of a
// bundle are those of key heads whose rows follow one another in memory, over one range of keys.
void attend_narrow(std::span<const Piece> bundle);

// The same, with products of pairs of 16 bits, for integer caches and for bfloat16. False, with nothing done, if that
// does not suit the bundle or the CPU.
bool attend_in_pairs(std::span<const Piece> bundle);

// For many: each lane is a query, and both products are those of matrices.
void attend_wide(const Piece& piece);

// What the gradient needs of one query. Its rows are null where they are not wanted.
struct Feedback {
  uint8_t *result, *result_gradient;
  uint8_t *query_gradient, *score_gradients;
  float peak, total;
  float alignment = 0;  // the kernel leaves here the dot product of the result and its gradient
};

// The gradients of a key head's keys or values, while they are summed: whole tiles of aligned rows.
struct KeySums {
  static constexpr int64_t pitch_for(int64_t width) { return ((width + 31) & -32) + 16; }

  float* first;
  int64_t pitch;
};

// Writes the gradients of the piece's queries, and adds to those of its keys and values.
void differentiate(const Piece& piece, float kept_scale, std::span<Feedback> feedback, KeySums keys, KeySums values);

}  // namespace uncanny::cpu::attention
