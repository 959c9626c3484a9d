#include "backends/cuda/maps/indexed.cuh"

namespace uncanny::cuda::maps {
namespace {

template <typename T>
__global__ void __launch_bounds__(kThreads)
    gather_strips(const __grid_constant__ Choices choices, const __grid_constant__ Sweep<3> sweep) {
  if (thread_index() >= sweep.threads()) return;
  const Strip<3, kIndexedLanes> strip(sweep);
  const auto indices = strip.load_any<int64_t, IndexTypes>(kIndex);
  if (!choices.admit(indices)) return;
  Pack<T, kIndexedLanes> chosen;
#pragma unroll
  for (int lane = 0; lane < kIndexedLanes; ++lane) {
    chosen[lane] = *reinterpret_cast<const T*>(strip.address(kTable, lane) + indices[lane] * choices.step());
  }
  strip.store(chosen);
}

void run(Step& step, const prim::Gather& /*gather*/, Operands inputs, Operands outputs) {
  const Tensor& table = inputs[0];
  const Tensor& out = outputs[0];
  if (out.is_empty()) return;
  const Axes<3>::Tensors tensors = {&out, &inputs[1], &table};
  auto axes = Axes<3>::in_memory_order(tensors);
  with_size(widen_rows(axes, out, table), [&]<typename T>(T) {
    const Sweep<3> sweep(tensors, axes, kIndexedLanes, /*may_pack=*/false);
    launch(step, gather_strips<T>, sweep.threads(), Choices(step, table), sweep);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Gather);

}  // namespace uncanny::cuda::maps
