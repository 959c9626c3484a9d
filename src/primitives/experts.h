// Moving tokens to their experts' rows, and back. A pair is one token's choice of one expert, and its place is the row
// that it has among those sorted by expert.
//
// Places are INT32. A pair has no row if its place is -1, or is past the last row but below the number of pairs, as
// when the rows have been cut short. Any other place out of range is a fault. Input matrices have contiguous rows, and
// all other operands are contiguous.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// A stable sort of pairs by expert. Input: each pair's expert, INT32 or INT64.
// Outputs, all optional; the last three are INT32 or INT64, and take no account of the capacity:
//   places    for each pair; -1 unless its expert is kept and has room for it
//   order     INT32: all the pairs, sorted
//   counts    [kept]
//   ends      [kept]: the running sums of the counts
//   listing   [kept or more, 2]: the id and the count of each kept expert that has pairs, and then zeros
struct SortByExpert {
  static constexpr const char* kName = "sort_by_expert";
  static constexpr bool kWorksInPlace = false;

  // Ids outside these are strays, which go last. With no experts, any ids are sorted and all pairs have rows.
  int32_t first_expert = 0, experts = 0;
  int32_t kept = experts;  // so many, from the first, have rows
  int32_t capacity = 0;    // unless it is 0, each expert has so many rows
  bool strays_are_faults = false;
};

// rows[places[t][j]] = weights[t][j] tokens[t], and dots[t][j] is the product of tokens[t] and
// partners[places[t][j]], or 0 for a pair that has no row.
//
// Inputs: tokens; places, [tokens, k]; weights (optional), FLOAT; partners (optional), like the rows. Partners need
// weights, and weights need tokens of FLOAT, FLOAT16 or BFLOAT16.
// Outputs: rows, of the tokens' dtype; dots, FLOAT, if there are partners.
struct SpreadRows {
  static constexpr const char* kName = "spread_rows";
  static constexpr bool kWorksInPlace = false;

  // Rows that no pair has become 0, and it is a fault if two pairs have one. Otherwise such rows may hold anything.
  bool clears_the_rest = false;
};

// out[t] = skip[t] + second_skip[t] + the sum over j of weights[t][j] (rows[places[t][j]] + biases[experts[t][j]]),
// rounded once. A pair that has no row still adds its bias. An expert out of range is a fault.
//
// Inputs: rows; places, [tokens, k]; and optionally weights, FLOAT; skip; second_skip; biases; experts, INT32; ends.
// The matrices have one dtype: FLOAT, FLOAT16 or BFLOAT16.
// With ends, the places and the ends are the order and the INT32 ends of a SortByExpert of the rows by token. Then the
// weights are one for each row, and there are no biases.
struct CombineRows {
  static constexpr const char* kName = "combine_rows";
  static constexpr bool kWorksInPlace = false;
};

}  // namespace uncanny::prim
