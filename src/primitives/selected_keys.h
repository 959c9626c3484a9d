// Attention, and the scoring of keys, where each query has keys of its own choice.
//
// The first four inputs of these primitives say which. All but the spans may be absent:
//   spans  [sequences, 4]                                int64, contiguous: a Span for each
//   pages  [sequences, pages]                            int32: the batches of the keys that hold the sequence, in
//   order lists  [batch, key heads, queries, entries]          int32: each query's blocks of keys; -1 is none flags
//   [sequences, heads, query blocks, key blocks]  bytes: any but 0 chooses the block
// Without lists or flags, a query has all its sequence's keys. Its slots are the keys of its list's entries, or else
// those of its sequence. A slot past the end of the sequence, or of a causal limit, is hidden. An entry past the room
// that the keys have is a fault, and so is a page that does not exist.
//
// The other operands are [batch, heads, positions] or have contiguous rows after those. Consecutive heads share a key
// head. An operand with one batch holds all sequences. What belongs to no sequence's query is left as it is.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// Where a sequence lies in its batch.
struct Span {
  static constexpr int64_t kWords = 4;

  int64_t first_query, queries, first_key, keys;
};

// Makes spans from the lengths of the queries and of the keys: [sequences], INT32 or INT64. For one that is absent,
// each sequence takes all its room. A length that does not fit is a fault.
struct LocateSequences {
  static constexpr const char* kName = "locate_sequences";
  static constexpr bool kWorksInPlace = false;

  struct Side {
    int64_t room;
    bool is_packed;  // if so, the input says where each sequence ends
  };

  Side queries, keys;
};

struct KeyChoice {
  int64_t query_block = 1;  // other than 1 only for flags
  int64_t key_block = 1;
  bool is_causal = false;  // the last query lies at the last key; not with flags
};

// softmax(scale * query key^T) value. The further inputs, of which the last three may be absent:
//   query       fp32, fp16 or bf16, as the result is
//   key, value  of that dtype, or both int8
//   key rope    of the query's dtype: more columns of the key
//   scales      fp32: of each equal part of an int8 key's row, and of the same columns of its value
//   sinks       [heads], fp32: as TrainingAttention's
// The outputs are Attention's. A dequantised element may be rounded to the query's dtype.
struct SelectedAttention {
  static constexpr const char* kName = "selected_attention";
  static constexpr bool kWorksInPlace = false;

  KeyChoice choice;
  float scale;
};

// There are no pages. The further inputs are query, key, value, the result, its gradient, the peak and the total; or
// the log-sum-exp and no total. The outputs are the gradients of query, key and value. The last two are written whole.
struct SelectedAttentionGradient {
  static constexpr const char* kName = "selected_attention_gradient";
  static constexpr bool kWorksInPlace = false;

  SelectedAttention forward;
};

// A key's score for a position is a sum over the heads that share it, of weight * relu(scale * query key), or of
// weight * exp(scale * query key - shift). There are no flags, and blocks have one key. The further inputs, of which
// the last three may be absent:
//   query       fp32, fp16 or bf16
//   key         of that dtype, or int8
//   weights     fp32, for each query
//   shifts      fp32, for each query
//   key scales  fp32, fp16 or bf16, for each key: a factor of its score
//   mask        [queries, keys] of a sequence, with contiguous rows; bytes: any but 0 makes the score 0; not with lists
// The output is fp32, [batch, key heads, queries, slots] for at least the slots that there are. Hidden ones get -inf.
struct KeyScores {
  static constexpr const char* kName = "key_scores";
  static constexpr bool kWorksInPlace = false;

  bool is_causal;
  float scale = 1;
};

// Ranks keys by KeyScores, without lists, as Sort would from the top. There are two more inputs, which may be absent:
//   blocks     [sequences], int64, contiguous: if given, so many blocks are ranked in place of the keys
//   favoured   [queries, blocks] of a sequence, with contiguous rows; bytes: any but 0 makes the score infinite
// The outputs are [batch, key heads, queries, count]: int32 indices, which are -1 where there are too few; and
// optionally the scores, of any float dtype, which are then -inf.
struct BestKeys {
  static constexpr const char* kName = "best_keys";
  static constexpr bool kWorksInPlace = false;

  KeyScores scores;
  // Block b's score is the sum of those of the keys step * (b + 1) - i - j, for each i < step and j < reach.
  int64_t step = 1, reach = 1;
  int64_t most_blocks = 0;
  bool favours_ends = false;  // the first block, and the last two
};

// Of KeyScores with a relu, and without pages. The further inputs are query, key, weights, and the scores' gradient in
// fp32, whose hidden slots are not read. The outputs are the gradients of query; of key, which is written whole and may
// have any float dtype; and of the weights, in fp32.
struct KeyScoreGradient {
  static constexpr const char* kName = "key_score_gradient";
  static constexpr bool kWorksInPlace = false;

  bool is_causal;
};

}  // namespace uncanny::prim
