// Caches of tokens, and the chain of steps that takes a head to one.
#include "backends/cuda/portable/operands.cuh"
#include "backends/slots.h"
#include "primitives/head_chain.h"

namespace uncanny::cuda::portable::paged {
namespace {

using prim::RowFinder;

// Finds where a token goes in a cache, in bytes: -1 if nowhere.
class CachePlaces {
 public:
  CachePlaces(const Step& step, const prim::Placement& placement, const Tensor& index, const Tensor& cache)
      : slots_(placement, index, cache),
        cache_(cache),
        sink_(fault_sink(step, std::string(index.name) + prim::kOutsideCache)) {}

  __device__ int64_t of(int64_t sequence, int64_t token, int64_t piece) const {
    const prim::Slots::Slot slot = slots_.of(sequence, token);
    if (!slot.is_inside && slot.entry >= 0) sink_.raise(slot.entry, slots_.blocks, slots_.block_size);
    return slot.is_inside ? cache_.offset(slot.block, slot.place, piece) : -1;
  }

 private:
  prim::Slots slots_;
  RowFinder cache_;
  FaultSink sink_;
};

void run(Step& step, const prim::PagedStore& store, Operands inputs, Operands outputs) {
  const Dims& shape = inputs[0].shape;
  const CachePlaces places(step, store.placement, inputs[1], outputs[0]);
  const RowFinder tokens(inputs[0]);
  const Divisor length = divisor_of(shape[1]), pieces = divisor_of(shape[2]), width = divisor_of(shape[3]);
  const int64_t size = bytes_of(inputs[0].dtype);
  uint8_t* cache = outputs[0].data;
  for_each(step, inputs[0].count(), [=] __device__(int64_t number) {
    const Split element(number, width), piece(element.outer, pieces), token(piece.outer, length);
    const int64_t place = places.of(token.outer, token.inner, piece.inner), offset = element.inner * size;
    if (place >= 0) move_element(cache + place + offset, tokens(token.outer, token.inner, piece.inner) + offset, size);
  });
}

void run(Step& step, const prim::PagedLoad& load, Operands inputs, Operands outputs) {
  using Sequences = prim::PagedSequences;
  const Tensor& out = outputs[0];
  const Sequences sequences(load, inputs);
  const int64_t tokens = out.shape[0], size = bytes_of(out.dtype), piece_step = RowFinder(inputs[0]).step(2);
  const auto sink_of = [&](int input) {
    return fault_sink(step, std::string(inputs[input].name) + " holds {}, which is out of range");
  };
  const FaultSink bad_length = sink_of(Sequences::kLengths), bad_start = sink_of(Sequences::kStarts);
  int64_t* bounds = scratch<int64_t>(step, sequences.count + 1);
  for_each(step, 1, [=] __device__(int64_t) {
    sequences.find_bounds(tokens, bounds, [&](int input, int64_t value) {
      (input == Sequences::kLengths ? bad_length : bad_start).raise(value);
    });
  });
  const RowFinder rows(out);
  const Divisor pieces(out.shape[1]), width(out.shape[2]);
  for_each(step, out.count(), [=] __device__(int64_t number) {
    const Split element(number, width), piece(element.outer, pieces);
    const int64_t sequence = count_leading(sequences.count, [&](int64_t i) { return bounds[i + 1] <= piece.outer; });
    if (sequence == sequences.count) return;
    const uint8_t* from = sequences.token(sequence, piece.outer - bounds[sequence]);
    uint8_t* to = rows(piece.outer, piece.inner) + element.inner * size;
    if (from != nullptr) return move_element(to, from + piece.inner * piece_step + element.inner * size, size);
    for (int64_t i = 0; i < size; ++i) to[i] = 0;
  });
}

// A team takes a head, which waits in scratch memory so that the result may replace x.
void run(Step& step, const prim::HeadChain& chain, Operands inputs, Operands outputs) {
  using Chain = prim::HeadChain;
  using Pairs = prim::Rotary::Pairs;
  const Tensor &input = inputs[Chain::x], &cached = outputs[Chain::cache];
  if (input.is_empty()) return;
  const Floats x(input), gamma(inputs[Chain::gamma]), cos(inputs[Chain::cos]), sin(inputs[Chain::sin]);
  const Floats scales(inputs[Chain::scales]), offsets(inputs[Chain::offsets]), result(outputs[Chain::result]);
  const Elements<float, TypeList<float, BF16, F16, int8_t>> cache(cached);
  const RowFinder x_rows(input), cos_rows(inputs[Chain::cos]), sin_rows(inputs[Chain::sin]);
  const RowFinder scale_rows(inputs[Chain::scales]), offset_rows(inputs[Chain::offsets]);
  const RowFinder result_rows(outputs[Chain::result]);
  const CachePlaces places(step, chain.placement, inputs[Chain::index], cached);
  const Divisor length(input.shape[1]), heads(input.shape[2]), piece_width = divisor_of(cached ? cached.shape[3] : 1);
  const int64_t width = input.shape[3], turned = inputs[Chain::cos] ? inputs[Chain::cos].shape[3] : 0;
  const bool rounds = cached.dtype == Dtype::i8;
  float* staged = scratch<float>(step, input.count());
  for_each_team(step, input.count() / width, team_size(width), [=] __device__(const Team& team, int64_t number) {
    const Split head(number, heads), token(head.outer, length);
    const auto own = [&](const Floats& elements, const RowFinder& rows) {
      return elements.after(rows.offset(token.outer, token.inner, head.inner));
    };
    float* row = staged + number * width;
    const float squares = team.sum(width, [&](int64_t i) {
      row[i] = own(x, x_rows).get(i);
      return row[i] * row[i];
    });
    const float factor = gamma ? chain.gain / sqrtf(squares / static_cast<float>(width) + chain.epsilon) : 1;
    team.each(width, [&](int64_t i) { row[i] = row[i] * factor * gamma.get(i, 1); });
    team.sync();
    team.each(width, [&](int64_t i) {
      float value = row[i];
      if (i < turned) {
        const int64_t half = turned / 2;
        const int64_t source = chain.pairs == Pairs::neighbours_to_halves ? i % half * 2 + i / half : i;
        const int64_t other = chain.pairs == Pairs::halves ? (i + half) % turned : source ^ 1;
        const float crossed = (source < other ? -row[other] : row[other]) * own(sin, sin_rows).get(i);
        value = fmaf(row[source], own(cos, cos_rows).get(i), crossed);
      }
      own(result, result_rows).put(i, value);
      if (!cache) return;
      const Split piece(head.inner * width + i, piece_width);
      const int64_t place = places.of(token.outer, token.inner, piece.outer);
      const float scale = scales.after(scale_rows.offset(head.inner)).get(i, 1);
      value = chain.divides ? value / scale : value * scale;
      if (offsets) value += offsets.after(offset_rows.offset(head.inner)).get(i);
      if (rounds) value = value != value ? 0 : fminf(fmaxf(rintf(value), INT8_MIN), INT8_MAX);
      if (place >= 0) cache.after(place).put(piece.inner, value);
    });
  });
}

}  // namespace

UNCANNY_IMPLEMENT(PagedStore);
UNCANNY_IMPLEMENT(PagedLoad);
UNCANNY_IMPLEMENT(HeadChain);

}  // namespace uncanny::cuda::portable::paged
