#pragma once

#include <cstdint>

namespace uncanny::prim {

// y[t] = bias + sum over k of weight[k] x[t - (taps - 1) + k], for each sequence and each channel. The tokens before a
// sequence come from a line of `states`, which then takes its last ones. With no states they are zeros.
//
// x and y are [batch, length, channels], the weight [taps, channels], the optional bias [channels] and the states
// [lines, depth, channels]. They share a dtype, FLOAT, FLOAT16 or BFLOAT16, and have contiguous rows. The other inputs
// are optional too. The mask is BOOL, and the rest, which need states, are INT32 or INT64, with an element for each
// sequence:
//   mask       [batch, length]; y is 0 where it is false. It does not go with a bias
//   starts     where sequences begin among all the tokens, and then where the last ends; the batch is then 1
//   lines      a sequence's line, which is otherwise its number; one whose line is `padding` is left alone
//   accepted   the state is the taps - 1 tokens from this one on, counted from 1, and otherwise the line's last
//   computed   how many tokens came before; if none, the state is zeros
// For prefix caching, `lines` is [sequences, blocks], with a line for each block of tokens. The state is read from the
// block `initial`, and written to `last`. Each block from `first` to before `last` gets the state at its end.
struct CausalConvolution {
  static constexpr const char* kName = "causal_convolution";
  static constexpr bool kWorksInPlace = true;
  static constexpr int kMostTaps = 8;

  enum Input : uint8_t { x, weight, bias, mask, starts, lines, accepted, computed, first, last, initial, kInputs };
  enum Output : uint8_t { y, states };

  bool runs_backwards = false;     // from the last token to the first, with no states
  bool adds_input = false;         // to y, in place of the bias
  bool needs_full_window = false;  // the sum is 0 for a token that fewer than taps - 1 came before
  bool applies_silu = false;       // to y
  // A line's state is its first tokens, not its last. With `accepted`, it takes taps - 2 tokens and then the sequence.
  bool fills_from_front = false;
  int64_t padding = -1, block_size = 1;
};

}  // namespace uncanny::prim
