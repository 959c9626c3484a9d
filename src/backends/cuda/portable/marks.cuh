#pragma once

#include "backends/cuda/portable/operands.cuh"
#include "primitives/scan.h"

namespace uncanny::cuda::portable {

// The bytes of a contiguous mask that are not 0, each with its number.
class Marks {
 public:
  Marks(Step& step, const Tensor& mask) : mask_(mask.data), length_(mask.count()) {
    const Tensor counts = step.temporary({length_}, Dtype::i64);
    copy(step, as_truths(mask).restrided({length_}, {1}), counts);
    if (length_ != 0) step.run(prim::Scan{0}, {counts}, {counts});
    counts_ = counts.as<int64_t>();
  }

  __host__ __device__ int64_t length() const { return length_; }
  __device__ int64_t count() const { return length_ != 0 ? counts_[length_ - 1] : 0; }
  __device__ bool has(int64_t place) const { return mask_[place] != 0; }
  // Of a place that is marked.
  __device__ int64_t number_of(int64_t place) const { return counts_[place] - 1; }

 private:
  const uint8_t* mask_;
  const int64_t* counts_;
  int64_t length_;
};

}  // namespace uncanny::cuda::portable
