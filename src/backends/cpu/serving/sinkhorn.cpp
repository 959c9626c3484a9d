#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/serving/sinkhorn.cpp"
#include "primitives/sinkhorn.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/float_rows-inl.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {
namespace {

#define UNCANNY_LANE_FUNCTION HWY_INLINE
#include "backends/formulas/rows/sinkhorn-inl.h"

// The matrices that one vector holds. Nothing is written to an absent tensor.
class Operand {
 public:
  Operand(const Tensor& tensor, int64_t vector)
      : first_(tensor ? tensor.as<float>() + vector * kLanes : nullptr),
        pitch_(tensor ? tensor.shape[-1] : 0),
        lanes_(std::min(kLanes, pitch_ - vector * kLanes)) {}

  HWY_INLINE Vector get(int64_t number) const {
    return hn::LoadNOr(all(1), Floats(), first_ + number * pitch_, lanes_);
  }
  HWY_INLINE void put(int64_t number, Vector value) const {
    if (first_ != nullptr) hn::StoreN(value, Floats(), first_ + number * pitch_, lanes_);
  }

 private:
  float* first_;
  int64_t pitch_, lanes_;
};

// Calls `visit(n, vector)`.
template <typename Visit>
void for_each_vector(const Tensor& matrices, int64_t steps, const Visit& visit) {
  const int64_t n = matrices.shape[0];
  parallel_for(in_whole_vectors(matrices.shape[2]) / kLanes, 128 * steps * n * n,
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t vector = begin; vector < end; ++vector) visit(static_cast<int>(n), vector);
               });
}

void balance_all(const prim::Sinkhorn& sinkhorn, Operands inputs, Operands outputs) {
  for_each_vector(inputs[0], sinkhorn.steps, [&](int n, int64_t i) HWY_ATTR {
    balance<Operand>(sinkhorn, n, {inputs[0], i}, {outputs[0], i}, {outputs[1], i}, {outputs[2], i});
  });
}

void differentiate_all(const prim::SinkhornGradient& /*gradient*/, Operands inputs, Operands outputs) {
  const int64_t steps = inputs[1].shape[0];
  for_each_vector(inputs[0], steps, [&](int n, int64_t i) HWY_ATTR {
    differentiate<Operand>(steps, n, {inputs[0], i}, {inputs[1], i}, {inputs[2], i}, {outputs[0], i});
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(balances, float_rows::balance_all);
HWY_EXPORT_T(gradients, float_rows::differentiate_all);

void run(const prim::Sinkhorn& sinkhorn, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(balances)(sinkhorn, inputs, outputs);
}

void run(const prim::SinkhornGradient& gradient, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(gradients)(gradient, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Sinkhorn);
UNCANNY_IMPLEMENT(SinkhornGradient);

}  // namespace uncanny::cpu
#endif
