// Chooses how to do an attention, and how to cut it.
#include "backends/cuda/attention/problem.h"
#include "primitives/copy.h"

namespace uncanny::cuda::attention {
namespace {

constexpr int64_t kFar = int64_t{1} << 60;
constexpr int64_t kAlignedElements = 8;
constexpr int64_t kMostParts = 128;
// In the time that a block takes over a tile of keys.
constexpr int64_t kBlockCost = 1, kJoinCost = 2;

int64_t quickest_parts(int64_t blocks, int64_t tiles, int64_t slots) {
  int64_t best = 1, least = divide_up(blocks, slots) * (tiles + kBlockCost);
  // For each number of waves, the most parts that fit.
  for (int64_t waves = 1; waves <= 4; ++waves) {
    const int64_t most = std::min({waves * slots / blocks, tiles, kMostParts});
    if (most < 2) continue;
    const int64_t part_tiles = divide_up(tiles, most), cost = waves * (part_tiles + kBlockCost) + kJoinCost;
    if (cost < least) best = divide_up(tiles, part_tiles), least = cost;
  }
  return best;
}

void run(Step& step, const prim::Attention& attention, Operands inputs, Operands outputs) {
  Tensors tensors = {inputs[0], inputs[1],  inputs[2],  inputs[3],  inputs[4],
                     inputs[5], outputs[0], outputs[1], outputs[2], outputs[3]};
  if (tensors.query.dtype == Dtype::f32 ||
      std::max(tensors.key.shape[3], tensors.value.shape[3]) > kMostTensorCoreWidth) {
    return attend_in_floats(step, Problem(attention, tensors));
  }
  for (Tensor* each : {&tensors.query, &tensors.key, &tensors.value}) *each = with_aligned_rows(step, *each);
  const Problem problem(attention, tensors);
  if (!attend_with_cudnn(step, problem, tensors) && !attend_on_tensor_cores(step, problem)) {
    attend_in_floats(step, problem);
  }
}

}  // namespace

Tensor without_repeats(const Tensor& tensor) {
  Tensor distinct = tensor;
  for (int axis = 0; axis < tensor.rank() - 1; ++axis) {
    if (tensor.strides[axis] == 0) distinct.shape[axis] = 1;
  }
  return distinct;
}

bool has_aligned_rows(const Tensor& tensor) {
  auto bits = reinterpret_cast<uintptr_t>(tensor.data);
  for (int axis = 0; axis < 3; ++axis) {
    if (tensor.shape[axis] > 1) bits |= tensor.strides[axis] * bytes_of(tensor.dtype);
  }
  return bits % 16 == 0;
}

Tensor aligned_temporary(Step& step, const Dims& shape, Dtype dtype) {
  const int64_t pitch = divide_up(shape[3], kAlignedElements) * kAlignedElements;
  return step.temporary(shape.with(3, pitch), dtype).sliced(3, 0, shape[3]);
}

Tensor with_aligned_rows(Step& step, const Tensor& tensor) {
  if (has_aligned_rows(tensor) || tensor.is_empty()) return tensor;
  const Tensor distinct = without_repeats(tensor), copy = aligned_temporary(step, distinct.shape, tensor.dtype);
  step.run(prim::Copy{}, {distinct}, {copy});
  return copy.broadcast_to(tensor.shape);
}

Rows::Rows(const Tensor& tensor) {
  if (!tensor) return;
  data = tensor.data;
  // The stride of a lone element may be anything, and would spoil the alignment of addresses past it.
  const auto stride = [&](int axis) {
    return axis < tensor.rank() && tensor.shape[axis] > 1 ? tensor.strides[axis] : 0;
  };
  batch_stride = stride(0);
  head_stride = stride(1);
  pitch = stride(2);
}

Problem::Problem(const prim::Attention& attention, const Tensors& tensors)
    : query(tensors.query),
      key(tensors.key),
      value(tensors.value),
      bias(tensors.bias),
      mask(tensors.mask),
      lengths(tensors.lengths),
      result(tensors.result),
      log_sum_exp(tensors.log_sum_exp),
      peak(tensors.peak),
      total(tensors.total),
      batches(tensors.query.shape[0]),
      key_heads(tensors.key.shape[1]),
      group(tensors.query.shape[1] / key_heads),
      queries(tensors.query.shape[2]),
      keys(tensors.key.shape[2]),
      key_width(tensors.key.shape[3]),
      value_width(tensors.value.shape[3]),
      before(std::clamp(attention.before, -kFar, kFar)),
      after(std::clamp(attention.after, -kFar, kFar)),
      scale(attention.scale),
      bias_scale(attention.bias_scale),
      dtype(tensors.query.dtype),
      aligns_ends(attention.aligns_ends) {}

dim3 Problem::cut(Step& step, int block_queries, int tile_keys, int resident) {
  const int64_t blocks = batches * key_heads * divide_up(group * queries, block_queries);
  require(blocks <= INT32_MAX, Status::op_unsupported, "attention with {} queries in all is not implemented",
          all_queries());
  head_blocks = divide_up(group * queries, block_queries);
  const int64_t seen = std::clamp<int64_t>(before + after + std::min<int64_t>(queries, block_queries), 0, keys);
  if (!only_repairs) {
    parts = quickest_parts(blocks, divide_up(seen, tile_keys), int64_t{resident} * gpu().multiProcessorCount);
  }
  if (parts > 1) tallies = static_cast<float*>(step.scratch(all_queries() * parts * tally_floats() * sizeof(float)));
  return {static_cast<uint32_t>(blocks), parts};
}

UNCANNY_IMPLEMENT(Attention);

}  // namespace uncanny::cuda::attention
