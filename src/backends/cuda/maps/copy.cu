// Copies: strips that move or convert, and tiles that transpose.
#include "backends/cuda/maps/sweep.cuh"
#include "primitives/copy.h"

namespace uncanny::cuda::maps {
namespace {

template <typename T>
__global__ void __launch_bounds__(kThreads) move_strips(const __grid_constant__ Sweep<2> sweep) {
  if (thread_index() >= sweep.threads()) return;
  const Strip<2, Pack<T>::kCount> strip(sweep);
  strip.store(strip.template load<T>(1));
}

template <typename Hub>
constexpr int kCastLanes = sizeof(Hub) == 4 ? 8 : 4;

// The hub holds every value of its sources, so the way through it changes no result.
template <typename Hub, typename... Sources>
__global__ void __launch_bounds__(kThreads) cast_strips(const __grid_constant__ Sweep<2> sweep) {
  if (thread_index() >= sweep.threads()) return;
  const Strip<2, kCastLanes<Hub>> strip(sweep);
  strip.template store_any<AllTypes>(strip.template load_any<Hub, TypeList<Sources...>>(1));
}

template <typename Hub, typename... Sources>
bool cast_through(Step& step, const Tensor& to, const Tensor& from, const Axes<2>& axes) {
  if (((from.dtype != dtype_of<Sources>) && ...)) return false;
  const Sweep<2> sweep({&to, &from}, axes, kCastLanes<Hub>);
  launch(step, cast_strips<Hub, Sources...>, sweep.threads(), sweep);
  return true;
}

void cast(Step& step, const Tensor& to, const Tensor& from, const Axes<2>& axes) {
  const bool is_cast =
      cast_through<float, float, BF16, F16>(step, to, from, axes) ||
      cast_through<int32_t, int32_t, Truth, int8_t, uint8_t, int16_t, uint16_t>(step, to, from, axes) ||
      cast_through<int64_t, int64_t, uint32_t>(step, to, from, axes) ||
      cast_through<uint64_t, uint64_t>(step, to, from, axes) ||
      cast_through<Complex<double>, double, Complex<float>, Complex<double>>(step, to, from, axes);
  require(is_cast, Status::op_internal, "a CUDA kernel does not take {}", from.dtype);
}

// The output is dense along the columns, and the input along the rows.
struct Transpose {
  enum Offset : uint8_t { kTo, kFrom, kRow, kColumn };

