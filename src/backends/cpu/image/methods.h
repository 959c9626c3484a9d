// Ways to convolve, and to find the weights' gradient. Those that return false leave the work to another.
#pragma once

#include <functional>

#include "backends/cpu/kernel.h"
#include "primitives/convolution.h"

namespace uncanny::cpu {

bool convolve_patches(const prim::Convolution& convolution, Operands inputs, const Tensor& y);
bool find_depthwise_gradient(const prim::WeightGradient& gradient, const Tensor& x, const Tensor& dy, const Tensor& dw);

namespace winograd {
bool convolve(const prim::Convolution& convolution, Operands inputs, const Tensor& y);
bool find_gradient(const prim::WeightGradient& gradient, const Tensor& x, const Tensor& dy, const Tensor& dw);
}  // namespace winograd

// Writes to `sums`, or adds to them, the terms from `first` on.
using AddTerms = std::function<void(int64_t first, int64_t count, const Tensor& sums, bool adds)>;

// Sums terms into a contiguous total. If that is small, threads sum parts of their own, `private_piece` terms at a
// time. Otherwise `add` gets up to `shared_piece`, and must share out its work. The order depends on the shapes alone.
void sum_in_pieces(int64_t terms, int64_t private_piece, int64_t shared_piece, const Tensor& total,
                   const AddTerms& add);

}  // namespace uncanny::cpu
