#include "backends/cuda/portable/operands.cuh"
#include "backends/lookup.h"
#include "primitives/row_products.h"

namespace uncanny::cuda::portable::row_products {
namespace {

using prim::RowFinder;

// A thread takes one element of the output.
void run(Step& step, const prim::ProductSums& products, Operands inputs, Operands outputs) {
  const auto summed_axes = [&](const Tensor& tensor) {
    const int rank = tensor.rank() - products.kept;
    return tensor.restrided(tensor.shape.last(rank), tensor.strides.last(rank));
  };
  const Tensor a_terms = summed_axes(inputs[0]), b_terms = summed_axes(inputs[1]);
  const Layout<3> rows = layout_of<3>({&outputs[0], &inputs[0], &inputs[1]}, products.kept);
  const Layout<2> terms = layout_of<2>({&a_terms, &b_terms}, a_terms.rank() - 1);
  const int64_t count = a_terms.shape.without(-1).product();
  const Floats out(outputs[0]), a(inputs[0]), b(inputs[1]);
  const Divisor width(outputs[0].shape[-1]);
  for_each(step, outputs[0].count(), [=] __device__(int64_t number) {
    const Split at(number, width);
    const auto row = rows.offsets(at.outer);
    const int64_t other = products.turns_neighbours ? at.inner ^ 1 : at.inner;
    float sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      const auto term = terms.offsets(i);
      sum = fmaf(a.after(row[1] + term[0]).get(at.inner), b.after(row[2] + term[1]).get(other), sum);
    }
    out.after(row[0]).put(at.inner, (other > at.inner ? -sum : sum) * products.scale);
  });
}

struct Term {
  Term(const Tensor& weights, const Tensor& rows)
      : weights(weights), rows(rows), weight_at(weights), row_at(rows), count(rows ? rows.shape[1] : 0) {}

  __device__ float added_to(float sum, int64_t token, int64_t row, int64_t column) const {
    if (!weights) return sum + rows.after(row_at.offset(token, row)).get(column);
    for (int64_t k = 0; k < count; ++k) {
      const float weight = weights.after(weight_at.offset(token, row, k)).get(0);
      sum = fmaf(weight, rows.after(row_at.offset(token, k)).get(column), sum);
    }
    return sum;
  }

  Floats weights, rows;
  RowFinder weight_at, row_at;
  int64_t count;
};

void run(Step& step, const prim::MixRows& /*mix*/, Operands inputs, Operands outputs) {
  const Tensor& result = outputs[0];
  // Otherwise one thread would write what another has yet to read.
  const bool is_apart = result.data != inputs[1].data && result.data != inputs[3].data;
  const Tensor mixed = is_apart ? result : step.temporary(result.shape, result.dtype);
  const Term first(inputs[0], inputs[1]), second(inputs[2], inputs[3]);
  const Floats out(mixed);
  const RowFinder rows(mixed);
  const Divisor height(result.shape[1]), width(result.shape[2]);
  for_each(step, result.count(), [=] __device__(int64_t number) {
    const Split column(number, width), row(column.outer, height);
    const float sum = first.added_to(0, row.outer, row.inner, column.inner);
    out.after(rows.offset(row.outer, row.inner))
        .put(column.inner, second.added_to(sum, row.outer, row.inner, column.inner));
  });
  if (!is_apart) copy(step, mixed, result);
}

}  // namespace

UNCANNY_IMPLEMENT(ProductSums);
UNCANNY_IMPLEMENT(MixRows);

}  // namespace uncanny::cuda::portable::row_products
