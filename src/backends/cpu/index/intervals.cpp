#include "primitives/intervals.h"

#include <atomic>
#include <bit>
#include <cmath>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/index/intervals.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::indexed {
namespace {

template <typename T>
void count_piece(const T* values, int64_t count, T low, T high, int32_t bins, int64_t* counts) {
  constexpr int64_t kTile = 512;
  int32_t places[kTile];
  for (int64_t first = 0; first < count; first += kTile) {
    const int64_t length = std::min(kTile, count - first);
    // The compiler makes a vector loop of this. What is left out goes to one more bin.
    for (int64_t i = 0; i < length; ++i) {
      const T value = values[first + i], place = (value - low) * static_cast<T>(bins) / (high - low);
      const int32_t bin = place >= 0 && place < static_cast<T>(bins) ? static_cast<int32_t>(place) : bins - 1;
      places[i] = value >= low && value <= high ? std::min(bin, bins - 1) : bins;
    }
    for (int64_t i = 0; i < length; ++i) ++counts[places[i]];
  }
}

void count_values(const Tensor& values, int64_t begin, int64_t end, double low, double high, int32_t bins,
                  int64_t* counts) {
  if (values.dtype == Dtype::f64) return count_piece(values.as<double>() + begin, end - begin, low, high, bins, counts);
  count_piece(values.as<float>() + begin, end - begin, static_cast<float>(low), static_cast<float>(high), bins, counts);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::indexed
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

// Searches go side by side with no branch, so that their loads overlap. The CPU's own gathers are slower than this.
template <int batch, bool passes_equals, typename T>
HWY_INLINE void search_batch(const T* row, int64_t length, const T* values, int64_t* places) {
  const auto passes = [](T bound, T value) { return passes_equals ? !(bound > value) : !(bound >= value); };
  const T* found[batch];
  std::fill_n(found, batch, row);
  for (; length > 1; length -= length / 2) {
    HWY_UNROLL(8)
    for (int i = 0; i < batch; ++i) {
      const T* middle = found[i] + length / 2;
      found[i] = __builtin_unpredictable(passes(middle[-1], values[i])) ? middle : found[i];
    }
  }
  for (int i = 0; i < batch; ++i) places[i] = found[i] - row + passes(*found[i], values[i]);
}

template <bool passes_equals, typename T>
void search_as(const Tensor& sorted, const Tensor& values, int64_t* places) {
  constexpr int kBatch = 8;
  const int64_t length = sorted.shape[-1], share = values.count() / (sorted.count() / length);
  parallel_for(values.count(), 16 * std::bit_width<uint64_t>(length), [&](int64_t begin, int64_t end) {
    for (int64_t number = begin / share; begin < end; ++number) {
      const T* row = sorted.as<T>() + number * length;
      const int64_t last = std::min(end, (number + 1) * share);
      for (; begin + kBatch <= last; begin += kBatch) {
        search_batch<kBatch, passes_equals>(row, length, values.as<T>() + begin, places + begin);
      }
      for (; begin < last; ++begin) search_batch<1, passes_equals>(row, length, values.as<T>() + begin, places + begin);
    }
  });
}

void run(const prim::Search& search, Operands inputs, Operands outputs) {
  const Tensor &sorted = inputs[0], &values = inputs[1];
  auto* places = outputs[0].as<int64_t>();
  if (sorted.is_empty()) return static_cast<void>(std::fill_n(places, values.count(), 0));
  const auto as = [&]<typename T>(T) {
    search.passes_equals ? search_as<true, T>(sorted, values, places) : search_as<false, T>(sorted, values, places);
  };
  if (kReals.has(sorted.dtype)) return sorted.dtype == Dtype::f32 ? as(float{}) : as(double{});
  sorted.dtype == Dtype::i32 ? as(int32_t{}) : as(int64_t{});
}

HWY_EXPORT_T(counters, indexed::count_values);

prim::Histogram range_in(const Tensor& ends) {
  const auto end = [&](int i) { return ends.dtype == Dtype::f32 ? ends.as<float>()[i] : ends.as<double>()[i]; };
  if (!std::isfinite(end(0)) || !std::isfinite(end(1))) fault("the range from {} to {} is not finite", end(0), end(1));
  const double gap = end(0) == end(1) ? 1 : 0;
  return {end(0) - gap, end(1) + gap};
}

void run(const prim::Histogram& histogram, Operands inputs, Operands outputs) {
  const Tensor& values = inputs[0];
  const prim::Histogram range = inputs[1] ? range_in(inputs[1]) : histogram;
  const int64_t bins = outputs[0].count(), count = values.count();
  auto* totals = outputs[0].as<int64_t>();
  std::fill_n(totals, bins, 0);
  // Each piece has bins of its own, which it must be long enough to pay for.
  const int64_t grain = 16 * bins;
  parallel_for((count + grain - 1) / grain, 16 * std::min(grain, count), [&](int64_t begin, int64_t end) {
    const Scratch memory((bins + 1) * sizeof(int64_t));
    auto* counts = memory.as<int64_t>();
    std::fill_n(counts, bins + 1, 0);
    HWY_DYNAMIC_DISPATCH_T(counters)(values, begin * grain, std::min(end * grain, count), range.low, range.high,
                                     static_cast<int32_t>(bins), counts);
    const bool is_alone = (end - begin) * grain >= count;
    for (int64_t i = 0; i < bins; ++i) {
      if (is_alone) {
        totals[i] = counts[i];
      } else if (counts[i] != 0) {
        std::atomic_ref(totals[i]).fetch_add(counts[i], std::memory_order_relaxed);
      }
    }
  });
}

void run(const prim::Runs& /*runs*/, Operands inputs, Operands outputs) {
  constexpr int64_t kShort =
      8;  // so many are written whatever a run's length, which saves a branch that is hard to foresee
  const std::span lengths(inputs[0].as<const int64_t>(), inputs[0].count());
  auto* to = outputs[0].as<int64_t>();
  int64_t room = outputs[0].count(), number = 0;
  for (const int64_t length : lengths) {
    if (length < 0) fault("{} holds {}, which is negative", inputs[0].name, length);
    if (length > room) fault("{} adds up to more than {}", inputs[0].name, outputs[0].count());
    length <= kShort&& room >= kShort ? std::fill_n(to, kShort, number) : std::fill_n(to, length, number);
    to += length, room -= length, ++number;
  }
  if (room != 0) fault("{} adds up to less than {}", inputs[0].name, outputs[0].count());
}

}  // namespace

UNCANNY_IMPLEMENT(Search);
UNCANNY_IMPLEMENT(Histogram);
UNCANNY_IMPLEMENT(Runs);

}  // namespace uncanny::cpu
#endif
