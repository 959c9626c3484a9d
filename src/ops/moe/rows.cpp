#include "ops/moe/rows.h"

#include "ops/lines.h"

namespace uncanny::ops {
namespace {

Tensor as_matrix(Plan& plan, const Tensor& input, Dtype dtype) {
  return input ? dense_from(plan, input, 1, dtype) : input;
}

void add_combination(Plan& plan, const Combination& terms, const Optional& ends, const Tensor& out) {
  const auto is_like_out = [&](const Tensor* matrix) { return !*matrix || matrix->dtype == out.dtype; };
  const std::array matrices = {&terms.rows, &terms.skip, &terms.second_skip, &terms.biases};
  const Dtype dtype = std::ranges::all_of(matrices, is_like_out) ? out.dtype : Dtype::f32;
  plan.add(
      prim::CombineRows{},
      {as_matrix(plan, terms.rows, dtype), plan.contiguous(terms.places), plan.contiguous(terms.weights, Dtype::f32),
       as_matrix(plan, terms.skip, dtype), as_matrix(plan, terms.second_skip, dtype),
       as_matrix(plan, terms.biases, dtype), terms.biases ? plan.contiguous(terms.experts) : Tensor(), ends},
      {plan.contiguous_output(out, dtype)});
}

}  // namespace

void sort_by_expert(Plan& plan, const prim::SortByExpert& sort, const Tensor& ids, const SortedPairs& out) {
  require(ids.count() <= INT32_MAX, "{} of shape {} is too large for INT32 indices", ids.name, ids.shape);
  require(int64_t{sort.kept} * sort.capacity <= INT32_MAX, "{} experts of capacity {} are too many for INT32 indices",
          sort.kept, sort.capacity);
  plan.add(sort, {plan.contiguous(ids)},
           {plan.contiguous_output(out.places), plan.contiguous_output(out.order), plan.contiguous_output(out.counts),
            plan.contiguous_output(out.ends), plan.contiguous_output(out.listing)});
}

void spread_rows(Plan& plan, const Tensor& tokens, const Tensor& places, const Tensor& rows,
                 const prim::SpreadRows& spread) {
  if (rows.is_empty()) return;
  const int64_t width = tokens.shape.without(0).product();
  const Tensor from = as_matrix(plan, plan.reshaped(tokens, {tokens.shape[0], width}), rows.dtype);
  plan.add(spread, {from, plan.contiguous(places), Tensor(), Tensor()},
           {plan.contiguous_output(rows).restrided({rows.count() / width, width}, {width, 1}), Tensor()});
}

void combine_rows(Plan& plan, const Combination& terms, const Tensor& out) { add_combination(plan, terms, {}, out); }

void differentiate_combination(Plan& plan, const Combination& terms, const Tensor& gradient,
                               const Tensor& rows_gradient, const OptionalOut& weights_gradient) {
  const Dtype dtype = gradient.dtype;
  plan.add(prim::SpreadRows{.clears_the_rest = true},
           {as_matrix(plan, gradient, dtype), plan.contiguous(terms.places), plan.contiguous(terms.weights, Dtype::f32),
            weights_gradient ? as_matrix(plan, terms.rows, dtype) : Tensor()},
           {plan.contiguous_output(rows_gradient, dtype), plan.contiguous_output(weights_gradient, Dtype::f32)});
}

Tensor add_rows_to_tokens(Plan& plan, const Tensor& rows, const Tensor& tokens, const Optional& weights,
                          const Optional& skip, const Tensor& out) {
  const int64_t count = out.shape[0];
  require(count < INT32_MAX, "{} of shape {} is too large for INT32 indices", out.name, out.shape);
  require(count != 0 || tokens.is_empty(), "{} chooses rows of {}, which has none", tokens.name, out.name);
  const SortedPairs sorted = {.order = plan.temporary({tokens.count()}, Dtype::i32),
                              .ends = plan.temporary({count}, Dtype::i32)};
  sort_by_expert(plan, {.experts = static_cast<int32_t>(count), .strays_are_faults = true}, tokens, sorted);
  add_combination(plan, {.rows = rows, .places = sorted.order, .weights = weights, .skip = skip}, sorted.ends, out);
  return sorted.order;
}

}  // namespace uncanny::ops
