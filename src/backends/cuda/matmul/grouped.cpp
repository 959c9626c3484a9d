// Grouped products. Those that the tensor cores' kernel cannot take wait for their ends, and go one group at a time.
#include "backends/cuda/matmul/groups.h"
#include "primitives/copy.h"

namespace uncanny::cuda::matmul {
namespace {

constexpr const char* kOutside = "group {} runs from {} to {}, along a dimension of {}";

void multiply_in_turn(Step& step, const prim::GroupedMatmul& grouped, Operands inputs, const Tensor& out,
                      Groups groups) {
  const Product whole = {inputs[0], inputs[1], inputs[2], out};
  const bool splits_k = grouped.splits_k;
  std::vector<int64_t> ends((groups.first + groups.count - 1) * groups.step + 1);
  step.read_back(ends.data(), groups.ends, ends.size() * sizeof(int64_t));
  groups.ends = ends.data();
  for (int64_t index = 0; index < groups.count; ++index) {
    const auto [begin, end] = groups[index];
    require(groups.holds({begin, end}), Status::vector_exception, kOutside, groups.first + index, begin, end,
            groups.length);
    const auto part = [&](const Tensor& matrix, int axis) { return matrix.sliced(axis, begin, end - begin); };
    if (splits_k) {
      multiply(step, {part(whole.a, 1), part(whole.b, 0), {}, whole.out.selected(0, index)});
    } else if (begin < end) {
      const auto own = [&](const Tensor& tensor) { return tensor ? tensor.selected(0, index) : tensor; };
      const Tensor a = part(whole.a, 0), addend = whole.addend ? part(own(whole.addend), 0) : Tensor{};
      if (inputs[4]) {
        step.run(prim::QuantizedMatmul{grouped.run}, {a, own(whole.b), addend, own(inputs[4]), own(inputs[5])},
                 {part(out, 0)});
      } else {
        step.run(prim::Matmul{grouped.layout}, {a, own(whole.b), addend}, {part(out, 0)});
      }
    }
  }
  if (!splits_k && groups.are_last && ends.back() < groups.length) {
    step.run(prim::Fill{}, {}, {whole.out.sliced(0, ends.back(), groups.length - ends.back())});
  }
}

void run(Step& step, const prim::GroupedMatmul& grouped, Operands inputs, Operands outputs) {
  Product product = {inputs[0], inputs[1], inputs[2], outputs[0]};
  const Tensor& ends = inputs[3];
  if (ends.is_empty()) return step.run(prim::Fill{}, {}, {product.out});
  const int64_t count = (grouped.splits_k ? product.out : product.b).shape[0];
  const Groups groups = {.ends = ends.as<int64_t>(),
                         .step = ends.strides[0],
                         .first = grouped.first_group,
                         .count = count,
                         .length = grouped.splits_k ? product.k() : product.m(),
                         .are_last = grouped.first_group + count == ends.shape[0],
                         .outside = step.fault_sink(kOutside)};
  const Dtype dtype = product.a.dtype;
  if (dtype == Dtype::f32 || product.k() == 0 || inputs[4] || grouped.layout != prim::Matmul::Layout::strided)
    return multiply_in_turn(step, grouped, inputs, product.out, groups);

  const auto with_aligned_columns = [&](const Tensor& factor) {
    return with_aligned_rows(step, factor.transposed(-1, -2), dtype).transposed(-1, -2);
  };
  if (grouped.splits_k) {
    product.a = with_aligned_columns(product.a);
    product.b = with_aligned_rows(step, product.b, dtype);
    return multiply_groups_of_k(step, product, groups);
  }
  product.a = with_aligned_rows(step, product.a, dtype);
  product.b = product.b.strides[-2] == 1 ? with_aligned_columns(product.b) : with_aligned_rows(step, product.b, dtype);
  multiply_row_groups(step, product, groups);
}

}  // namespace

UNCANNY_IMPLEMENT(GroupedMatmul);

}  // namespace uncanny::cuda::matmul
