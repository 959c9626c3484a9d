#include "backends/cuda/portable/operands.cuh"
#include "backends/cuda/portable/vocabulary.cuh"
#include "primitives/sinkhorn.h"

namespace uncanny::cuda::portable::balancing {

#include "backends/formulas/rows/sinkhorn-inl.h"

namespace {

class Operand {
 public:
  explicit Operand(const Tensor& tensor) : first_(data_of<float>(tensor)), pitch_(tensor ? tensor.shape[-1] : 0) {}

  __device__ Operand of(int64_t matrix) const {
    Operand own = *this;
    if (first_ != nullptr) own.first_ += matrix;
    return own;
  }
  __device__ float get(int64_t number) const { return first_[number * pitch_]; }
  __device__ void put(int64_t number, float value) const {
    if (first_ != nullptr) first_[number * pitch_] = value;
  }

 private:
  float* first_;
  int64_t pitch_;
};

void run(Step& step, const prim::Sinkhorn& sinkhorn, Operands inputs, Operands outputs) {
  const Operand x(inputs[0]), result(outputs[0]), history(outputs[1]), sums(outputs[2]);
  const int n = static_cast<int>(inputs[0].shape[0]);
  for_each(step, inputs[0].shape[2],
           [=] __device__(int64_t i) { balance(sinkhorn, n, x.of(i), result.of(i), history.of(i), sums.of(i)); });
}

void run(Step& step, const prim::SinkhornGradient& /*gradient*/, Operands inputs, Operands outputs) {
  const Operand gradient(inputs[0]), history(inputs[1]), sums(inputs[2]), result(outputs[0]);
  const int n = static_cast<int>(inputs[0].shape[0]);
  const int64_t steps = inputs[1].shape[0];
  for_each(step, inputs[0].shape[2], [=] __device__(int64_t i) {
    differentiate(steps, n, gradient.of(i), history.of(i), sums.of(i), result.of(i));
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Sinkhorn);
UNCANNY_IMPLEMENT(SinkhornGradient);

}  // namespace uncanny::cuda::portable::balancing
