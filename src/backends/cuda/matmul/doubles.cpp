#include "backends/cuda/matmul/product.h"
#include "primitives/map.h"

namespace uncanny::cuda::matmul {
namespace {

// A Product's factor is only a float, so a Map applies this one.
void run(Step& step, const prim::DoubleMatmul& matmul, Operands inputs, Operands outputs) {
  const Tensor& out = outputs[0];
  if (inputs[0].is_empty()) return;
  const Tensor products = step.temporary(out.shape, Dtype::f64);
  multiply(step, {inputs[0], inputs[1], {}, products});
  const prim::Map add = {
      .formula = prim::Formula::add, .compute = Dtype::f64, .tensor_bits = 3, .scalars = {0, 0, matmul.alpha}};
  step.run(add, {out, products}, {out});
}

}  // namespace

UNCANNY_IMPLEMENT(DoubleMatmul);

}  // namespace uncanny::cuda::matmul
