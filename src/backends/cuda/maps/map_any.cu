// Map's kernels that look up their formula and their operands' dtypes as they run.
#include "backends/cuda/maps/map.cuh"

namespace uncanny::cuda::maps {
namespace {

// Out of line and for one lane, so that each rare formula is compiled once for each compute type.
template <typename T>
__device__ __noinline__ T evaluate_rare(prim::Formula formula, T a, T b, T c, T d, T e) {
  T result = 0;
  lane::with_formula<true, dtype_of<T>>(formula,
                                        [&]<class Form>(Form form) { result = apply<Form, T>(form, {a, b, c, d, e}); });
  return result;
}

template <bool is_rare = false, typename Compute, int lanes>
__device__ Pack<Compute, lanes> evaluate(const MapJob<Compute>& job,
                                         const Pack<Compute, lanes> (&values)[kMostTensors]) {
  Pack<Compute, lanes> results = {};
  if constexpr (is_rare) {
#pragma unroll
    for (int i = 0; i < lanes; ++i) {
      results[i] = evaluate_rare(job.formula, values[0][i], values[1][i], values[2][i], job.scalars[3], job.scalars[4]);
    }
  } else {
    lane::with_formula<false, dtype_of<Compute>>(job.formula, [&](auto form) { results = apply(form, values, job); });
  }
  return results;
}

template <typename Compute>
constexpr int kMixedLanes = 32 / sizeof(Compute);

// Each operand waits for the one before it.
template <typename Compute, bool is_rare>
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
  strip.template store_any<AllTypes>(evaluate<is_rare>(job, values));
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

void map_any(Step& step, const prim::Map& map, const MapTensors& tensors, bool is_rare) {
  if (!is_rare &&
      (map_if_alike<int32_t, Truth, int8_t, uint8_t>(step, map, tensors) ||
       map_if_alike<int32_t, int16_t, uint16_t>(step, map, tensors) ||
       map_if_alike<int32_t, int32_t>(step, map, tensors) || map_if_alike<int64_t, int64_t>(step, map, tensors))) {
    return;
  }
  with_type<float, double, int32_t, int64_t>(map.compute, [&]<typename Compute>(Compute) {
    const MapJob<Compute> job(map, tensors, kMixedLanes<Compute>);
    launch(step, is_rare ? map_mixed<Compute, true> : map_mixed<Compute, false>, job.sweep.threads(), job);
  });
}

}  // namespace uncanny::cuda::maps
