#pragma once

#include <cstdint>

namespace uncanny::prim {

// Attention of sequences that have any lengths, over caches that may be paged and quantised.
//
// The inputs, of which all after the sequences may be absent:
//   query       [sequences, heads, positions, key width + tail width]   fp32, fp16 or bf16, as the bias is
//   key, value  [pages, key heads, strips, rows, strip width]           the query's dtype, INT8 or INT4
//   sequences   [sequences, 5]                          int64, contiguous; each row is a Sequence
//   tail        as the key                              any float; it continues each key, and is not scaled
//   table       [sequences, pages of each]              int32; without it, a sequence has the page of its own number
//   bias, mask  [sequences, heads, positions, keys]     as Attention's
//   sinks       [heads]                                 as TrainingAttention's
//   the scales and the offsets of integer keys, and then those of integer values: fp32, as their Scaling says
// The outputs, of which the second may be absent:
//   result       [sequences, heads, positions, value width]   any float
//   log-sum-exp  [sequences, heads, positions]                fp32
//
// Any stride but the last may be 0, so that sequences share a tensor. Only their own queries' results are written. A
// row of a cache is its strips joined; if there are several, each has kStripBytes. An integer x stands for (x + offset)
// scale, which may be rounded to the query's dtype. A query that sees no key gives zeros and -inf.
//
// It is a fault if a sequence starts before 0, or needs a page that there is not.
struct CachedAttention {
  static constexpr const char* kName = "cached_attention";
  static constexpr bool kWorksInPlace = false;
  static constexpr int64_t kStripBytes = 32;

  enum Input : uint8_t {
    query,
    key,
    value,
    sequences,
    tail,
    table,
    bias,
    mask,
    sinks,
    key_scales,
    key_offsets,
    value_scales,
    value_offsets
  };

  // Scales and offsets have contiguous rows.
  enum class Scaling : uint8_t {
    by_channel,   // [key heads, width]
    by_position,  // [sequences, key heads, keys]
    by_slot,      // [pages, key heads, rows]
  };

  struct Sequence {
    int64_t first_query, queries;
    int64_t first_key, keys;
    int64_t diagonal;
  };

  float scale = 1;
  // Counting from a sequence's first of each, query i sees the keys from i + diagonal - before to i + diagonal + after.
  int64_t before = INT64_MAX, after = INT64_MAX;
  int64_t most_queries = 0;  // of any sequence
  Scaling key_scaling = Scaling::by_channel, value_scaling = Scaling::by_channel;
  // Whether the bias and the mask start at each sequence's first query and key, and not at position 0.
  bool masks_follow_sequences = false;
};

// Makes one attention of several, each of the same queries over other keys.
//
// The inputs are kMostParts pairs, of which all but the first may be absent:
//   result       [queries, width]   fp32, fp16 or bf16, the same in each pair, with contiguous rows
//   log-sum-exp  [queries]          fp32, contiguous; where it is -inf, the result is not read
// The outputs are such a pair too, with any of those dtypes. The second may be absent.
struct JoinAttention {
  static constexpr const char* kName = "join_attention";
  static constexpr bool kWorksInPlace = false;
  static constexpr int kMostParts = 4;
};

}  // namespace uncanny::prim
