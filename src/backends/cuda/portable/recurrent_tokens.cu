// Kernels that go through a sequence's tokens in turn: causal convolutions and the delta rule.
#include "backends/convolved_sequences.h"
#include "backends/cuda/portable/operands.cuh"
#include "primitives/delta_rule.h"

namespace uncanny::cuda::portable::recurrent_tokens {
namespace {

using prim::RowFinder;

// A tensor's elements, by up to three leading subscripts and a column.
struct Rows {
  explicit Rows(const Tensor& tensor) : elements(tensor), finder(tensor) {}

  __device__ Floats operator()(int64_t first, int64_t second = 0, int64_t third = 0) const {
    return elements.after(finder.offset(first, second, third));
  }

  Floats elements;
  RowFinder finder;
};

// A thread takes one channel of a sequence.
void run(Step& step, const prim::CausalConvolution& convolution, Operands inputs, Operands outputs) {
  using Convolution = prim::CausalConvolution;
  const prim::ConvolvedSequences sequences(convolution, inputs, outputs[Convolution::states]);
  const Rows x(inputs[Convolution::x]), weight(inputs[Convolution::weight]);
  const Rows y(outputs[Convolution::y]), states(outputs[Convolution::states]);
  const Floats bias(inputs[Convolution::bias]);
  const RowFinder masks(inputs[Convolution::mask]);
  std::array<FaultSink, Convolution::kInputs> sinks = {};
  for (int i = Convolution::starts; i < Convolution::kInputs; ++i) {
    sinks[i] = fault_sink(step, std::string(inputs[i].name) + " holds {}, which is out of range for sequence {}");
  }
  const int64_t width = inputs[Convolution::x].shape[2];
  const Divisor channels = divisor_of(width);
  for_each(step, sequences.count * width, [=] __device__(int64_t number) {
    const Split at(number, channels);
    const int64_t channel = at.inner;
    const auto sequence =
        sequences.find(at.outer, [&](int input, int64_t value) { sinks[input].raise(value, at.outer); });
    if (sequence.length == 0) return;
    const int taps = sequences.taps;
    const auto earlier = [&](int64_t place) {
      return sequence.read < 0 ? 0 : states(sequence.read, place).get(channel);
    };
    float window[Convolution::kMostTaps] = {};
    for (int k = 1; k < taps; ++k) window[k] = earlier(sequence.history - taps + k);
    sequences.keep_last(sequence, [&](int64_t place, int64_t from) {
      const int64_t token = from - sequence.history;
      const float value = token < 0 ? earlier(from) : x(sequence.batch, sequence.start + token).get(channel);
      states(sequence.written, place).put(channel, value);
    });
    for (int64_t i = 0; i < sequence.length; ++i) {
      const int64_t token = sequence.start + (convolution.runs_backwards ? sequence.length - 1 - i : i);
      const int64_t line = sequences.line_before(sequence, i);
      for (int k = 1; k < taps; ++k) {
        if (line >= 0) states(line, sequences.depth - taps + k).put(channel, window[k]);
        window[k - 1] = window[k];
      }
      window[taps - 1] = x(sequence.batch, token).get(channel);
      float sum = convolution.adds_input ? window[taps - 1] : bias.get(channel);
      for (int k = 0; k < taps && i >= sequence.zeroed; ++k) sum = fmaf(weight(k).get(channel), window[k], sum);
      if (convolution.applies_silu) sum /= 1 + expf(-sum);
      const uint8_t* mask = masks(sequence.batch, token);
      y(sequence.batch, token).put(channel, mask == nullptr || *mask != 0 ? sum : 0);
    }
  });
}

// Where each sequence begins, and then where the last ends. One that does not fit is empty.
const int64_t* find_bounds(Step& step, const Tensor& lengths, int64_t tokens) {
  const prim::WholeTable table(lengths);
  const int64_t count = lengths.count();
  const std::string name = lengths.name;
  const FaultSink too_long = fault_sink(step, name + " holds {}, where {} tokens are left");
  const FaultSink too_few = fault_sink(step, name + " adds up to {}, and there are {} tokens");
  int64_t* bounds = scratch<int64_t>(step, count + 1);
  for_each(step, 1, [=] __device__(int64_t) {
    bounds[0] = 0;
    for (int64_t i = 0; i < count; ++i) {
      const bool fits = table(i) >= 0 && table(i) <= tokens - bounds[i];
      if (!fits) too_long.raise(table(i), tokens - bounds[i]);
      bounds[i + 1] = bounds[i] + (fits ? table(i) : 0);
    }
    if (bounds[count] != tokens) too_few.raise(bounds[count], tokens);
  });
  return bounds;
}

// A thread takes one row of a state. Its floats lie among those of the other rows, so that a warp reads them together.
void run(Step& step, const prim::DeltaScan& scan, Operands inputs, Operands outputs) {
  using Scan = prim::DeltaScan;
  const Dims& shape = inputs[Scan::states].shape;
  const int64_t* bounds = find_bounds(step, inputs[Scan::lengths], inputs[Scan::value].shape[0]);
  const Rows queries(inputs[Scan::query]), keys(inputs[Scan::key]), values(inputs[Scan::value]);
  const Rows betas(inputs[Scan::beta]), decays(inputs[Scan::decay]), first_states(inputs[Scan::states]);
  const Rows results(outputs[0]), last_states(outputs[1]);
  const int64_t count = shape.without(-1).product(), width = shape[3], sharers = shape[1] / inputs[Scan::key].shape[1];
  const Divisor heads(shape[1]), rows(shape[2]);
  float* floats = scratch<float>(step, shape.product());
  for_each(step, count, [=] __device__(int64_t number) {
    const Split row(number, rows), head(row.outer, heads);
    const auto state = [&](int64_t k) -> float& { return floats[k * count + number]; };
    for (int64_t k = 0; k < width; ++k) state(k) = first_states(head.outer, head.inner, row.inner).get(k);
    for (int64_t token = bounds[head.outer]; token < bounds[head.outer + 1]; ++token) {
      const Floats key = keys(token, head.inner / sharers), query = queries(token, head.inner / sharers);
      const float decay = expf(decays(token, head.inner).get(0));
      float recalled = 0, answer = 0;
      for (int64_t k = 0; k < width; ++k) recalled = fmaf(state(k) * decay, key.get(k), recalled);
      const float change = (values(token, head.inner).get(row.inner) - recalled) * betas(token, head.inner).get(0, 1);
      for (int64_t k = 0; k < width; ++k) {
        state(k) = fmaf(change, key.get(k), state(k) * decay);
        answer = fmaf(state(k), query.get(k), answer);
      }
      results(token, head.inner).put(row.inner, answer * scan.scale);
    }
    for (int64_t k = 0; k < width; ++k) last_states(head.outer, head.inner, row.inner).put(k, state(k));
  });
}

}  // namespace

UNCANNY_IMPLEMENT(CausalConvolution);
UNCANNY_IMPLEMENT(DeltaScan);

}  // namespace uncanny::cuda::portable::recurrent_tokens
