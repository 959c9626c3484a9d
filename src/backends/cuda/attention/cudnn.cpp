// cuDNN knows an attention by the exact form of its graph, down to the types of the values in it.
#include <cmath>
#include <optional>

#include "backends/cuda/attention/problem.h"
#include "backends/cuda/cudnn/plan.h"
#include "primitives/copy.h"
#include "primitives/map.h"

namespace uncanny::cuda::attention {
namespace {

using cudnn::Graph;
using Value = Graph::Value;

// Each new shape costs a plan. Decoding has a new one at every step, and small problems gain nothing by it.
constexpr int64_t kLeastQueries = 64;
constexpr double kLeastProducts = 1 << 29;
// Positions are compared as floats.
constexpr int64_t kMostPositions = 1 << 24;

enum Operand : uint8_t {
  query,
  key,
  value,
  bias,
  query_lengths,
  key_lengths,
  result,
  log_sum_exp,
  peak,
  total,
  scale,
  hidden_score,
  reach_after,
  reach_before,
  operand_count
};

// Query i sees the keys from i - before to i + after, unless `follows_lengths` moves them to each batch's last key.
struct Band {
  std::optional<int64_t> before, after;
  bool follows_lengths;
};

// Nothing if cuDNN does not take it.
std::optional<Band> band_of(const Problem& p) {
  Band band = {.before = {}, .after = {}, .follows_lengths = p.aligns_ends && p.lengths.data != nullptr};
  if (band.follows_lengths) {
    if (p.before < p.keys - 1 || p.after < 0) return {};
    if (p.after < p.queries - 1) band.after = p.after;
    return band;
  }
  const int64_t shift = p.aligns_ends ? p.keys - p.queries : 0, before = p.before - shift, after = p.after + shift;
  if (after < 0 || before + after < 0) return {};
  if (after < p.keys - 1) band.after = after;
  if (before < p.queries - 1) {
    if (!band.after || p.queries > p.keys || p.queries - before > p.keys) return {};
    band.before = before;
  }
  return band;
}

class Describer {
 public:
  Describer(Graph& graph, const Dims& scores) : graph_(graph), like_scores_{nullptr, scores, dense_strides(scores)} {}

  void describe(Dtype dtype, const Band& band, bool scales_bias) {
    Value scores = graph_.multiply(at(query), at(key), inner(), at(query_lengths), at(key_lengths), {});
    if (graph_.has(bias) && scales_bias) scores = map(CUDNN_POINTWISE_ADD, {scores, at(bias)});
    scores = map(CUDNN_POINTWISE_MUL, {scores, at(scale)});
    if (graph_.has(bias) && !scales_bias) scores = map(CUDNN_POINTWISE_ADD, {scores, at(bias)});
    if (graph_.has(key_lengths)) scores = within_lengths(scores);
    if (band.after) scores = within_reach_after(scores, band.follows_lengths);
    if (band.before) scores = within_reach_before(scores);
    graph_.multiply(softmax(scores, dtype), at(value), at(result), at(query_lengths), {}, at(key_lengths));
  }

 private:
  static constexpr int kQueryAxis = 2, kKeyAxis = 3;

  Value at(Operand operand) { return graph_.operand(operand); }
  Value inner(Dtype dtype = Dtype::f32) { return graph_.inner(like_scores_, dtype); }
  Value map(cudnnPointwiseMode_t mode, std::initializer_list<Value> inputs, Dtype dtype = Dtype::f32) {
    return graph_.map(mode, inputs, inner(dtype), dtype);
  }
  Value keep(const Value& scores, const Value& is_seen) {
    return map(CUDNN_POINTWISE_BINARY_SELECT, {scores, at(hidden_score), is_seen});
  }

