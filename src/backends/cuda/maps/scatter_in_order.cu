// The scatters that bring each element of the table its values one after another.
#include "backends/cuda/maps/scatter.cuh"
#include "primitives/copy.h"
#include "primitives/sort.h"

namespace uncanny::cuda::maps {
namespace {

constexpr unsigned kWholeWarp = ~0U;
constexpr int kWarpBits = 5;
constexpr int64_t kLeastThreads = 1 << 16;

// So many turns are loaded before the first is used.
constexpr int kBatch = 4;

template <typename T>
__device__ T updated(Update update, T element, T value) {
  if (update == Update::assign) return value;
  if constexpr (std::is_same_v<T, Truth>) {
    return {update == Update::add ? element.byte != 0 || value.byte != 0 : element.byte != 0 && value.byte != 0};
  } else if constexpr (std::is_arithmetic_v<T>) {
    const std::conditional_t<std::is_integral_v<T>, uint64_t, T> wide = element;
    return static_cast<T>(update == Update::add ? wide + value : wide * value);
  } else {
    return value;
  }
}

template <typename T, int count>
__device__ Pack<T, count> updated(Update update, Pack<T, count> elements, const Pack<T, count>& values) {
#pragma unroll
  for (int i = 0; i < count; ++i) elements[i] = updated(update, elements[i], values[i]);
  return elements;
}

// Integers wrap, so their signs do not matter.
template <typename Use>
void with_element(const Scattering& scattering, int64_t word_bytes, const Use& use) {
  const Dtype dtype = scattering.table.dtype;
  if (scattering.update == Update::assign || (kIntegers | kWideUnsigned).has(dtype)) return with_size(word_bytes, use);
  with_type<float, double, Truth>(dtype, use);
}

template <typename T>
__device__ T from_lane(T own, int lane) {
  if constexpr (std::is_same_v<T, Truth>) {
    return {from_lane(own.byte, lane)};
  } else {
    return static_cast<T>(__shfl_sync(kWholeWarp, +own, lane));
  }
}

// The whole warp calls this. Its peers are the lanes with the same element, and none if it has no element.
template <typename T>
__device__ void take_in(Update update, T* element, T value, unsigned peers) {
  const bool is_last = peers >> threadIdx.x % kWarp == 1;
  if constexpr (sizeof(T) <= 8) {
    if (update != Update::assign) {
      T total = is_last ? *element : T{};
      for (; __any_sync(kWholeWarp, peers != 0); peers &= peers - 1) {
        const T next = from_lane(value, (__ffs(peers) - 1) & (kWarp - 1));
        if (peers != 0) total = updated(update, total, next);
      }
      value = total;
    }
  }
  if (is_last) *element = value;
  __syncwarp();
}

struct Job {
  const uint8_t *values, *index;
  uint8_t* table;
  Dtype index_dtype;
  Update update;
  int64_t turns;
  Choices choices;
};

template <typename T>
__global__ void __launch_bounds__(kThreads)
    scatter_in_turn(const __grid_constant__ Job job, int width_bits, int64_t value_step, int64_t index_step,
                    const __grid_constant__ Layout<3> lines) {
  const int64_t line = thread_index() >> width_bits;
  const int64_t own_turns = line < lines.count() ? job.turns : 0;
  const auto offsets = lines.offsets(line);
  const int width = 1 << width_bits;
  const int slot = threadIdx.x & (width - 1);
  for (int64_t first = 0; first < job.turns; first += kBatch * width) {
    T values[kBatch] = {};
    int64_t indices[kBatch] = {};
#pragma unroll
    for (int round = 0; round < kBatch; ++round) {
      const int64_t turn = first + round * width + slot;
      if (turn >= own_turns) continue;
      values[round] = *reinterpret_cast<const T*>(job.values + offsets[kDense] + turn * value_step);
      indices[round] = load_index(job.index + offsets[kIndex] + turn * index_step, job.index_dtype);
    }
#pragma unroll
    for (int round = 0; round < kBatch; ++round) {
      if (first + round * width >= job.turns) break;
      const bool is_valid = first + round * width + slot < own_turns && job.choices.admit(indices[round]);
      uint8_t* element = is_valid ? job.table + offsets[kTable] + indices[round] * job.choices.step() : nullptr;
      const unsigned peers =
          width == 1 ? 1U << threadIdx.x % kWarp : __match_any_sync(kWholeWarp, reinterpret_cast<uintptr_t>(element));
      take_in(job.update, reinterpret_cast<T*>(element), values[round], is_valid ? peers : 0);
    }
  }
}

// The index is the sorted one, and the offsets of the values are those of their lines. The last two offsets are those
// of the order and of the turn.
template <typename T>
__global__ void __launch_bounds__(kThreads) scatter_runs(const __grid_constant__ Job job, const uint8_t* orders,
                                                         int64_t value_step, const __grid_constant__ Layout<5> layout) {
  if (thread_index() >= layout.count()) return;
  const auto [line, index_offset, table_offset, order_offset, place] = layout.offsets(thread_index());
  const auto index_at = [&, first = job.index + index_offset](int64_t ahead) {
    return load_index(first + ahead * (job.index_dtype == Dtype::i64 ? 8 : 4), job.index_dtype);
  };
  const int64_t index = index_at(0);
  if ((place != 0 && index_at(-1) == index) || !job.choices.admit(index)) return;
  const auto* order = reinterpret_cast<const int64_t*>(orders + order_offset);
  T* element = reinterpret_cast<T*>(job.table + table_offset + index * job.choices.step());
  T total = *element;
  for (int64_t first = 0;; first += kBatch) {
    T values[kBatch] = {};
    bool belongs[kBatch];
    int64_t turns[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      const int64_t ahead = min(first + i, job.turns - 1 - place);
      belongs[i] = (index_at(ahead) == index) & (ahead == first + i);
      turns[i] = order[ahead];
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (belongs[i]) values[i] = *reinterpret_cast<const T*>(job.values + line + turns[i] * value_step);
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (belongs[i]) total = updated(job.update, total, values[i]);
    }
    if (!belongs[kBatch - 1]) break;
  }
  *element = total;
}

constexpr int kWarpKeys = 8;

// A stable sort in one launch: a key's place is the number of those that come before it. A warp counts for a few keys.
// Those beyond 32 bits come last, in no order.
template <typename Index>
__global__ void __launch_bounds__(kThreads)
    place_by_counting(const Index* keys, int lines, int length, Index* sorted, int64_t* order) {
  const int warp = thread_index() / kWarp, lane = threadIdx.x % kWarp, line_warps = divide_up(length, kWarpKeys);
  if (warp >= lines * line_warps) return;
  const int line = warp / line_warps * length, first = warp % line_warps * kWarpKeys;
  const auto with_turn = [&](int turn) {
    return min(static_cast<uint64_t>(keys[line + turn]), uint64_t{UINT32_MAX}) << 32 | static_cast<uint32_t>(turn);
  };
  uint64_t own[kWarpKeys];
  int earlier[kWarpKeys] = {};
#pragma unroll
  for (int i = 0; i < kWarpKeys; ++i) own[i] = with_turn(min(first + i, length - 1));
#pragma unroll 8
  for (int turn = lane; turn < length; turn += kWarp) {
    const uint64_t other = with_turn(turn);
#pragma unroll
    for (int i = 0; i < kWarpKeys; ++i) earlier[i] += other < own[i];
  }
  int place = 0;
#pragma unroll
  for (int i = 0; i < kWarpKeys; ++i) {
    const int total = __reduce_add_sync(kWholeWarp, earlier[i]);
    if (lane == i) place = total;
  }
  if (lane >= kWarpKeys || first + lane >= length) return;
  sorted[line + place] = keys[line + first + lane];
  order[line + place] = first + lane;
}

// The keys choose among `choices` elements.
void sort_keys(Step& step, const Tensor& keys, int64_t choices, const Tensor& sorted, const Tensor& order) {
  // So many take as long as the passes of a radix sort.
  constexpr int64_t kMostComparisons = 1 << 27;
  const int64_t length = keys.shape[-1], lines = keys.count() / length;
  if (keys.count() > kMostComparisons / std::max<int64_t>(length, 8 * kWarp) || choices > UINT32_MAX) {
    return step.run(prim::Sort{.descending = false}, {keys}, {sorted, order});
  }
  with_type<int32_t, int64_t>(keys.dtype, [&]<typename Index>(Index) {
    launch(step, place_by_counting<Index>, lines * divide_up(length, kWarpKeys) * kWarp, keys.as<Index>(),
           static_cast<int>(lines), static_cast<int>(length), sorted.as<Index>(), order.as<int64_t>());
  });
}

Job job_of(const Step& step, const Scattering& scattering, const Tensor& index) {
  return {scattering.values.data, index.data,         scattering.table.data,          index.dtype,
          scattering.update,      scattering.turns(), Choices(step, scattering.table)};
}

}  // namespace

InTurn::InTurn(const Scattering& scattering)
    : scattering_(scattering), turns_{1, {}}, word_bytes_(bytes_of(scattering.table.dtype)) {
  const Axes<3>::Tensors tensors = {&scattering.values, &scattering.index, &scattering.table};
  for (int dimension = scattering.values.rank() - 1; dimension >= 0; --dimension) {
    const auto axis = Axes<3>::axis_of(tensors, dimension);
    if (dimension == scattering.axis) {
      turns_ = axis;
    } else {
      lines_.add_outer(axis);
    }
  }
  if (scattering.update == Update::assign) {
    word_bytes_ = widen_rows(lines_, scattering.values, scattering.table, turns_.steps[kDense]);
  }
  // Accesses combine along whichever of the two is denser.
  const bool is_along_turns = lines_.rank() == 0 || turns_.steps[kDense] < lines_[0].steps[kDense];
  while (width_bits_ < kWarpBits && rounds() > 1 && (is_along_turns || !fills_the_gpu())) ++width_bits_;
}

bool InTurn::fills_the_gpu() const { return threads() >= kLeastThreads; }

void InTurn::run(Step& step) const {
  with_element(scattering_, word_bytes_, [&]<typename T>(T) {
    launch(step, scatter_in_turn<T>, threads(), job_of(step, scattering_, scattering_.index), width_bits_,
           turns_.steps[kDense], turns_.steps[kIndex], Layout(lines_));
  });
}

void scatter_sorted(Step& step, const Scattering& scattering) {
  const auto& [update, values, index, table, axis] = scattering;
  Tensor keys = scattering.distinct_index().moved(axis, -1);
  if (!keys.is_contiguous()) {
    const Tensor dense = step.temporary(keys.shape, keys.dtype);
    step.run(prim::Copy{}, {keys}, {dense});
    keys = dense;
  }
  Tensor sorted = step.temporary(keys.shape, keys.dtype);
  Tensor order = step.temporary(keys.shape, Dtype::i64);
  sort_keys(step, keys, table.shape[-1], sorted, order);
  for (Tensor* each : {&sorted, &order}) *each = each->moved(-1, axis).broadcast_to(values.shape);

  const int64_t size = bytes_of(table.dtype);
  const int64_t value_step = values.strides[axis] * size;
  const Tensor lines = values.restrided(values.shape, values.strides.with(axis, 0));
  const Tensor places = scattering.turn_counter();
  const auto elements = Axes<5>::in_row_major_order({&lines, &sorted, &table, &order, &places}, values.rank());
  auto words = elements;
  const int64_t word_bytes = widen_rows(words, lines, table, value_step);
  const auto run = [&](auto* kernel, const Axes<5>& axes) {
    const Layout layout(axes);
    launch(step, kernel, layout.count(), job_of(step, scattering, sorted), order.data, value_step, layout);
  };
  if (table.dtype == Dtype::f32 && word_bytes == sizeof(Pack<float>)) return run(scatter_runs<Pack<float>>, words);
  const bool assigns = update == Update::assign;
  with_element(scattering, assigns ? word_bytes : size,
               [&]<typename T>(T) { run(scatter_runs<T>, assigns ? words : elements); });
}

}  // namespace uncanny::cuda::maps
