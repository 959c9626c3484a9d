// What the attention kernels share: which queries and keys are a block's, and what becomes of their tallies.
#pragma once

#include "backends/cuda/attention/problem.h"
#include "backends/cuda/elements.cuh"

namespace uncanny::cuda::attention {

__device__ inline float quick_exp(float x) {
  constexpr float kLog2E = 1.4426950408889634F;
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * kLog2E));
  return power;
}

// What scores are measured from, so that hidden keys weigh 0 and not NaN. Peaks ignore NaN, which totals keep.
__device__ inline float origin_for(float peak) { return peak == -INFINITY ? 0 : peak; }

struct Query {
  __device__ bool exists() const { return position >= 0; }

  int64_t head, position;
  int64_t first_key, end_key;  // of its band
};

// Turns a query's products with the keys of a tile into scores. The i-th is that of key `first + key_of(i)`, which is
// less than `first + span`.
template <typename T, int count, int span, typename KeyOf, typename ScoreOf>
__device__ void make_scores(const Problem& p, int64_t batch, const Query& query, int64_t first, KeyOf key_of,
                            ScoreOf score_of) {
  const auto within = [&](int64_t key) { return static_cast<int>(min(max(key - first, int64_t{0}), int64_t{span})); };
  const int begin = within(query.first_key), end = within(query.end_key);
  const auto is_seen = [&](int i) { return key_of(i) >= begin && key_of(i) < end; };
#pragma unroll
  for (int i = 0; i < count; ++i) score_of(i) *= p.scale;
  if (p.bias.data != nullptr) {
    const T* row = p.bias.at<T>(batch, query.head, query.position) + first;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const float bias = is_seen(i) ? row[key_of(i)] : T{};
      score_of(i) = bias == -INFINITY ? bias : fmaf(bias, p.bias_scale, score_of(i));
    }
  }
  if (p.mask.data != nullptr) {
    const uint8_t* row = p.mask.at<uint8_t>(batch, query.head, query.position) + first;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const uint8_t hides = is_seen(i) ? row[key_of(i)] : 0;
      score_of(i) = hides != 0 ? -INFINITY : score_of(i);
    }
  }
  if (begin > 0 || end < span) {
#pragma unroll
    for (int i = 0; i < count; ++i) score_of(i) = is_seen(i) ? score_of(i) : -INFINITY;
  }
}

// For one query and four columns of the values: the highest score so far, the total of the weights exp(score - peak),
// and the weighted values' sums.
struct Tally {
  using Sums = Pack<float>;
  static constexpr int kColumns = Sums::kCount;

  // From a row that is laid out as Problem::tally_floats says.
  __device__ static Tally load(const float* row, int64_t column) {
    const auto head = Pack<float, 2>::load(row);
    return {Sums::load(row + kColumns + column), head[0], head[1]};
  }
  __device__ void store(float* row, int64_t column) const {
    if (column == 0) Pack<float, 2>{peak, total}.store(row);
    sums.store(row + kColumns + column);
  }

  __device__ void join(const Tally& other) {
    const float highest = fmaxf(peak, other.peak), origin = origin_for(highest);
    const float own = quick_exp(peak - origin), others = quick_exp(other.peak - origin);
    peak = highest;
    total = total * own + other.total * others;
#pragma unroll
    for (int i = 0; i < kColumns; ++i) sums[i] = sums[i] * own + other.sums[i] * others;
  }

  template <typename T>
  __device__ void write_results(const Problem& p, int64_t batch, int64_t head, int64_t position, int64_t column) const {
    const float factor = 1 / total;
    Pack<T, kColumns> mixture;
#pragma unroll
    for (int i = 0; i < kColumns; ++i) mixture[i] = total == 0 ? 0 : sums[i] * factor;
    T* to = p.result.at<T>(batch, head, position) + column;
    if (column + kColumns <= p.value_width && reinterpret_cast<uintptr_t>(to) % sizeof mixture == 0) {
      mixture.store(to);
    } else {
#pragma unroll
      for (int i = 0; i < kColumns; ++i) {
        if (column + i < p.value_width) to[i] = mixture[i];
      }
    }
    if (column != 0) return;
    if (p.log_sum_exp.data != nullptr) *p.log_sum_exp.at<float>(batch, head, position) = peak + logf(total);
    if (p.peak.data != nullptr) *p.peak.at<float>(batch, head, position) = peak;
    if (p.total.data != nullptr) *p.total.at<float>(batch, head, position) = total;
  }

  Sums sums;
  float peak, total;
};

class Block {
 public:
  // A head's last queries come first, since under a causal limit they take longest.
  __device__ Block(const Problem& p, int size, int tile_keys) : p_(p) {
    const uint32_t head = blockIdx.x / p.head_blocks, key_heads = p.key_heads;
    batch = head / key_heads;
    key_head = head % key_heads;
    first_query_ = int64_t{p.head_blocks - 1 - blockIdx.x % p.head_blocks} * size;
    const bool has_lengths = p.lengths.data != nullptr;
    positions_ = has_lengths ? *p.lengths.at<int64_t>(batch, 0, 0) : p.queries;
    keys_ = has_lengths ? *p.lengths.at<int64_t>(batch, 1, 0) : p.keys;

    const int64_t first = first_query_ / p.group, last = min((first_query_ + size - 1) / p.group, positions_ - 1);
    first_key = first_key_of(first);
    end_key = first <= last ? end_key_of(last) : 0;
    if (p.parts > 1 && first_key < end_key) {
      const int64_t part_keys = divide_up(end_key - first_key, int64_t{p.parts} * tile_keys) * tile_keys;
      first_key += blockIdx.y * part_keys;
      end_key = min(end_key, first_key + part_keys);
    }
  }

  __device__ Query query(int index) const {
    const int64_t number = first_query_ + index, position = number / p_.group;
    return {.head = key_head * p_.group + number - position * p_.group,
            .position = position < p_.queries ? position : -1,
            .first_key = first_key_of(position),
            .end_key = position < positions_ ? min(end_key_of(position), end_key) : 0};
  }

  // Takes any query and column.
  template <typename T>
  __device__ void deliver(const Query& query, int64_t column, const Tally& tally) const {
    if (!query.exists() || (column >= p_.value_width && column != 0)) return;
    if (p_.parts == 1) return tally.write_results<T>(p_, batch, query.head, query.position, column);
    const int64_t number = (batch * p_.key_heads * p_.group + query.head) * p_.queries + query.position;
    tally.store(p_.tallies + (number * p_.parts + blockIdx.y) * p_.tally_floats(), column);
  }

  int64_t batch, key_head;
  int64_t first_key, end_key;

 private:
  __device__ int64_t centre_of(int64_t position) const { return position + (p_.aligns_ends ? keys_ - positions_ : 0); }
  __device__ int64_t first_key_of(int64_t position) const { return max(centre_of(position) - p_.before, int64_t{0}); }
  __device__ int64_t end_key_of(int64_t position) const { return min(centre_of(position) + p_.after + 1, keys_); }

  const Problem& p_;
  int64_t first_query_, positions_, keys_;
};

}  // namespace uncanny::cuda::attention
