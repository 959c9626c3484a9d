// Chooses by walking down a tree of sums, as the CPU does, so that the same draws make the same choices.
#include "backends/cuda/portable/operands.cuh"
#include "primitives/random.h"

namespace uncanny::cuda::portable::sample {
namespace {

// Node i is the sum of nodes 2 i and 2 i + 1. A leaf that has been taken out is -0.
struct SumTree {
  __device__ SumTree of_row(int64_t row) const { return {nodes + 2 * leaves * row, leaves}; }
  __device__ double total() const { return nodes[1]; }

  // However the sums were rounded, it never enters a node that weighs nothing.
  __device__ int64_t column_at(double fraction) const {
    double rest = fraction * total();
    int64_t node = 1;
    while (node < leaves) {
      node *= 2;
      if (rest >= nodes[node] && nodes[node + 1] > 0) rest -= nodes[node++];
    }
    return node - leaves;
  }

  __device__ void take_out(int64_t column) const {
    double sum = -0.0;
    for (int64_t node = leaves + column; node != 1; node /= 2) {
      nodes[node] = sum;
      sum += nodes[node ^ 1];
    }
    nodes[1] = sum;
  }

  double* nodes;
  int64_t leaves;
};

SumTree build_trees(Step& step, const Tensor& given) {
  const int64_t rows = given.shape[0], columns = given.shape[1], down = given.strides[0], across = given.strides[1];
  const auto leaves = static_cast<int64_t>(std::bit_ceil<uint64_t>(columns));
  const SumTree trees = {scratch<double>(step, 2 * leaves * rows), leaves};
  const Doubles weights(given);
  const FaultSink bad =
      fault_sink(step, fmt::format("row {{}} of {} has a weight that is negative or NaN", given.name));
  const FaultSink zero = fault_sink(step, fmt::format("the weights in row {{}} of {} sum to 0", given.name));
  const FaultSink endless = fault_sink(step, fmt::format("the weights in row {{}} of {} sum to inf", given.name));
  for_each_team(step, rows, team_size(leaves), [=] __device__(const Team& team, int64_t row) {
    double* nodes = trees.of_row(row).nodes;
    team.each(leaves, [&](int64_t i) {
      const double weight = i < columns ? weights.get(row * down + i * across) : 0;
      if (!(weight >= 0)) bad.raise(row);
      nodes[leaves + i] = weight > 0 ? weight : 0;
    });
    for (int64_t level = leaves / 2; level > 0; level /= 2) {
      team.sync();
      team.each(level, [&](int64_t i) { nodes[level + i] = nodes[2 * (level + i)] + nodes[2 * (level + i) + 1]; });
    }
    if (team.leads() && nodes[1] == 0) zero.raise(row);
    if (team.leads() && isinf(nodes[1])) endless.raise(row);
  });
  return trees;
}

void run(Step& step, const prim::Sample& sample, Operands inputs, Operands outputs) {
  const SumTree trees = build_trees(step, inputs[0]);
  const int64_t rows = outputs[0].shape[0], count = outputs[0].shape[1];
  const double* draws = inputs[1].as<double>();
  int64_t* chosen = outputs[0].as<int64_t>();
  if (sample.replaces) {
    return for_each(step, rows * count,
                    [=] __device__(int64_t i) { chosen[i] = trees.of_row(i / count).column_at(draws[i]); });
  }
  // Each choice depends on those before it.
  for_each(step, rows, [=] __device__(int64_t row) {
    const SumTree tree = trees.of_row(row);
    int64_t i = row * count;
    const int64_t end = i + count;
    for (; i < end && tree.total() != 0; ++i) tree.take_out(chosen[i] = tree.column_at(draws[i]));
    for (int64_t column = 0; i < end; ++column) {
      if (!signbit(tree.nodes[tree.leaves + column])) chosen[i++] = column;
    }
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Sample);

}  // namespace uncanny::cuda::portable::sample
