// Outputs that follow from a few numbers: fills, literals, ramps and triangles.
#include "backends/cuda/maps/sweep.cuh"
#include "primitives/copy.h"
#include "primitives/patterns.h"

namespace uncanny::cuda::maps {
namespace {

template <typename T>
__global__ void __launch_bounds__(kThreads) fill_strips(T value, const __grid_constant__ Sweep<1> sweep) {
  if (thread_index() >= sweep.threads()) return;
  Strip<1, Pack<T>::kCount>(sweep).store(repeated<Pack<T>::kCount>(value));
}

void run(Step& step, const prim::Fill& fill, Operands /*inputs*/, Operands outputs) {
  const Tensor& out = outputs[0];
  require_whole_bytes(out);
  if (out.is_empty()) return;
  std::byte element[16];
  AllTypes::with(out.dtype, [&]<typename T>(T) {
    const Scalar& value = fill.value;
    const T converted = kReals.has(value.dtype)     ? convert<T>(value.real)
                        : value.dtype == Dtype::u64 ? convert<T>(static_cast<uint64_t>(value.integer))
                                                    : convert<T>(value.integer);
    std::memcpy(element, &converted, sizeof converted);
  });
  with_size(bytes_of(out.dtype), [&]<typename T>(T value) {
    std::memcpy(&value, element, sizeof value);
    const Sweep<1> sweep({&out}, Pack<T>::kCount);
    launch(step, fill_strips<T>, sweep.threads(), value, sweep);
  });
}

__global__ void write_literal(uint8_t* out, const __grid_constant__ prim::Literal literal) {
  out[threadIdx.x] = literal.bytes[threadIdx.x];
}

void run(Step& step, const prim::Literal& literal, Operands /*inputs*/, Operands outputs) {
  const Tensor& out = outputs[0];
  if (!out.is_empty()) step.launch(write_literal, 1, out.count() * bytes_of(out.dtype), 0, out.data, literal);
}

constexpr int kRampLanes = 4;

// The product is rounded by itself, as on the CPU.
__device__ double ramp_at(int64_t index, double start, double step) { return __dmul_rn(index, step) + start; }
__device__ int64_t ramp_at(int64_t index, int64_t start, int64_t step) {
  return static_cast<uint64_t>(index) * step + start;
}

template <typename T>
__global__ void __launch_bounds__(kThreads) ramp_strips(T start, T step, const __grid_constant__ Sweep<2> sweep) {
  if (thread_index() >= sweep.threads()) return;
  const Strip<2, kRampLanes> strip(sweep);
  Pack<T, kRampLanes> values;
#pragma unroll
  for (int lane = 0; lane < kRampLanes; ++lane) values[lane] = ramp_at(strip.offset(1, lane), start, step);
  strip.store_any<
      std::conditional_t<std::is_integral_v<T>, TypeList<int32_t, int64_t>, TypeList<float, BF16, F16, double>>>(
      values);
}

void run(Step& step, const prim::Ramp& ramp, Operands /*inputs*/, Operands outputs) {
  const Tensor& out = outputs[0];
  if (out.is_empty()) return;
  const Tensor index = counter({1});
  const Sweep<2> sweep({&out, &index}, kRampLanes);
  require((kReals | kIndices).has(out.dtype), Status::op_internal, "a CUDA kernel does not take {}", out.dtype);
  if (kReals.has(out.dtype)) {
    launch(step, ramp_strips<double>, sweep.threads(), ramp.start.real, ramp.step.real, sweep);
  } else {
    launch(step, ramp_strips<int64_t>, sweep.threads(), ramp.start.integer, ramp.step.integer, sweep);
  }
}

// The last operand counts diagonals towards the side that is kept.
template <typename T>
__global__ void __launch_bounds__(kThreads)
    triangle_strips(int64_t first_kept, const __grid_constant__ Sweep<3> sweep) {
  if (thread_index() >= sweep.threads()) return;
  constexpr int kLanes = Pack<T>::kCount;
  const Strip<3, kLanes> strip(sweep);
  const auto keeps = [&](int lane) { return strip.offset(2, lane) >= first_kept; };
  Pack<T> values = {};
  if (keeps(0) || keeps(kLanes - 1)) values = strip.template load<T>(1);
  if (keeps(0) != keeps(kLanes - 1)) {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) values[lane] = keeps(lane) ? values[lane] : T{};
  }
  strip.store(values);
}

void run(Step& step, const prim::Triangle& triangle, Operands inputs, Operands outputs) {
  const Tensor& out = outputs[0];
  if (out.is_empty()) return;
  const int64_t sign = triangle.keeps_upper ? 1 : -1;
  const Tensor diagonals = counter(Dims::filled(out.rank() - 2, 0) + Dims{-sign, sign});
  const int64_t first_kept = sign * std::clamp(triangle.diagonal, -out.shape[-2], out.shape[-1]);
  with_size(bytes_of(out.dtype), [&]<typename T>(T) {
    const Sweep<3> sweep({&out, inputs.data(), &diagonals}, Pack<T>::kCount);
    launch(step, triangle_strips<T>, sweep.threads(), first_kept, sweep);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Fill);
UNCANNY_IMPLEMENT(Literal);
UNCANNY_IMPLEMENT(Ramp);
UNCANNY_IMPLEMENT(Triangle);

}  // namespace uncanny::cuda::maps
