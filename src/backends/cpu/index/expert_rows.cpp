// Rows to and from experts. Both ways go token by token, so that a token's row passes through memory once.
#include "backends/experts.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/index/expert_rows.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/index/members-inl.h"
#include "backends/cpu/index/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

using prim::PlaceLimits;

Matrix matrix_of(const Tensor& tensor) {
  return {tensor.data, tensor ? static_cast<size_t>(tensor.strides[0] * bytes_of(tensor.dtype)) : 0};
}

bool has_row(const PlaceLimits& limits, int32_t place) {
  if (!limits.allows(place)) fault(prim::kPlaceFault, place, limits.rows);
  return limits.has_row(place);
}

struct Spreading {
  Matrix tokens, partners, rows;
  const int32_t* places;
  const float* weights;
  float* dots;
  PlaceLimits limits;
  int64_t k, width, row_bytes;
  bool streams;
};

void clear_the_rest(const Spreading& job) {
  const Scratch memory(job.limits.rows);
  bool* is_taken = memory.as<bool>();
  std::fill_n(is_taken, job.limits.rows, false);
  int64_t taken = 0;
  for (const int32_t place : std::span(job.places, job.limits.pairs)) {
    if (!has_row(job.limits, place)) continue;
    if (std::exchange(is_taken[place], true)) fault(prim::kSharedRowFault, place);
    ++taken;
  }
  if (taken == job.limits.rows || job.row_bytes == 0) return;
  parallel_for(job.limits.rows, job.row_bytes, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      if (!is_taken[row]) std::memset(start_of(job.rows, row), 0, job.row_bytes);
    }
  });
}

void copy_pairs(const Spreading& job, int64_t begin, int64_t end) {
  indexed::RowQueue queue(job.streams);
  for (int64_t pair = begin; pair < end; ++pair) {
    if (!has_row(job.limits, job.places[pair])) continue;
    queue.add(start_of(job.rows, job.places[pair]), start_of(job.tokens, pair / job.k), job.row_bytes);
  }
  queue.finish();
}

template <typename T>
void weigh_pairs(const Spreading& job, int64_t begin, int64_t end) {
  for (int64_t pair = begin; pair < end; ++pair) {
    const int32_t place = job.places[pair];
    if (job.dots != nullptr) job.dots[pair] = 0;
    if (!has_row(job.limits, place)) continue;
    const Row<T> token(job.tokens, pair / job.k);
    const Vector weight = all(job.weights[pair]);
    write_row<T>(start_of(job.rows, place), job.width, job.streams,
                 [&](auto at) UNCANNY_IN_LOOP { return hn::Mul(token.get(at), weight); });
    if (job.dots == nullptr) continue;
    const Row<T> partner(job.partners, place);
    simd::Pacer pacer;
    const Vector sums = Pass{static_cast<size_t>(job.width), pacer}.fold<Sum>(
        [&](Vector sum, auto at) UNCANNY_IN_LOOP { return hn::MulAdd(token.get(at), partner.get(at), sum); });
    job.dots[pair] = hn::ReduceSum(Floats(), sums);
  }
  if (job.streams) hwy::FlushStream();
}

void run_spread(const prim::SpreadRows& spread, Operands inputs, Operands outputs) {
  const Tensor &places = inputs[1], &rows = outputs[0];
  const Spreading job = {.tokens = matrix_of(inputs[0]),
                         .partners = matrix_of(inputs[3]),
                         .rows = matrix_of(rows),
                         .places = places.as<int32_t>(),
                         .weights = inputs[2].as<float>(),
                         .dots = outputs[1].as<float>(),
                         .limits = {rows.shape[0], places.count()},
                         .k = places.shape[1],
                         .width = rows.shape[1],
                         .row_bytes = rows.shape[1] * bytes_of(rows.dtype),
                         .streams = Lines(rows, 1, 2).streams_to(rows)};
  if (spread.clears_the_rest) clear_the_rest(job);
  const auto work = inputs[2] ? with_float(rows.dtype, []<typename T>(T) { return &weigh_pairs<T>; }) : &copy_pairs;
  parallel_for(job.limits.pairs, job.row_bytes * (inputs[3] ? 3 : 1) + indexed::kLookUpCost,
               [&](int64_t begin, int64_t end) { work(job, begin, end); });
}

void run_combine(Operands inputs, const Tensor& out) {
  const Matrix rows = matrix_of(inputs[0]), skips[] = {matrix_of(inputs[3]), matrix_of(inputs[4])},
               biases = matrix_of(inputs[5]), sums = matrix_of(out);
  const int32_t *places = inputs[1].as<int32_t>(), *experts = inputs[6].as<int32_t>(), *ends = inputs[7].as<int32_t>();
  const float* weights = inputs[2].as<float>();
  const PlaceLimits limits = {inputs[0].shape[0], inputs[1].count()};
  const int64_t tokens = out.shape[0], width = out.shape[1], k = limits.pairs / tokens;
  const auto add = with_float(out.dtype, []<typename T>(T) { return &add_rows<T>; });
  parallel_for(tokens, (k + 1) * (2 * width * bytes_of(out.dtype) + 64), [&](int64_t begin, int64_t end) {
    const Scratch memory((2 + (ends != nullptr ? limits.pairs : 2 * k)) * sizeof(Member<float>));
    auto* const members = memory.as<Member<float>>();
    for (int64_t token = begin; token < end; ++token) {
      size_t count = 0;
      const auto take = [&](const Matrix& matrix, int64_t row, float weight) {
        members[count++] = {start_of(matrix, row), row, weight};
        hwy::Prefetch(start_of(matrix, row));
      };
      for (const Matrix& skip : skips) {
        if (skip.first != nullptr) take(skip, token, 1);
      }
      const int64_t first = ends == nullptr ? token * k : token == 0 ? 0 : ends[token - 1];
      for (int64_t pair = first, last = ends == nullptr ? first + k : ends[token]; pair < last; ++pair) {
        const float weight = weights == nullptr ? 1 : weights[ends == nullptr ? pair : places[pair]];
        if (has_row(limits, places[pair])) take(rows, places[pair], weight);
        if (experts == nullptr) continue;
        const int64_t expert = experts[pair], expert_count = inputs[5].shape[0];
        if (expert < 0 || expert >= expert_count) fault(prim::kExpertFault, expert, expert_count);
        take(biases, expert, weight);
      }
      add({members, count}, 1, width, start_of(sums, token));
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(spreaders, folds::run_spread);
HWY_EXPORT_T(combiners, folds::run_combine);

void run(const prim::SpreadRows& spread, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(spreaders)(spread, inputs, outputs);
}

void run(const prim::CombineRows& /*combine*/, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(combiners)(inputs, outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(SpreadRows);
UNCANNY_IMPLEMENT(CombineRows);

}  // namespace uncanny::cpu
#endif
