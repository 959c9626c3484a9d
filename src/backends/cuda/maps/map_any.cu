// Map's kernels that look up their formula and their operands' dtypes as they run.
#include "backends/cuda/maps/map.cuh"

namespace uncanny::cuda::maps {
namespace {

template <typename Compute>
constexpr ComputeTypes kLeastTypes = std::is_integral_v<Compute> ? lane::numbers
                                     : sizeof(Compute) == 8      ? lane::reals
                                                                 : ComputeTypes::floats;

template <typename Compute, int lanes>
__device__ Pack<Compute, lanes> evaluate(const MapJob<Compute>& job,
                                         const Pack<Compute, lanes> (&values)[kMostTensors]) {
  Pack<Compute, lanes> results = {};
  lane::with_formula(job.formula, [&]<class Form>(Form form) {
    if constexpr (traits_of(Form()).types >= kLeastTypes<Compute>)
      results = apply(form, values, job.scalars[kMostTensors]);
  });
  return results;
}

template <typename Compute>
constexpr int kMixedLanes = 32 / sizeof(Compute);

// Each operand waits for the one before it.
template <typename Compute>
__global__ void __launch_bounds__(kThreads) map_mixed(const __grid_constant__ MapJob<Compute> job) {
  if (thread_index() >= job.sweep.threads()) return;
  constexpr int kLanes = kMixedLanes<Compute>;
  const Strip<1 + kMostTensors, kLanes> strip(job.sweep);
  Pack<Compute, kLanes> values[kMostTensors];
#pragma unroll
  for (int k = 0; k < kMostTensors; ++k) {
    values[k] =
        job.is_tensor(k) ? strip.template load_any<Compute, RealTypes>(1 + k) : repeated<kLanes>(job.scalars[k]);
  }
  strip.template store_any<AllTypes>(evaluate(job, values));
}

template <typename... Stored>
constexpr int kAlikeLanes = std::max({4, Pack<Stored>::kCount...});

// For operands of one size. The output may be BOOL instead.
template <typename Compute, typename... Stored>
__global__ void __launch_bounds__(kThreads) map_alike(const __grid_constant__ MapJob<Compute> job) {
  if (thread_index() >= job.sweep.threads()) return;
  constexpr int kLanes = kAlikeLanes<Stored...>;
  const Strip<1 + kMostTensors, kLanes> strip(job.sweep);
  const Operand<Compute, kLanes, Stored...> operands[] = {
      {job, strip, 0, job.is_tensor(0)}, {job, strip, 1, job.is_tensor(1)}, {job, strip, 2, job.is_tensor(2)}};
  const Pack<Compute, kLanes> values[] = {operands[0].values(), operands[1].values(), operands[2].values()};
  strip.template store_any<TypeList<Truth, Stored...>>(evaluate(job, values));
}

template <typename Compute, typename... Stored>
bool map_if_alike(Step& step, const prim::Map& map, const MapTensors& tensors) {
  const auto suits = [](const Tensor* tensor) {
    return tensor->dtype == Dtype::undefined || ((tensor->dtype == dtype_of<Stored>) || ...);
  };
  if (map.compute != dtype_of<Compute> || !std::all_of(tensors.begin() + 1, tensors.end(), suits)) return false;
  if (!suits(tensors[0]) && tensors[0]->dtype != Dtype::boolean) return false;
  const MapJob<Compute> job(map, tensors, kAlikeLanes<Stored...>);
  launch(step, map_alike<Compute, Stored...>, job.sweep.threads(), job);
  return true;
}

}  // namespace

void map_any(Step& step, const prim::Map& map, const MapTensors& tensors) {
  if (map_if_alike<int32_t, Truth, int8_t, uint8_t>(step, map, tensors) ||
      map_if_alike<int32_t, int16_t, uint16_t>(step, map, tensors) ||
      map_if_alike<int32_t, int32_t>(step, map, tensors) || map_if_alike<int64_t, int64_t>(step, map, tensors)) {
    return;
  }
  with_type<float, double, int32_t, int64_t>(map.compute, [&]<typename Compute>(Compute) {
    const MapJob<Compute> job(map, tensors, kMixedLanes<Compute>);
    launch(step, map_mixed<Compute>, job.sweep.threads(), job);
  });
}

}  // namespace uncanny::cuda::maps
