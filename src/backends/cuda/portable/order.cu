// Primitives that depend on the order of values: searches, histograms, ranks and sorted rows.
#include "backends/cuda/portable/fold.cuh"
#include "primitives/intervals.h"
#include "primitives/sort.h"

namespace uncanny::cuda::portable::order {
namespace {

template <class Numbers>
void search_as(Step& step, bool passes_equals, const Tensor& sorted, const Tensor& given, int64_t* places) {
  const int64_t length = sorted.shape[-1], share = given.count() / (sorted.count() / length);
  const Numbers bounds(sorted), values(given);
  for_each(step, given.count(), [=] __device__(int64_t index) {
    const auto value = values.get(index);
    const int64_t start = index / share * length;
    places[index] = count_leading(length, [&](int64_t i) {
      const auto bound = bounds.get(start + i);
      return passes_equals ? !(bound > value) : !(bound >= value);
    });
  });
}

void run(Step& step, const prim::Search& search, Operands inputs, Operands outputs) {
  if (inputs[0].is_empty()) return fill(step, outputs[0], 0);
  const auto work = kReals.has(inputs[0].dtype) ? search_as<Doubles> : search_as<Wholes>;
  work(step, search.passes_equals, inputs[0], inputs[1], outputs[0].as<int64_t>());
}

// Neighbouring values count in different copies of the bins, so that few atomics wait for each other.
template <typename T>
void count_values(Step& step, const prim::Histogram& histogram, Operands inputs, const Tensor& copies) {
  const T *values = inputs[0].as<T>(), *ends = data_of<T>(inputs[1]);
  auto* counts = copies.as<unsigned long long>();
  const int64_t count = inputs[0].count(), last_copy = copies.shape[0] - 1, bins = copies.shape[1];
  const FaultSink sink = step.fault_sink("the range of the values is not finite");
  for_each(step, std::max<int64_t>(count, 1), [=] __device__(int64_t index) {
    if (ends != nullptr && !(isfinite(ends[0]) && isfinite(ends[1]))) return index == 0 ? sink.raise() : void();
    const double gap = ends != nullptr && ends[0] == ends[1] ? 1 : 0;
    const auto low = static_cast<T>(ends != nullptr ? ends[0] - gap : histogram.low);
    const auto high = static_cast<T>(ends != nullptr ? ends[1] + gap : histogram.high);
    if (index >= count || !(values[index] >= low && values[index] <= high)) return;
    const T place = (values[index] - low) * static_cast<T>(bins) / (high - low);
    const int64_t bin = place < static_cast<T>(bins) ? std::min(static_cast<int64_t>(place), bins - 1) : bins - 1;
    atomicAdd(counts + (index & last_copy) * bins + bin, 1ULL);
  });
}

void run(Step& step, const prim::Histogram& histogram, Operands inputs, Operands outputs) {
  const int64_t bins = outputs[0].count(), wanted = std::min(inputs[0].count() / 16, threads_to_fill()) / bins;
  const Tensor copies = step.temporary({static_cast<int64_t>(std::bit_ceil<uint64_t>(wanted)), bins}, Dtype::i64);
  fill(step, copies, 0);
  (inputs[0].dtype == Dtype::f64 ? count_values<double> : count_values<float>)(step, histogram, inputs, copies);
  int64_t *counts = copies.as<int64_t>(), *totals = outputs[0].as<int64_t>();
  fold(
      step, {bins, copies.shape[0], true}, int64_t{0},
      [=] __device__(int64_t bin, int64_t number) { return counts[number * bins + bin]; }, std::plus<int64_t>(),
      [=] __device__(int64_t bin, int64_t total) { totals[bin] = total; });
}

void run(Step& step, const prim::Pick& pick, Operands inputs, Operands outputs) {
  using Rule = prim::Pick::Rule;
  const Tensor& x = inputs[0];
  const Tensor sorted = step.temporary(x.shape, x.dtype), order = step.temporary(x.shape, Dtype::i64);
  step.run(prim::Sort{false}, {x}, {sorted, order});
  const int64_t length = x.shape[-1], size = bytes_of(x.dtype);
  const Doubles reals(kReals.has(x.dtype) ? sorted : Tensor());
  const Wholes positions(order), indices(outputs[1]);
  uint8_t *from = sorted.data, *values = data_of<uint8_t>(outputs[0]);
  for_each(step, x.count() / length, [=] __device__(int64_t row) {
    const int64_t numbers = count_leading(length, [&](int64_t i) { return !isnan(reals.get(row * length + i)); });
    const int64_t rank = pick.rule == Rule::at_rank                      ? pick.rank
                         : pick.rule == Rule::median && numbers < length ? numbers
                                                                         : (std::max<int64_t>(numbers, 1) - 1) / 2;
    if (values != nullptr) move_element(values + row * size, from + (row * length + rank) * size, size);
    indices.put(row, positions.get(row * length + rank));
  });
}

// A merge sort, in which each row finds its place by a search of the run that it is merged with.
template <typename T>
void sort_rows(Step& step, const Tensor& matrix, const Tensor& out) {
  const int64_t count = out.count(), width = matrix.shape[1];
  const T* elements = matrix.as<T>();
  int64_t *from = out.as<int64_t>(), *to = scratch<int64_t>(step, count);
  if (std::bit_width<uint64_t>(count - 1) % 2 != 0) std::swap(from, to);
  for_each(step, count, [=] __device__(int64_t i) { from[i] = i; });
  for (int64_t length = 1; length < count; length *= 2, std::swap(from, to)) {
    for_each(step, count, [=] __device__(int64_t place) {
      const int64_t own = from[place], own_run = place & -length, other_run = own_run ^ length;
      const int64_t others = std::max<int64_t>(std::min(length, count - other_run), 0);
      const int64_t earlier = count_leading(others, [&](int64_t i) {
        const int64_t other = from[other_run + i];
        for (int64_t column = 0; column < width; ++column) {
          const T a = elements[other * width + column], b = elements[own * width + column];
          if (a != b && (a == a || b == b)) return a < b || b != b;
        }
        return other < own;
      });
      to[std::min(own_run, other_run) + place - own_run + earlier] = own;
    });
  }
}

void run(Step& step, const prim::SortRows& /*sort*/, Operands inputs, Operands outputs) {
  (inputs[0].dtype == Dtype::f64 ? sort_rows<double> : sort_rows<int64_t>)(step, inputs[0], outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(Search);
UNCANNY_IMPLEMENT(Histogram);
UNCANNY_IMPLEMENT(Pick);
UNCANNY_IMPLEMENT(SortRows);

}  // namespace uncanny::cuda::portable::order