  uint8_t* to;
  const uint8_t* from;
  int64_t rows, columns;
  int64_t to_row_step, from_column_step;
  Layout<4> tiles;
};

template <typename T>
constexpr int kTileSide = sizeof(T) <= 4 ? 64 : 32;

template <typename T>
__global__ void __launch_bounds__(kThreads) transpose_tiles(const __grid_constant__ Transpose job) {
  constexpr int kSide = kTileSide<T>;
  constexpr int kLines = kThreads / kSide;
  // The padding puts each row's elements in different banks.
  __shared__ T tile[kSide][kSide + divide_up(4, sizeof(T))];
  const auto corner = job.tiles.offsets(static_cast<int>(blockIdx.x));
  const int rows = static_cast<int>(min(job.rows - corner[Transpose::kRow], int64_t{kSide}));
  const int columns = static_cast<int>(min(job.columns - corner[Transpose::kColumn], int64_t{kSide}));
  const int along = threadIdx.x % kSide;
  const int line = threadIdx.x / kSide;

  const uint8_t* from = job.from + corner[Transpose::kFrom] + line * job.from_column_step + along * sizeof(T);
  T held[kSide / kLines] = {};
#pragma unroll
  for (int i = 0; i < kSide / kLines; ++i, from += kLines * job.from_column_step) {
    if (along < rows && line + i * kLines < columns) held[i] = *reinterpret_cast<const T*>(from);
  }
#pragma unroll
  for (int i = 0; i < kSide / kLines; ++i) tile[line + i * kLines][along] = held[i];
  __syncthreads();

  uint8_t* to = job.to + corner[Transpose::kTo] + line * job.to_row_step + along * sizeof(T);
#pragma unroll
  for (int i = 0; i < kSide / kLines; ++i, to += kLines * job.to_row_step) {
    if (along < columns && line + i * kLines < rows) *reinterpret_cast<T*>(to) = tile[along][line + i * kLines];
  }
}

template <typename T>
void transpose(Step& step, const Tensor& to, const Tensor& from, const Axes<2>& axes, int row_axis) {
  constexpr int64_t kSide = kTileSide<T>;
  const auto& rows = axes[row_axis];
  const auto& columns = axes[0];
  Transpose job = {to.data, from.data, rows.length, columns.length, rows.steps[0], columns.steps[1], {}};
  job.tiles.add_outer(divide_up(columns.length, kSide), {columns.steps[0] * kSide, columns.steps[1] * kSide, 0, kSide});
  job.tiles.add_outer(divide_up(rows.length, kSide), {rows.steps[0] * kSide, rows.steps[1] * kSide, kSide, 0});
  for (int axis = 1; axis < axes.rank(); ++axis) {
    if (axis != row_axis) job.tiles.add_outer(axes[axis].length, {axes[axis].steps[0], axes[axis].steps[1], 0, 0});
  }
  launch(step, transpose_tiles<T>, job.tiles.count() * kThreads, job);
}

// The axis along which the input is dense, if that is not the output's and both are long enough for tiles. Else 0.
int transposed_axis(const Tensor& to, const Tensor& from, const Axes<2>& axes) {
  constexpr int64_t kLeastSide = 16;
  const int64_t size = bytes_of(from.dtype);
  if (axes.rank() < 2 || axes[0].length < kLeastSide) return 0;
  if (axes[0].steps[0] != bytes_of(to.dtype) || axes[0].steps[1] <= size) return 0;
  for (int axis = 1; axis < axes.rank(); ++axis) {
    if (axes[axis].steps[1] == size && axes[axis].length >= kLeastSide) return axis;
  }
  return 0;
}

// A dense one whose dimensions lie in memory in the same order as the model's.
Tensor temporary_like(Step& step, const Tensor& model, Dtype dtype) {
  Tensor like = step.temporary(model.shape, dtype);
  for (int axis = 0; axis < model.rank(); ++axis) {
    like.strides[axis] = 1;
    for (int other = 0; other < model.rank(); ++other) {
      const bool is_inner = std::pair(model.strides[other], other) < std::pair(model.strides[axis], axis);
      if (is_inner) like.strides[axis] *= model.shape[other];
    }
  }
  return like;
}

void copy(Step& step, const Tensor& to, const Tensor& from) {
  // From here on, a second pass costs less than loads that do not combine.
  constexpr int64_t kLeastStagedElements = 1 << 20;
  const auto axes = Axes<2>::in_memory_order({&to, &from});
  const int row_axis = transposed_axis(to, from, axes);
  if (to.dtype != from.dtype) {
    if (row_axis == 0 || axes.count() < kLeastStagedElements) return cast(step, to, from, axes);
    const Tensor staged = temporary_like(step, to, from.dtype);
    copy(step, staged, from);
    return copy(step, to, staged);
  }
  if (to.data == from.data && to.strides == from.strides) return;
  with_size(bytes_of(to.dtype), [&]<typename T>(T) {
    if (row_axis != 0) return transpose<T>(step, to, from, axes, row_axis);
    const Sweep<2> sweep({&to, &from}, axes, Pack<T>::kCount);
    launch(step, move_strips<T>, sweep.threads(), sweep);
  });
}

void run(Step& step, const prim::Copy& /*copy*/, Operands inputs, Operands outputs) {
  require_whole_bytes(inputs[0]);
  require_whole_bytes(outputs[0]);
  if (!outputs[0].is_empty()) copy(step, outputs[0], inputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(Copy);

}  // namespace uncanny::cuda::maps
