// A thread takes a tile of one sequence's channels, and slides a window of floats along its tokens.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/serving/causal_convolution.cpp"
#include "primitives/causal_convolution.h"

#include <hwy/foreach_target.h>

#include "backends/convolved_sequences.h"
#include "backends/cpu/serving/stage-inl.h"
#include "simd/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {
namespace {

using Convolution = prim::CausalConvolution;
using Sequence = prim::ConvolvedSequences::Sequence;

constexpr int64_t kTile = ColumnTiles::kWidth;
constexpr int kMostTaps = Convolution::kMostTaps;

class Window {
 public:
  Window(const Convolution& convolution, const prim::ConvolvedSequences& sequences, Operands inputs, Operands outputs)
      : convolution_(convolution),
        sequences_(sequences),
        taps_(sequences.taps),
        dtype_(inputs[Convolution::x].dtype),
        x_(inputs[Convolution::x]),
        weight_(inputs[Convolution::weight]),
        bias_(inputs[Convolution::bias].data),
        mask_(inputs[Convolution::mask]),
        y_(outputs[Convolution::y]),
        states_(outputs[Convolution::states]) {
    for (int k = 0; k < taps_; ++k) window_[k] = tokens_[k];
  }

  void choose_channels(int64_t first, int64_t width) {
    offset_ = first * bytes_of(dtype_);
    width_ = width;
    for (int k = 0; k < taps_; ++k) stage_in(dtype_, weight_(k) + offset_, width_, weights_[k]);
    if (bias_ != nullptr) stage_in(dtype_, bias_ + offset_, width_, biases_);
  }

  void slide_along(const Sequence& sequence) {
    if (sequence.length == 0) return;
    read_state(sequence);
    write_state(sequence);
    for (int64_t i = 0; i < sequence.length; ++i) {
      const int64_t token = sequence.start + (convolution_.runs_backwards ? sequence.length - 1 - i : i);
      if (const int64_t line = sequences_.line_before(sequence, i); line >= 0) {
        for (int k = 1; k < taps_; ++k) {
          stage_out(window_[k], width_, dtype_, states_(line, sequences_.depth - taps_ + k) + offset_);
        }
      }
      float* const oldest = window_[0];
      for (int k = 1; k < taps_; ++k) window_[k - 1] = window_[k];
      window_[taps_ - 1] = oldest;
      stage_in(dtype_, x_(sequence.batch, token) + offset_, width_, oldest);
      const uint8_t* mask = mask_(sequence.batch, token);
      const bool is_kept = mask == nullptr || *mask != 0;
      add_up(is_kept && i >= sequence.zeroed ? taps_ : 0, is_kept && convolution_.adds_input);
      stage_out(sums_, width_, dtype_, y_(sequence.batch, token) + offset_);
    }
  }

 private:
  void read_state(const Sequence& sequence) {
    for (int k = 1; k < taps_; ++k) {
      if (sequence.read < 0) {
        std::fill_n(window_[k], in_whole_vectors(width_), 0.0F);
      } else {
        stage_in(dtype_, states_(sequence.read, sequence.history - taps_ + k) + offset_, width_, window_[k]);
      }
    }
  }

  // Before the results, which may replace x.
  void write_state(const Sequence& sequence) const {
    const int64_t bytes = width_ * bytes_of(dtype_);
    sequences_.keep_last(sequence, [&](int64_t place, int64_t from) {
      uint8_t* const to = states_(sequence.written, place) + offset_;
      if (from >= sequence.history) {
        std::memcpy(to, x_(sequence.batch, sequence.start + from - sequence.history) + offset_, bytes);
      } else if (sequence.read >= 0) {
        std::memmove(to, states_(sequence.read, from) + offset_, bytes);
      } else {
        std::memset(to, 0, bytes);
      }
    });
  }

  HWY_INLINE void add_up(int taps, bool adds_input) {
    constexpr int kVectors = 4;
    const bool applies_silu = convolution_.applies_silu;
    const float* const input = window_[taps_ - 1];
    for (int64_t i = 0, width = width_; i < width; i += kVectors * kLanes) {
      Vector sums[kVectors];
      for (int v = 0; v < kVectors; ++v) sums[v] = load((adds_input ? input : biases_) + i + v * kLanes);
      HWY_UNROLL(1)
      for (int k = 0; k < taps; ++k) {
        const float *weights = weights_[k] + i, *token = window_[k] + i;
        for (int v = 0; v < kVectors; ++v) {
          sums[v] = hn::MulAdd(load(weights + v * kLanes), load(token + v * kLanes), sums[v]);
        }
      }
      for (int v = 0; applies_silu && v < kVectors; ++v) sums[v] = lanes::silu(sums[v]);
      for (int v = 0; v < kVectors; ++v) store(sums[v], sums_ + i + v * kLanes);
    }
  }

  HWY_ALIGN float weights_[kMostTaps][kTile], tokens_[kMostTaps][kTile], sums_[kTile], biases_[kTile] = {};
  float* window_[kMostTaps];  // the oldest token first
  const Convolution& convolution_;
  const prim::ConvolvedSequences& sequences_;
  int taps_;
  Dtype dtype_;
  RowFinder x_, weight_;
  uint8_t* bias_;
  RowFinder mask_, y_, states_;
  int64_t offset_ = 0, width_ = 0;
};

void convolve(const Convolution& convolution, Operands inputs, Operands outputs) {
  const Tensor& x = inputs[Convolution::x];
  const prim::ConvolvedSequences sequences(convolution, inputs, outputs[Convolution::states]);
  if (x.is_empty() || sequences.count == 0) return;
  const Scratch scratch(sequences.count * sizeof(Sequence));
  auto* const found = scratch.as<Sequence>();
  for (int64_t i = 0; i < sequences.count; ++i) {
    found[i] = sequences.find(i, [&](int input, int64_t value) {
      fault("{} holds {}, which is out of range for sequence {}", inputs[input].name, value, i);
    });
  }
  const ColumnTiles tiles(x.shape[2]);
  const int64_t cost = 8 * (x.shape[0] * x.shape[1] / sequences.count + sequences.taps) * tiles.usual_width();
  parallel_for(sequences.count * tiles.count, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
    Window window(convolution, sequences, inputs, outputs);
    // Tile by tile, so that sequences share the widening of its weights.
    for (int64_t first = begin; first < std::min(end, begin + tiles.count); ++first) {
      window.choose_channels(tiles.first(first), tiles.width(first));
      for (int64_t item = first; item < end; item += tiles.count) window.slide_along(found[tiles.row(item)]);
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(convolutions, float_rows::convolve);

void run(const prim::CausalConvolution& convolution, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(convolutions)(convolution, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(CausalConvolution);

}  // namespace uncanny::cpu
#endif