  Value within_lengths(const Value& scores) {
    const Value row = graph_.positions_along(kQueryAxis, scores, inner(Dtype::i32), Dtype::i32);
    const Value column = graph_.positions_along(kKeyAxis, scores, inner(Dtype::i32), Dtype::i32);
    const Value row_counts = map(CUDNN_POINTWISE_CMP_LT, {row, at(query_lengths)}, Dtype::boolean);
    const Value column_counts = map(CUDNN_POINTWISE_CMP_LT, {column, at(key_lengths)}, Dtype::boolean);
    return keep(scores, map(CUDNN_POINTWISE_LOGICAL_AND, {row_counts, column_counts}, Dtype::boolean));
  }

  Value within_reach_after(const Value& scores, bool follows_lengths) {
    Value last = graph_.positions_along(kQueryAxis, scores, inner(Dtype::i32), Dtype::f32);
    const Value column = graph_.positions_along(kKeyAxis, scores, inner(Dtype::i32), Dtype::f32);
    if (follows_lengths) {
      last = map(CUDNN_POINTWISE_ADD, {last, at(key_lengths)}, Dtype::i32);
      last = map(CUDNN_POINTWISE_SUB, {last, at(query_lengths)}, Dtype::i32);
    }
    if (graph_.has(reach_after)) last = map(CUDNN_POINTWISE_ADD, {last, at(reach_after)}, Dtype::i32);
    return keep(scores, map(CUDNN_POINTWISE_CMP_GE, {last, column}, Dtype::boolean));
  }

  Value within_reach_before(const Value& scores) {
    const Value row = graph_.positions_along(kQueryAxis, scores, inner(), Dtype::f32);
    const Value column = graph_.positions_along(kKeyAxis, scores, inner(), Dtype::f32);
    const Value end = map(CUDNN_POINTWISE_ADD, {column, at(reach_before)});
    return keep(scores, map(CUDNN_POINTWISE_CMP_GT, {end, row}, Dtype::boolean));
  }

  Value softmax(const Value& scores, Dtype dtype) {
    const Dims shape = scores.shape.with(kKeyAxis, 1);
    const auto per_query = [&] { return graph_.inner(shape, dense_strides(shape)); };
    const auto kept = [&](Operand operand) { return graph_.has(operand) ? at(operand) : per_query(); };
    const Value peaks = graph_.reduce(CUDNN_REDUCE_TENSOR_MAX, scores, kept(peak));
    const Value weights = map(CUDNN_POINTWISE_EXP, {map(CUDNN_POINTWISE_SUB, {scores, peaks})});
    const Value totals = graph_.reduce(CUDNN_REDUCE_TENSOR_ADD, weights, kept(total));
    if (graph_.has(log_sum_exp) || !(graph_.has(peak) || graph_.has(total))) {
      const Value logarithms = graph_.map(CUDNN_POINTWISE_LOG, {totals}, per_query());
      graph_.map(CUDNN_POINTWISE_ADD, {peaks, logarithms}, kept(log_sum_exp));
    }
    return graph_.map(CUDNN_POINTWISE_DIV, {weights, totals}, inner(dtype));
  }

