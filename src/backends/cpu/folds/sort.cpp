// Sorts each row's keys, and then fetches the elements that they stand for.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/sort.cpp"
#include "primitives/sort.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/folds/ranks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

// By the high halves first, and then each run of equal ones by the low halves.
template <typename T>
void rank_wide(Byte* first, size_t length, size_t k, bool descending, uint64_t* keys) {
  using D = hn::ScalableTag<uint64_t>;
  const RowOf<T> x(first);
  const Scratch scratch((length + kLanes) * sizeof(uint64_t));
  auto* orders = scratch.as<uint64_t>();
  for_each_vector<D>(length, [&](auto at) UNCANNY_IN_LOOP {
    const auto order = order_of(x.get(at), descending);
    hn::Store(order, D(), orders + at.index);
    hn::Store(hn::OrAnd(hn::Iota(D(), at.index), order, hn::Set(D(), ~kPosition)), D(), keys + at.index);
  });
  simd::sort_least(keys, length, length);
  for (size_t begin = 0, end = 0; begin < k; begin = end) {
    const uint64_t last_of_run = keys[begin] | kPosition;
    for (; end < length && keys[end] <= last_of_run; ++end) {
      keys[end] = orders[keys[end] & kPosition] << 32 | (keys[end] & kPosition);
    }
    if (end - begin > 1) simd::sort_least(keys + begin, end - begin, std::min(end, k) - begin);
  }
}

template <typename T>
void sort_rows(Matrix src, size_t rows, size_t length, size_t k, bool descending, Byte* values, uint64_t* indices) {
  using D = hn::ScalableTag<uint64_t>;
  const Scratch scratch(((sizeof(T) == 8 ? length : room_for(length, k)) + kLanes) * sizeof(uint64_t));
  auto* keys = scratch.as<uint64_t>();
  for (size_t row = 0; row < rows; ++row) {
    Byte* x = src.first + row * src.pitch;
    if constexpr (sizeof(T) == 8) {
      rank_wide<T>(x, length, k, descending, keys);
    } else {
      rank_narrow<T>(x, length, k, descending, keys);
    }
    const Row<uint64_t, false, D> positions(reinterpret_cast<Byte*>(indices + row * k));
    for_each_vector<D>(k, [&](auto at) UNCANNY_IN_LOOP {
      positions.put(at, hn::And(hn::Load(D(), keys + at.index), hn::Set(D(), kPosition)));
    });
    for (size_t i = 0; values != nullptr && i < k; ++i) {
      std::memcpy(values + (row * k + i) * sizeof(T), x + (keys[i] & kPosition) * sizeof(T), sizeof(T));
    }
  }
}

void run_sort(const prim::Sort& sort, Operands inputs, Operands outputs) {
  const Tensor &input = inputs[0], &values = outputs[0], &indices = outputs[1];
  const int64_t length = input.shape[-1], k = indices.shape[-1];
  const Walk<1> walk({&input}, input.rank() - 1);
  const auto work = with_number(input.dtype, []<typename T>(T) { return &sort_rows<T>; });
  share_runs(walk, 8 * length + 128 * room_for(length, k), [&](const auto& at, int64_t first, int64_t count) {
    work({at[0], static_cast<size_t>(walk.steps()[0])}, count, length, k, sort.descending,
         values ? values.data + first * k * bytes_of(values.dtype) : nullptr, indices.as<uint64_t>() + first * k);
  });
}

// A NaN's key is `least_nan` or more.
size_t rank_to_pick(const prim::Pick& pick, const uint64_t* keys, size_t length, bool is_real, uint64_t least_nan) {
  if (pick.rule == prim::Pick::Rule::at_rank) return pick.rank;
  const size_t numbers =
      is_real ? std::count_if(keys, keys + length, [&](uint64_t key) { return key < least_nan; }) : length;
  if (pick.rule == prim::Pick::Rule::median && numbers < length) return numbers;
  return (std::max<size_t>(numbers, 1) - 1) / 2;
}

// There is room for two rows of keys, in whole vectors.
template <typename T>
size_t position_picked(const prim::Pick& pick, Byte* first, size_t length, uint64_t* keys) {
  if constexpr (sizeof(T) < 8) {
    write_keys<T>(NarrowRow<T>(first), length, false, keys);
    const size_t rank = rank_to_pick(pick, keys, length, lanes::is_real<T>, ~kPosition);
    simd::place_one(keys, length, rank);
    return keys[rank] & kPosition;
  } else {
    using D = hn::ScalableTag<uint64_t>;
    uint64_t* orders = keys + length + kLanes;
    for_each_vector<D>(length, [&](auto at) UNCANNY_IN_LOOP {
      const auto order = order_of(RowOf<T>(first).get(at), false);
      hn::StoreU(order, D(), keys + at.index);
      hn::StoreU(order, D(), orders + at.index);
    });
    const size_t rank = rank_to_pick(pick, keys, length, lanes::is_real<T>, UINT64_MAX);
    simd::place_one(keys, length, rank);
    size_t equals_before = std::count(keys, keys + rank, keys[rank]);
    return std::find_if(orders, orders + length,
                        [&](uint64_t order) { return order == keys[rank] && equals_before-- == 0; }) -
           orders;
  }
}

void run_pick(const prim::Pick& pick, Operands inputs, Operands outputs) {
  const Tensor &input = inputs[0], &values = outputs[0], &indices = outputs[1];
  const int64_t length = input.shape[-1], size = bytes_of(input.dtype);
  const Walk<1> walk({&input}, input.rank() - 1);
  const auto find = with_number(input.dtype, []<typename T>(T) { return &position_picked<T>; });
  share_runs(walk, 64 * length, [&](const auto& at, int64_t first, int64_t count) {
    const Scratch keys(2 * (length + kLanes) * sizeof(uint64_t));
    for (int64_t row = 0; row < count; ++row) {
      Byte* x = at[0] + row * walk.steps()[0];
      const auto position = static_cast<int64_t>(find(pick, x, length, keys.as<uint64_t>()));
      if (values) std::memcpy(values.data + (first + row) * size, x + position * size, size);
      if (indices) indices.as<int64_t>()[first + row] = position;
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(targets, folds::run_sort);
void run(const prim::Sort& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(targets)(primitive, inputs, outputs);
}
HWY_EXPORT_T(picks, folds::run_pick);
void run(const prim::Pick& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(picks)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(Sort);
UNCANNY_IMPLEMENT(Pick);
}  // namespace uncanny::cpu
#endif
