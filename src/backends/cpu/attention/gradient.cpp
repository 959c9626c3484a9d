// Shares an attention's gradient among threads. Each sums the gradients of one key head's keys and values over its
// queries; if there are too few key heads, over a part of them.
#include <functional>

#include "backends/cpu/attention/operands.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"

namespace uncanny::cpu::attention {
namespace {

// The cuts depend on the shapes alone, so that results do not depend on the threads.
constexpr int64_t kEnoughTasks = 12;
constexpr int64_t kBlockSize = kMostGradientQueries;

class GradientJob : AttentionOperands {
 public:
  GradientJob(const prim::AttentionGradient& gradient, Operands inputs, Operands outputs)
      : AttentionOperands(gradient.forward, inputs),
        result_(inputs[9]),
        result_gradient_(inputs[10]),
        peak_(inputs[11]),
        total_(inputs[12]),
        outputs_(outputs),
        heads_(key_.shape[0] * key_.shape[1]),
        parts_(std::max<int64_t>(1, std::min(kEnoughTasks / heads_, queries_ / kBlockSize))),
        rows_(divided_up(key_.shape[2], kTileKeys) * kTileKeys),
        floats_(rows_ * (KeySums::pitch_for(key_.shape[3]) + KeySums::pitch_for(value_.shape[3]))) {}

  void run() const {
    const int64_t cost = floats_ * (queries_ / parts_ + 8);
    if (parts_ == 1) {
      return parallel_for(heads_, cost, [&](int64_t begin, int64_t end) {
        const Scratch scratch(floats_ * sizeof(float));
        for (int64_t head = begin; head < end; ++head) {
          sum_part(head, 0, scratch.as<float>());
          finish(head, scratch.as<float>());
        }
      });
    }
    const Scratch scratch(heads_ * parts_ * floats_ * sizeof(float));
    parallel_for(heads_ * parts_, cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) sum_part(i / parts_, i % parts_, scratch.as<float>() + i * floats_);
    });
    parallel_for(heads_, parts_ * floats_ * 4, [&](int64_t begin, int64_t end) {
      for (int64_t head = begin; head < end; ++head) finish(head, scratch.as<float>() + head * parts_ * floats_);
    });
  }

 private:
  KeySums key_sums(float* memory) const { return {memory, KeySums::pitch_for(key_.shape[3])}; }
  KeySums value_sums(float* memory) const {
    return {memory + rows_ * KeySums::pitch_for(key_.shape[3]), KeySums::pitch_for(value_.shape[3])};
  }

  // The parts take turns at the blocks, which evens out their work under a causal limit.
  void sum_part(int64_t key_head, int64_t part, float* memory) const {
    std::fill_n(memory, floats_, 0.0F);
    for (int64_t first = part * kBlockSize; first < queries_; first += parts_ * kBlockSize) {
      add_block({key_head / key_.shape[1], key_head % key_.shape[1], first, std::min(kBlockSize, queries_ - first)},
                memory);
    }
  }

  void add_block(const Block& block, float* memory) const {
    uint8_t* queries[kBlockSize];
    View views[kBlockSize];
    Feedback feedback[kBlockSize];
    for_each_query(block, [&](int64_t i, int64_t head, int64_t position) {
      const auto place_in = [&](const Tensor& tensor) { return address_in(tensor, block.batch, head, position); };
      feedback[i] = {.result = place_in(result_),
                     .result_gradient = place_in(result_gradient_),
                     .query_gradient = place_in(outputs_[0]),
                     .score_gradients = place_in(outputs_[3]),
                     .peak = *reinterpret_cast<float*>(place_in(peak_)),
                     .total = *reinterpret_cast<float*>(place_in(total_))};
    });
    differentiate(piece_of(block, 0, key_.shape[2], queries, views), kept_scale_, std::span(feedback, block.count),
                  key_sums(memory), value_sums(memory));
    if (!outputs_[4]) return;
    for_each_query(block, [&](int64_t i, int64_t head, int64_t position) {
      const Feedback& own = feedback[i];
      *reinterpret_cast<float*>(address_in(outputs_[4], block.batch, head, position)) =
          own.total == 0 ? 0 : -own.alignment * std::exp(sink_of(head) - own.peak) / own.total;
    });
  }

  void finish(int64_t key_head, float* memory) const {
    for (int64_t part = 1; part < parts_; ++part) {
      std::transform(memory, memory + floats_, memory + part * floats_, memory, std::plus());
    }
    const auto write = [&](KeySums sums, const Tensor& out) {
      if (out.is_empty()) return;
      const int64_t size = bytes_of(out.dtype);
      copy_plane({address_in(out, key_head / key_.shape[1], key_head % key_.shape[1], 0), out.dtype, size,
                  out.strides[2] * size},
                 Plane::dense(sums.first, Dtype::f32, sums.pitch), out.shape[2], out.shape[3]);
    };
    write(key_sums(memory), outputs_[1]);
    write(value_sums(memory), outputs_[2]);
  }

  const Tensor &result_, &result_gradient_, &peak_, &total_;
  Operands outputs_;
  int64_t heads_, parts_;
  int64_t rows_, floats_;  // of a part's sums
};

void run(const prim::AttentionGradient& gradient, Operands inputs, Operands outputs) {
  GradientJob(gradient, inputs, outputs).run();
}

}  // namespace

UNCANNY_IMPLEMENT(AttentionGradient);

}  // namespace uncanny::cpu::attention