  Graph& graph_;
  Value like_scores_;
};

bool is_for_cudnn(const Problem& p, const Tensors& tensors) {
  const double products = static_cast<double>(p.all_queries()) * static_cast<double>(p.keys) *
                          static_cast<double>(p.key_width + p.value_width);
  if (p.queries < kLeastQueries || products < kLeastProducts) return false;
  const auto is_plain = [](const Tensor& rows) {
    return !rows.is_empty() && rows.shape[3] % 8 == 0 && has_aligned_rows(rows) &&
           without_repeats(rows).shape == rows.shape;
  };
  const auto is_dense = [](const Tensor& statistics) { return !statistics || statistics.is_contiguous(); };
  return is_plain(tensors.query) && is_plain(tensors.key) && is_plain(tensors.value) && is_plain(tensors.result) &&
         is_dense(tensors.log_sum_exp) && is_dense(tensors.peak) && is_dense(tensors.total) &&
         std::max(p.queries, p.keys) < kMostPositions && p.scale > 0 &&
         (!tensors.bias || (!tensors.mask && (p.bias_scale == 1 || p.bias_scale == p.scale)));
}

// cuDNN checks even the strides that are never used.
Tensor as_rows(const Tensor& tensor) {
  Tensor rows = tensor.restrided(tensor.shape, tensor.strides.with(3, 1));
  int64_t extent = 0;
  for (int axis = 3; axis >= 0; --axis) {
    if (axis < 3 && rows.shape[axis] == 1) rows.strides[axis] = divide_up(extent, 8) * 8;
    extent = std::max(extent, rows.shape[axis] * rows.strides[axis]);
  }
  return rows;
}

Tensor as_column(const Tensor& statistics) {
  const Dims shape = statistics.shape + Dims::filled(4 - statistics.rank(), 1);
  return statistics.restrided(shape, dense_strides(shape));
}

template <typename T>
Tensor number(T& value) {
  return {.data = reinterpret_cast<uint8_t*>(&value),
          .buffer = 0,
          .dtype = std::is_same_v<T, float> ? Dtype::f32 : Dtype::i32};
}

Tensor bias_for_mask(Step& step, const Tensor& mask, Dtype dtype) {
  const Tensor distinct = without_repeats(mask), bias = aligned_temporary(step, distinct.shape, dtype);
  const prim::Map select = {
      .formula = prim::Formula::select, .compute = Dtype::f32, .tensor_bits = 1, .scalars = {0, -INFINITY, 0}};
  step.run(select, {distinct}, {bias});
  return bias;
}

}  // namespace

bool attend_with_cudnn(Step& step, const Problem& problem, const Tensors& tensors) {
  if (!is_for_cudnn(problem, tensors)) return false;
  const std::optional<Band> band = band_of(problem);
  if (!band) return false;

  std::array<Tensor, operand_count> operands;
  operands[query] = as_rows(tensors.query);
  operands[key] = as_rows(tensors.key).transposed(2, 3);
  operands[value] = as_rows(tensors.value);
  operands[result] = as_rows(tensors.result);
  if (tensors.log_sum_exp) operands[log_sum_exp] = as_column(tensors.log_sum_exp);
  if (tensors.peak) operands[peak] = as_column(tensors.peak);
  if (tensors.total) operands[total] = as_column(tensors.total);
  if (tensors.bias) operands[bias] = as_rows(without_repeats(with_aligned_rows(step, tensors.bias)));
  if (tensors.mask) operands[bias] = as_rows(bias_for_mask(step, tensors.mask, problem.dtype));
  if (tensors.lengths) {
    const Tensor both = aligned_temporary(step, {1, 1, 2, problem.batches}, Dtype::i32).selected(0, 0).selected(0, 0);
    step.run(prim::Copy{}, {tensors.lengths.transposed(0, 1)}, {both});
    operands[query_lengths] = as_column(both.selected(0, 0));
    operands[key_lengths] = as_column(both.selected(0, 1));
  }
  float factor = problem.scale, lowest = -INFINITY, window = static_cast<float>(band->before.value_or(0) + 1);
  auto after = static_cast<int32_t>(band->after.value_or(0));
  operands[scale] = number(factor);
  operands[hidden_score] = number(lowest);
  if (after != 0) operands[reach_after] = number(after);
  if (band->before) operands[reach_before] = number(window);

  const bool scales_bias = tensors.bias && problem.bias_scale != 1;
  const int64_t options[] = {band->after.has_value(), band->follows_lengths, scales_bias};
  const auto describe = [&](Graph& graph) {
    Describer(graph, tensors.query.shape.with(3, problem.keys)).describe(problem.dtype, *band, scales_bias);
  };
  if (!cudnn::run(step, {"attention", options, operands, std::ref(describe), cudnn::Kernels::compiled})) return false;
  if (!operands[bias] && !tensors.lengths) return true;

  // To cuDNN, a bias of -inf does not hide a key that holds NaN, and values past a length count as 0 times themselves.
  Problem repairs = problem;
  repairs.only_repairs = true;
  return attend_on_tensor_cores(step, repairs);
}

}  // namespace uncanny::cuda::attention
