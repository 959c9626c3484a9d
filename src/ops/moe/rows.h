// Sorting tokens by expert, and moving their rows there and back. primitives/experts.h says what each step does.
// Tensors may have any strides. The caller checks shapes and dtypes.
#pragma once

#include "ops/checks.h"
#include "primitives/experts.h"

namespace uncanny::ops {

// Any may be absent.
struct SortedPairs {
  Tensor places = {}, order = {}, counts = {}, ends = {}, listing = {};
};

// The pairs are the elements of `ids`, in row-major order.
void sort_by_expert(Plan& plan, const prim::SortByExpert& sort, const Tensor& ids, const SortedPairs& out);

// Copies each of `tokens`, [tokens, ...], to its rows. `places` is [tokens, k]. The rows may have more leading
// dimensions, as with a capacity. For a gather by `order`, there is Places::of_slices.
void spread_rows(Plan& plan, const Tensor& tokens, const Tensor& places, const Tensor& rows,
                 const prim::SpreadRows& spread = {});

// All but the first two may be absent. Matrices and weights are of any of kFloats.
struct Combination {
  Tensor rows;          // [rows, width]
  Tensor places;        // [tokens, k], INT32
  Tensor weights = {};  // [tokens, k]
  Tensor skip = {}, second_skip = {};
  Tensor biases = {}, experts = {};
};

// Gives each token the weighted sum of its rows.
void combine_rows(Plan& plan, const Combination& terms, const Tensor& out);

// The gradients of its rows, and of its weights if it has them. Only those need the rows.
void differentiate_combination(Plan& plan, const Combination& terms, const Tensor& gradient,
                               const Tensor& rows_gradient, const OptionalOut& weights_gradient);

// out[t] = skip[t] + the sum of weights[r] rows[r] over each r whose `tokens[r]`, INT32 or INT64, is t. A token out of
// range is a fault. It returns the rows' numbers, sorted by token.
Tensor add_rows_to_tokens(Plan& plan, const Tensor& rows, const Tensor& tokens, const Optional& weights,
                          const Optional& skip, const Tensor& out);

}  // namespace uncanny::ops
