// A kernel for each compute type, which looks up its formula and its operands' dtypes as it runs.
#include "backends/cuda/maps/map.cuh"

namespace uncanny::cuda::maps {
namespace {

template <typename Compute>
constexpr int kLanes = 32 / sizeof(Compute);

template <typename Compute>
constexpr ComputeTypes kLeastTypes = std::is_integral_v<Compute> ? lane::numbers
                                     : sizeof(Compute) == 8      ? lane::reals
                                                                 : ComputeTypes::floats;

template <typename Compute>
__global__ void __launch_bounds__(kThreads) map_strips(const __grid_constant__ MapJob<Compute> job) {
  if (thread_index() >= job.sweep.threads()) return;
  constexpr int kCount = kLanes<Compute>;
  const Strip<1 + kMostTensors, kCount> strip(job.sweep);
  Pack<Compute, kCount> values[kMostTensors];
#pragma unroll
  for (int k = 0; k < kMostTensors; ++k) {
    for (Compute& value : values[k].elements) value = job.scalars[k];
    if (job.is_tensor(k)) values[k] = strip.template load_any<Compute, RealTypes>(1 + k);
  }
  lane::with_formula(job.formula, [&]<class Form>(Form form) {
    if constexpr (traits_of(Form()).types >= kLeastTypes<Compute>) {
      values[0] = apply(form, values, job.scalars[kMostTensors]);
    }
  });
  strip.template store_any<AllTypes>(values[0]);
}

}  // namespace

void map_any(Step& step, const prim::Map& map, const MapTensors& tensors) {
  with_type<float, double, int32_t, int64_t>(map.compute, [&]<typename Compute>(Compute) {
    const MapJob<Compute> job(map, tensors, kLanes<Compute>);
    launch(step, map_strips<Compute>, job.sweep.threads(), job);
  });
}

}  // namespace uncanny::cuda::maps
