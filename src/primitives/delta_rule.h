#pragma once

#include <cstdint>

namespace uncanny::prim {

// The gated delta rule of linear attention. For each head, each token of a sequence in turn does
//   S = S diag(exp(decay + key decay));   S += beta (value - S key) key^T;   result = scale S query
// and stores S in the token's slot. A sequence starts from the slot of its last accepted token.
//
// The inputs, bf16 unless they say otherwise, with contiguous rows:
//   query, key   [tokens, key heads, key width]            consecutive heads share a key head
//   value        [tokens, heads, value width]
//   beta         [tokens, heads]                           1 if absent
//   states       [slots, heads, value width, key width]
//   lengths      [sequences]                               int32; the sequences lie one after another
//   slots        [tokens]                                  int32; sequences share none
//   decay        [tokens, heads]                           fp32; 0 if absent
//   key decay    [tokens, heads, key width]                fp32; 0 if absent
//   accepted     [sequences]                               int32; 1 if absent
// The outputs are the result, of value's shape, and the states again, whose other slots are left alone.
struct DeltaRule {
  static constexpr const char* kName = "delta_rule";
  static constexpr bool kWorksInPlace = true;

  float scale;
};

// The same rule for long sequences, each of which has one state, kept in float until its last token. The inputs are
// query, key, value, beta, the first states [sequences, ...], lengths and decay, as above, but the states may be fp32.
// The outputs are the result and the last states.
struct DeltaScan {
  static constexpr const char* kName = "delta_scan";
  static constexpr bool kWorksInPlace = true;

  enum Input : uint8_t { query, key, value, beta, states, lengths, decay };

  float scale;
};

}  // namespace uncanny::prim
