// Attention over selected keys is dense attention over each task's gathered rows.
#include "primitives/attention.h"

#include "backends/cpu/attention/selected/choice.h"
#include "backends/cpu/parallel.h"

namespace uncanny::cpu::selected {
namespace {

void run(const prim::LocateSequences& locate, Operands inputs, Operands outputs) {
  for (const int side : {0, 1}) {
    const Tensor& lengths = inputs[side];
    const prim::LocateSequences::Side& limits = side == 0 ? locate.queries : locate.keys;
    const auto given = [&](int64_t i) -> int64_t {
      if (!lengths) return limits.room;
      const int64_t at = i * lengths.strides[0];
      return lengths.dtype == Dtype::i32 ? lengths.as<int32_t>()[at] : lengths.as<int64_t>()[at];
    };
    prim::locate_side(limits, outputs[0].shape[0], Thrower{prim::kBadLengthTexts[side]}, given,
                      [&](int64_t i, int64_t first, int64_t length) {
                        prim::Span& span = outputs[0].as<prim::Span>()[i];
                        (side == 0 ? span.first_query : span.first_key) = first;
                        (side == 0 ? span.queries : span.keys) = length;
                      });
  }
}

class Gathered {
 public:
  // Latent attention gives one cache as both keys and values, which is then gathered once.
  Gathered(Runs runs, Dtype dtype, const Tensor& key, const Tensor& value, const Tensor& rope, const Tensor& scales)
      : key_width_(key.shape[3] + (rope ? rope.shape[3] : 0)),
        shares_rows_(value.data == key.data && value.strides == key.strides && value.shape[3] <= key.shape[3]),
        memory_(end_row(runs) * (key_width_ + (shares_rows_ ? 0 : value.shape[3])) * bytes_of(dtype)) {
    const int64_t rows = end_row(runs), scaled = scales ? key.shape[3] / scales.shape[3] : 0;
    keys = matrix_at(memory_.as<void>(), dtype, rows, key_width_, key_width_);
    values = shares_rows_
                 ? keys.sliced(3, 0, value.shape[3])
                 : matrix_at(keys.data + keys.count() * bytes_of(dtype), dtype, rows, value.shape[3], value.shape[3]);
    gather(runs, key, keys.sliced(3, 0, key.shape[3]), scales, scaled);
    if (rope) gather(runs, rope, keys.sliced(3, key.shape[3], rope.shape[3]));
    if (!shares_rows_) gather(runs, value, values, scales, scaled);
  }

  Tensor keys, values;

 private:
  int64_t key_width_;
  bool shares_rows_;
  Scratch memory_;
};

prim::TrainingAttention dense(const prim::SelectedAttention& attention) { return {{.scale = attention.scale}}; }

void run(const prim::SelectedAttention& attention, Operands inputs, Operands outputs) {
  const Tensor &query = inputs[4], &sinks = inputs[9], none;
  Choice(attention.choice, inputs, attention.choice.query_block).for_each_task([&](const Task& task, Runs runs) {
    const Gathered rows(runs, query.dtype, inputs[5], inputs[6], inputs[7], inputs[8]);
    run_within(
        dense(attention),
        {task.part_of(query), rows.keys, rows.values, none, none, none, none,
         sinks ? sinks.sliced(0, task.seeker.head, task.heads) : none, none},
        {task.part_of(outputs[0]), task.part_of(outputs[1]), task.part_of(outputs[2]), task.part_of(outputs[3])});
  });
}

void run(const prim::SelectedAttentionGradient& gradient, Operands inputs, Operands outputs) {
  const Tensor &query = inputs[4], none;
  float one = 1;
  const Tensor ones = matrix_at(&one, Dtype::f32, 1, 1, 0).selected(3, 0);
  const Choice choice(gradient.forward.choice, inputs, gradient.forward.choice.query_block);
  choice.sum_over_tasks(outputs.subspan(1), [&](const Task& task, Runs runs, Operands matrices) {
    const Gathered rows(runs, query.dtype, inputs[5], inputs[6], none, none);
    run_within(
        prim::AttentionGradient{dense(gradient.forward)},
        {task.part_of(query), rows.keys, rows.values, none, none, none, none, none, none, task.part_of(inputs[7]),
         task.part_of(inputs[8]), task.part_of(inputs[9]), task.part_of(inputs[10] ? inputs[10] : ones)},
        {task.part_of(outputs[0]), matrices[0], matrices[1], none, none});
  });
}

}  // namespace

UNCANNY_IMPLEMENT(LocateSequences);
UNCANNY_IMPLEMENT(SelectedAttention);
UNCANNY_IMPLEMENT(SelectedAttentionGradient);

}  // namespace uncanny::cpu::selected
