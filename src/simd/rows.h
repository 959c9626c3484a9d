// Softmax and the norms, over rows of half, bfloat16 or float elements. All arithmetic is in float.
//
// These routines touch no byte outside their operands, and a row's result does not depend on the other rows. A result
// may take the place of a source with the same layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "ascendc/isa/rows.h"

namespace uncanny::simd {

struct Matrix {
  uint8_t* first = nullptr;
  size_t pitch = 0;       // in bytes, from row to row
  size_t run_stride = 0;  // in bytes, between a row's runs of isa::kRunElements; 0 if they are consecutive
};

// A number for each row, or for each column. One with no address is absent, and is not written.
struct Statistic {
  uint8_t* first = nullptr;
  isa::Type type = isa::Type::f32;
  bool spread = false;  // each number fills a block
};

// Counts the work of a routine, in bytes times a cost, and reports each `step` of it, so that the caller can prefetch.
struct Pacer {
  uint64_t work = 0;
  uint64_t step = std::numeric_limits<uint64_t>::max();
  void (*report)(void* context, uint64_t work) = nullptr;
  void* context = nullptr;

  void add(uint64_t more) {
    work += more;
    if (work >= step) [[unlikely]] {
      report(context, std::exchange(work, 0));
    }
  }
};

// The fields mean what isa::Softmax says.
struct Softmax {
  isa::Softmax::Form form;
  isa::Type type;
  size_t rows, length;
  Matrix dst, src, gradient;
  Statistic max, sum, mean, rescale, own_max;
  Statistic prior_max, prior_sum, prior_mean;
  float scale;
  uint32_t step;
};

// The fields mean what isa::Norm says. Weights have the data's type or float, and the matrices have no runs.
struct Norm {
  isa::Norm::Form form;
  isa::Type type, weight_type;
  size_t rows, length;
  Matrix dst, src, other, normalized;
  uint8_t *gamma, *beta;  // forwards, either may be null
  Statistic mean, variance, rstd;
  float epsilon, alpha;
  size_t group_rows, channels;
};

// The fields mean what isa::JoinMoments says. `counts` may be null.
struct JoinMoments {
  uint8_t *mean, *variance, *means, *squares, *counts;
  size_t sets, head_sets;
  float head_count, tail_count, scale;
};

void softmax(const Softmax& job, Pacer& pacer);
void norm(const Norm& job, Pacer& pacer);
void join_moments(const JoinMoments& job, Pacer& pacer);

}  // namespace uncanny::simd
