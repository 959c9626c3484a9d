// Each element of the table is written by one thread, in the order of the positions, so repeated indices give one
// result.
#include <bit>

#include "backends/cpu/parts.h"
#include "primitives/gather.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/index/scatter.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/index/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::indexed {
namespace {

enum class Update : uint8_t { assign, add, multiply, max, min };  // begins as Scatter's does

// A thread's part of the rows. Those that are neighbours in the table stay together, or each CPU's prefetcher would run
// on into lines that the other writes.
struct Shard {
  // Either all threads walk the same positions, and each takes the rows whose offsets hash to its number,
  uint64_t number = 0, count = 1;
  // or each has a list of places along the first dimension, which have so many positions each.
  std::span<const int64_t> listed = {};
  int64_t positions = 0;

  bool owns(int64_t offset) const { return (((offset >> 16) * 0x9E3779B97F4A7C15 >> 32) * count >> 32) == number; }
};

struct Job {
  const Positions& walk;
  Choices choices;
  int64_t element_bytes;
  bool streams;
  Shard shard = {};

  template <class Visit>
  HWY_INLINE void for_each_run(const Visit& visit) const {
    const bool is_listed = !shard.listed.empty();
    const int64_t length = is_listed ? shard.positions : walk.count();
    for (size_t i = 0; i < std::max<size_t>(shard.listed.size(), 1); ++i) {
      const int64_t begin = is_listed ? shard.listed[i] * length : 0;
      walk.for_each_run(begin, begin + length, visit);
    }
  }
};

template <typename T, Update update>
HWY_INLINE void take_in(uint8_t* element, const uint8_t* value) {
  if constexpr (update == Update::assign) {
    std::memcpy(element, value, sizeof(T));
  } else if constexpr (update == Update::max || update == Update::min) {
    const T a = *reinterpret_cast<T*>(element), b = *reinterpret_cast<const T*>(value);
    const T extreme = update == Update::max ? std::max(a, b) : std::min(a, b);
    *reinterpret_cast<T*>(element) = b != b ? b : extreme;  // NOLINT(misc-redundant-expression): true of NaN
  } else {
    using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    const Wide a = *reinterpret_cast<T*>(element), b = *reinterpret_cast<const T*>(value);
    *reinterpret_cast<T*>(element) = static_cast<T>(update == Update::add ? a + b : a * b);
  }
}

// A contiguous run of the table takes in contiguous values, or one value.
template <typename T, Update update>
HWY_INLINE void take_in_row(uint8_t* HWY_RESTRICT row, const uint8_t* HWY_RESTRICT values, int64_t step,
                            int64_t length) {
  constexpr int64_t kSize = sizeof(T);
  // The compiler makes vector loops of these.
  if (update == Update::assign && step == 0) {
    for (int64_t i = 0; i < length; ++i) take_in<T, update>(row + i * kSize, values);
  } else {
    for (int64_t i = 0; i < length; ++i) take_in<T, update>(row + i * kSize, values + i * kSize);
  }
}

template <typename Index>
void assign_rows(const Job& job) {
  RowQueue queue(job.streams);
  job.for_each_run([&](const Positions::Pointers& at, int64_t length) HWY_ATTR {
    const int64_t offset = job.choices.offset_of<Index>(at[kIndex]);
    if (job.shard.owns(offset)) queue.add(at[kTable] + offset, at[kDense], length * job.element_bytes);
  });
  queue.finish();
}

template <typename T, typename Index, Update update>
void update_runs(const Job& job) {
  const Positions& walk = job.walk;
  if (walk.steps()[kIndex] != 0) {
    return for_each_element<T, Index>(walk, 0, walk.count(), job.choices,
                                      [](const uint8_t* value, uint8_t* chosen)
                                          HWY_ATTR { take_in<T, update>(chosen, value); });
  }
  const bool fills = update == Update::assign && walk.steps() == Positions::Steps{0, 0, sizeof(T)};
  const bool by_rows = fills || moves_rows(walk, sizeof(T));
  job.for_each_run([&](Positions::Pointers at, int64_t length) HWY_ATTR {
    const Positions::Steps steps = walk.steps();
    const int64_t offset = job.choices.offset_of<Index>(at[kIndex]);
    if (!job.shard.owns(offset)) return;
    if (by_rows) return take_in_row<T, update>(at[kTable] + offset, at[kDense], steps[kDense], length);
    HWY_UNROLL(1)
    for (int64_t i = 0; i < length; ++i) {
      take_in<T, update>(at[kTable] + offset + i * steps[kTable], at[kDense] + i * steps[kDense]);
    }
  });
}

// Integers wrap, so their signs do not matter.
template <typename Index, Update update>
void reduce(const Job& job, Dtype dtype) {
  if (dtype == Dtype::f32) return update_runs<float, Index, update>(job);
  if (dtype == Dtype::f64) return update_runs<double, Index, update>(job);
  if (dtype == Dtype::boolean) return update_runs<bool, Index, update>(job);
  with_size(job.element_bytes, [&]<typename T>(T) HWY_ATTR {
    if constexpr (std::is_integral_v<T>) update_runs<T, Index, update>(job);
  });
}

template <Update update>
void keep_extremes(const Job& job, Dtype dtype) {
  if (dtype == Dtype::f32) return update_runs<float, int64_t, update>(job);
  if (dtype == Dtype::f64) return update_runs<double, int64_t, update>(job);
  dtype == Dtype::i32 ? update_runs<int32_t, int64_t, update>(job) : update_runs<int64_t, int64_t, update>(job);
}

template <typename Index>
void scatter_by(const Job& job, Update update, Dtype dtype) {
  if (update == Update::max) return keep_extremes<Update::max>(job, dtype);
  if (update == Update::min) return keep_extremes<Update::min>(job, dtype);
  if (update == Update::add) return reduce<Index, Update::add>(job, dtype);
  if (update == Update::multiply) return reduce<Index, Update::multiply>(job, dtype);
  if (moves_rows(job.walk, job.element_bytes)) return assign_rows<Index>(job);
  with_size(job.element_bytes, [&]<typename T>(T) HWY_ATTR { update_runs<T, Index, Update::assign>(job); });
}

// The outermost dimension along which positions never meet in the table and that has work for all, or else the longest.
int axis_to_share(const Tensor& table) {
  int best = -1;
  for (int axis = 0; axis < table.rank() - 1; ++axis) {
    if (table.strides[axis] == 0 || table.shape[axis] == 1) continue;
    if (table.shape[axis] >= thread_count()) return axis;
    if (best < 0 || table.shape[axis] > table.shape[best]) best = axis;
  }
  return best;
}

// Whether each place along the first dimension has one index, and putting those in order costs little.
bool is_worth_ordering(const Tensor& index, const Tensor& table) {
  for (int axis = 1; axis < index.rank(); ++axis) {
    if (index.shape[axis] != 1 && index.strides[axis] != 0) return false;
  }
  return index.count() >= std::max(64 * index.shape[0], table.shape[-1]);
}

// Lists those places as the table has their rows. False if two have the same.
template <typename Index>
bool order_rows(const Tensor& index, const Tensor& table, int64_t* order) {
  struct Word {
    uint64_t taken;
    int64_t before;
  };
  const int64_t rows = index.shape[0], step = index.strides[0] * sizeof(Index);
  const size_t count = (table.shape[-1] + 63) / 64;
  const Scratch memory(count * sizeof(Word));
  const std::span words(memory.as<Word>(), count);
  std::ranges::fill(words, Word{});
  const Choices choices(table);
  for (int64_t i = 0; i < rows; ++i) {
    const uint64_t row = choices.checked<Index>(index.data + i * step);
    words[row / 64].taken |= uint64_t{1} << row % 64;
  }
  int64_t distinct = 0;
  for (Word& word : words) word.before = std::exchange(distinct, distinct + std::popcount(word.taken));
  for (int64_t i = 0; i < rows && distinct == rows; ++i) {
    const uint64_t row = choices.checked<Index>(index.data + i * step);
    const Word& word = words[row / 64];
    order[word.before + std::popcount(word.taken & ((uint64_t{1} << row % 64) - 1))] = i;
  }
  return distinct == rows;
}

void scatter(Update update, const Tensor& values, const Tensor& index, const Tensor& table) {
  const Positions whole({&values, &index, &table}, values.rank());
  const int64_t size = bytes_of(table.dtype);
  const bool has_rows = whole.steps()[kIndex] == 0 && whole.run_length() * size >= 64;
  const int64_t cost = whole.count() * (has_rows ? size : kLookUpCost);
  const auto run = [&](const Positions& walk, Shard shard) HWY_ATTR {
    const Job job = {walk, Choices(table), size, should_stream(whole, table), shard};
    index.dtype == Dtype::i32 ? scatter_by<int32_t>(job, update, table.dtype)
                              : scatter_by<int64_t>(job, update, table.dtype);
  };
  if (cost < kLeastSharedCost) return run(whole, {});

  const int threads = thread_count();
  const bool has_many_rows =
      has_rows && whole.count() / whole.run_length() >= 8 * threads && table.shape[-1] >= 8 * threads;
  if (has_many_rows && values.shape[0] >= 8 * threads && is_worth_ordering(index, table)) {
    const int64_t rows = values.shape[0];
    const Scratch memory(rows * sizeof(int64_t));
    auto* const order = memory.as<int64_t>();
    if (index.dtype == Dtype::i32 ? order_rows<int32_t>(index, table, order)
                                  : order_rows<int64_t>(index, table, order)) {
      return parallel_for(rows, cost / rows, [&](int64_t begin, int64_t end) HWY_ATTR {
        run(whole, {.listed = {order + begin, order + end}, .positions = whole.count() / rows});
      });
    }
  }
  if (has_many_rows) {
    return parallel_for(threads, cost / threads, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t i = begin; i < end; ++i) run(whole, {static_cast<uint64_t>(i), static_cast<uint64_t>(threads)});
    });
  }
  const int axis = axis_to_share(table);
  if (axis < 0) return run(whole, {});
  // Threads keep to their own cache lines.
  const int64_t length = table.shape[axis], step = table.strides[axis] * size;
  const int64_t grain = std::max<int64_t>(1, 256 / step);
  parallel_for((length + grain - 1) / grain, cost / length * grain, [&](int64_t begin, int64_t end) HWY_ATTR {
    const auto part = [&](const Tensor& tensor) {
      return tensor.sliced(axis, begin * grain, std::min(end * grain, length) - begin * grain);
    };
    const Tensor parts[] = {part(values), part(index), part(table)};
    run(Positions({&parts[kDense], &parts[kIndex], &parts[kTable]}, values.rank()), {});
  });
}

void run_scatter(const prim::Scatter& primitive, Operands inputs, Operands outputs) {
  scatter(static_cast<Update>(primitive.update), inputs[0], inputs[1], outputs[0]);
}

void run_extreme(const prim::ScatterExtreme& primitive, Operands inputs, Operands outputs) {
  scatter(primitive.is_max ? Update::max : Update::min, inputs[0], inputs[1], outputs[0]);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::indexed
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(scatters, indexed::run_scatter);
HWY_EXPORT_T(extremes, indexed::run_extreme);

void run(const prim::Scatter& scatter, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(scatters)(scatter, inputs, outputs);
}

void run(const prim::ScatterExtreme& scatter, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(extremes)(scatter, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Scatter);
UNCANNY_IMPLEMENT(ScatterExtreme);

}  // namespace uncanny::cpu
#endif
