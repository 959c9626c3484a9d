// Shares an attention among threads.
#include "backends/cpu/attention/job.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"

namespace uncanny::cpu::attention {
namespace {

void run(const prim::TrainingAttention& attention, Operands inputs, Operands outputs) {
  const Tensor &query = inputs[0], &key = inputs[1], &value = inputs[2];
  const int64_t key_heads = key.shape[0] * key.shape[1], queries = query.shape[1] / key.shape[1] * query.shape[2];
  Cuts cuts(key_heads, queries, Cuts::block_size_for(key_heads, queries), value.shape[3]);
  cuts.cut_keys(key.shape[2], divided_up(kEnoughPieces, cuts.blocks));
  const Job job(attention, inputs, outputs, cuts);

  const bool bundles = job.is_narrow(queries) && key.strides[1] == key.shape[3] && value.strides[1] == value.shape[3];
  const int64_t bundle = bundles ? bundle_size_for(key.shape[1], cuts.pieces()) : 1;
  const Scratch tallies(cuts.parts == 1 ? 0 : cuts.pieces() * cuts.floats * sizeof(float));
  parallel_for(
      cuts.pieces() / bundle, bundle * cuts.cost_of_piece(key.shape[3] + value.shape[3]),
      [&](int64_t begin, int64_t end) { job.attend(begin * bundle, end * bundle, bundle, tallies.as<float>()); });
  if (cuts.parts == 1) return;
  parallel_for(cuts.blocks, cuts.parts * cuts.floats * 4, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) job.finish(block, tallies.as<float>());
  });
}

void run(const prim::Attention& attention, Operands inputs, Operands outputs) {
  run(prim::TrainingAttention{attention}, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Attention);
UNCANNY_IMPLEMENT(TrainingAttention);

}  // namespace uncanny::cpu::attention
