// Products that are cut into groups, whose ends only the GPU knows.
#pragma once

#include "backends/cuda/matmul/product.h"

namespace uncanny::cuda::matmul {

struct Groups {
  // Those with the indices 0 to `count` - 1 are this step's.
  __host__ __device__ Span operator[](int64_t index) const {
    const int64_t group = first + index;
    return {group == 0 ? 0 : ends[(group - 1) * step], ends[group * step]};
  }
  __host__ __device__ bool holds(Span span) const {
    return span.begin >= 0 && span.begin <= span.end && span.end <= length;
  }

  const int64_t* ends;
  int64_t step, first, count;
  int64_t length;  // of the dimension that they divide
  bool are_last;
  FaultSink outside;  // takes a group's number, its span and the length
};

// The operands are GroupedMatmul's, in 16 bits. Row groups need aligned rows in a, and aligned rows or columns in b.
void multiply_row_groups(Step& step, const Product& product, const Groups& groups);
// These need aligned columns in a, and aligned rows in b.
void multiply_groups_of_k(Step& step, const Product& product, const Groups& groups);

}  // namespace uncanny::cuda::matmul
