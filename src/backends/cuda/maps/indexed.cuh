// What gathers and scatters share: checked indices, and rows that move as wide words.
#pragma once

#include "backends/cuda/maps/sweep.cuh"
#include "primitives/gather.h"

namespace uncanny::cuda::maps {

// The first operands of their axes. The dense one is a gather's output or a scatter's values.
enum Role : uint8_t { kDense, kIndex, kTable };

inline constexpr int kIndexedLanes = 4;
using IndexTypes = TypeList<int64_t, int32_t>;

// The last dimension of a table.
class Choices {
 public:
  Choices(const Step& step, const Tensor& table)
      : count_(table.shape[-1]),
        step_(table.strides[-1] * bytes_of(table.dtype)),
        sink_(step.fault_sink("the index {} is out of range for a dimension of length {}")) {}

  // In bytes.
  __host__ __device__ int64_t step() const { return step_; }

  // An index that is not admitted is a fault.
  __device__ bool admit(int64_t index) const {
    if (static_cast<uint64_t>(index) < static_cast<uint64_t>(count_)) [[likely]] {
      return true;
    }
    sink_.raise(index, count_);
    return false;
  }
  __device__ bool admit(const Pack<int64_t, kIndexedLanes>& indices) const {
    uint64_t highest = 0;
    for (const int64_t index : indices.elements) highest = max(highest, static_cast<uint64_t>(index));
    return admit(static_cast<int64_t>(highest));
  }

 private:
  int64_t count_, step_;
  FaultSink sink_;
};

inline __device__ int64_t load_index(const uint8_t* index, Dtype dtype) {
  return dtype == Dtype::i64 ? *reinterpret_cast<const int64_t*>(index) : *reinterpret_cast<const int32_t*>(index);
}

// If the innermost axis is a row that has one index and is contiguous on both sides, cuts it anew into the widest words
// that stay aligned. Returns the size of what that axis then counts. `other_steps` has the bits of any further steps.
template <size_t N>
int64_t widen_rows(Axes<N>& axes, const Tensor& dense, const Tensor& table, int64_t other_steps = 0) {
  const int64_t size = bytes_of(table.dtype);
  if (axes.rank() == 0) return size;
  auto& row = axes[0];
  if (row.steps[kDense] != size || row.steps[kIndex] != 0 || row.steps[kTable] != size) return size;
  int64_t bits = 16 | row.length * size | table.strides[-1] * size | other_steps;
  bits |= reinterpret_cast<int64_t>(dense.data) | reinterpret_cast<int64_t>(table.data);
  for (int axis = 1; axis < axes.rank(); ++axis) bits |= axes[axis].steps[kDense] | axes[axis].steps[kTable];
  const int64_t word = bits & -bits;
  row.length = row.length * size / word;
  row.steps[kDense] = row.steps[kTable] = word;
  return word;
}

}  // namespace uncanny::cuda::maps
