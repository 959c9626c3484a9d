// An attention as its kernels see it, and the ways to do it.
#pragma once

#include "backends/cuda/kernel.h"
#include "primitives/attention.h"

namespace uncanny::cuda::attention {

// An absent operand has no data.
struct Rows {
  Rows() = default;
  explicit Rows(const Tensor& tensor);

  template <typename T>
  constexpr T* at(int64_t batch, int64_t head, int64_t position) const {
    return static_cast<T*>(data) + batch * batch_stride + head * head_stride + position * pitch;
  }

  void* data = nullptr;
  int64_t batch_stride = 0, head_stride = 0, pitch = 0;
};

struct Tensors {
  Tensor query, key, value, bias, mask, lengths;
  Tensor result, log_sum_exp, peak, total;
};

// A key head's queries are numbered position by position, so that neighbours see much the same keys. A block takes some
// of them. If blocks are too few to fill the GPU, the keys are cut into parts too, whose tallies are then joined.
struct Problem {
  Problem(const prim::Attention& attention, const Tensors& tensors);

  // Chooses the parts, for blocks of which a multiprocessor holds `resident`. Returns the grid.
  dim3 cut(Step& step, int block_queries, int tile_keys, int resident);
  // A tally has the peak, the total and two unused floats before its sums.
  constexpr int64_t tally_floats() const { return 4 + divide_up(value_width > 0 ? value_width : 1, 4) * 4; }
  constexpr int64_t all_queries() const { return batches * key_heads * group * queries; }

  Rows query, key, value, bias, mask, lengths;
  Rows result, log_sum_exp, peak, total;
  int64_t batches, key_heads, group, queries, keys, key_width, value_width;
  int64_t before, after;  // small enough to add to
  float scale, bias_scale;
  Dtype dtype;
  bool aligns_ends;
  // If so, the results are there already. Only blocks with a NaN among them, or a query out of the band, are redone.
  bool only_repairs = false;

  uint32_t head_blocks = 1, parts = 1;
  float* tallies = nullptr;  // [all queries, parts, tally_floats()], if there are several parts
};

inline constexpr int64_t kMostTensorCoreWidth = 256;

// For queries, keys and values whose rows are aligned to 16 bytes. False, with nothing done, if the GPU has too little
// shared memory, or if FLOAT rows are wider than 128.
bool attend_on_tensor_cores(Step& step, Problem problem);

// For any dtype, widths and alignment.
void attend_in_floats(Step& step, Problem problem);

// Makes the results of an attention that was cut into parts.
void join_parts(Step& step, const Problem& problem);

// For large problems that tensor cores could take. False, with no result written, if it is not one for cuDNN.
bool attend_with_cudnn(Step& step, const Problem& problem, const Tensors& tensors);

// Keeps one element of each dimension that is broadcast.
Tensor without_repeats(const Tensor& tensor);
bool has_aligned_rows(const Tensor& tensor);
// Room for a tensor of short floats, whose rows are aligned.
Tensor aligned_temporary(Step& step, const Dims& shape, Dtype dtype);
// Copies it if need be.
Tensor with_aligned_rows(Step& step, const Tensor& tensor);

}  // namespace uncanny::cuda::attention
