// The rows of a state do not affect one another, so each goes through all of a sequence's tokens in the first cache.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/delta_rule.cpp"
#include "primitives/delta_rule.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/float_rows-inl.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {
namespace {

enum Input : uint8_t { kQuery, kKey, kValue, kBeta, kStates, kLengths, kSlots, kDecay, kKeyDecay, kAccepted };

uint8_t* address_in(const Tensor& tensor, int64_t first, int64_t second = 0) {
  return tensor.data + (first * tensor.strides[0] + second * tensor.strides[1]) * bytes_of(tensor.dtype);
}

int64_t number_in(const Tensor& tensor, int64_t index) { return tensor.as<int32_t>()[index * tensor.strides[0]]; }

struct Sequence {
  int64_t first, length, start_slot;
};

// What a token does to each row of one head's state.
struct Token {
  float *query, *key, *decay;
  float beta, overlap;  // the latter is key . query
  uint8_t *value, *result, *state;
};

Token read_token(Operands inputs, Operands outputs, int64_t index, int64_t head, float* memory) {
  const int64_t width = inputs[kKey].shape[2], pitch = in_whole_vectors(width);
  const int64_t key_head = head / (inputs[kValue].shape[1] / inputs[kKey].shape[1]);
  const auto at_head = [&](Input input) HWY_ATTR { return address_in(inputs[input], index, head); };
  Token token = {.query = memory,
                 .key = memory + pitch,
                 .decay = memory + 2 * pitch,
                 .beta = inputs[kBeta] ? hn::GetLane(Row<BF16>(at_head(kBeta)).repeated(0)) : 1,
                 .overlap = 0,
                 .value = at_head(kValue),
                 .result = address_in(outputs[0], index, head),
                 .state = address_in(outputs[1], number_in(inputs[kSlots], index), head)};
  widen_row<BF16>(address_in(inputs[kQuery], index, key_head), width, token.query);
  widen_row<BF16>(address_in(inputs[kKey], index, key_head), width, token.key);
  const Vector common = inputs[kDecay] ? Row<float>(at_head(kDecay)).repeated(0) : all(0);
  Vector overlap = all(0);
  for_vectors(width, [&](auto at) UNCANNY_IN_LOOP {
    const Vector own = inputs[kKeyDecay] ? Row<float>(at_head(kKeyDecay)).get(at) : all(0);
    store(lanes::exponential(hn::Add(common, own)), token.decay + at.index);
    overlap = hn::MulAdd(load(token.key + at.index), load(token.query + at.index), overlap);
  });
  token.overlap = hn::ReduceSum(Floats(), overlap);
  return token;
}

void advance(float scale, Operands inputs, Operands outputs, const Sequence& sequence, int64_t head) {
  const Tensor& states = inputs[kStates];
  const int64_t width = states.shape[3], pitch = in_whole_vectors(width);
  const Scratch token_memory(sequence.length * sizeof(Token)),
      memory((3 * sequence.length + 1) * pitch * sizeof(float));
  const std::span tokens(token_memory.as<Token>(), sequence.length);
  auto* const state = memory.as<float>();
  for (int64_t i = 0; i < sequence.length; ++i) {
    tokens[i] = read_token(inputs, outputs, sequence.first + i, head, state + (3 * i + 1) * pitch);
  }
  uint8_t* const start = address_in(states, sequence.start_slot, head);
  const int64_t start_pitch = states.strides[2] * sizeof(BF16), end_pitch = outputs[1].strides[2] * sizeof(BF16);
  for (int64_t row = 0, rows = states.shape[2]; row < rows; ++row) {
    widen_row<BF16>(start + row * start_pitch, width, state);
    for (const Token token : tokens) {
      Vector recalled = all(0), answer = all(0);
      for (int64_t i = 0; i < pitch; i += kLanes) {
        const Vector decayed = hn::Mul(load(state + i), load(token.decay + i));
        store(decayed, state + i);
        recalled = hn::MulAdd(decayed, load(token.key + i), recalled);
        answer = hn::MulAdd(decayed, load(token.query + i), answer);
      }
      const Vector error = hn::Sub(Row<BF16>(token.value).repeated(row), hn::SumOfLanes(Floats(), recalled));
      const Vector change = hn::Mul(error, all(token.beta));
      answer = hn::MulAdd(change, all(token.overlap), hn::SumOfLanes(Floats(), answer));
      Row<BF16>(token.result).put(Part(row, 1), hn::Mul(answer, all(scale)));
      for_vectors(width, [&](auto at) UNCANNY_IN_LOOP {
        const Vector changed = hn::MulAdd(change, load(token.key + at.index), load(state + at.index));
        store(changed, state + at.index);
        Row<BF16>(token.state + row * end_pitch).put(at, changed);
      });
    }
  }
}

void find_sequences(Operands inputs, std::span<Sequence> sequences) {
  const int64_t tokens = inputs[kValue].shape[0], slots = inputs[kStates].shape[0];
  for (int64_t i = 0; i < tokens; ++i) {
    const int64_t slot = number_in(inputs[kSlots], i);
    if (slot < 0 || slot >= slots) fault("{} holds {}, and there are {} states", inputs[kSlots].name, slot, slots);
  }
  int64_t first = 0;
  for (int64_t i = 0; i < std::ssize(sequences); first += sequences[i++].length) {
    const int64_t length = number_in(inputs[kLengths], i);
    const int64_t accepted = inputs[kAccepted] ? number_in(inputs[kAccepted], i) : 1;
    if (length < 1 || length > tokens - first) {
      fault("{} holds {}, where {} tokens are left", inputs[kLengths].name, length, tokens - first);
    }
    if (accepted < 1 || accepted > length) {
      fault("{} holds {} for a sequence of {} tokens", inputs[kAccepted].name, accepted, length);
    }
    sequences[i] = {first, length, number_in(inputs[kSlots], first + accepted - 1)};
  }
  if (first != tokens) fault("{} adds up to {}, and there are {} tokens", inputs[kLengths].name, first, tokens);
}

void apply_delta_rule(const prim::DeltaRule& rule, Operands inputs, Operands outputs) {
  const Dims& shape = inputs[kStates].shape;
  const int64_t count = inputs[kLengths].shape[0], heads = shape[1];
  const Scratch scratch(count * sizeof(Sequence));
  const std::span sequences(scratch.as<Sequence>(), count);
  find_sequences(inputs, sequences);
  parallel_for(count * heads, 16 * shape[2] * shape[3], [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t i = begin; i < end; ++i) advance(rule.scale, inputs, outputs, sequences[i / heads], i % heads);
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(delta_rules, float_rows::apply_delta_rule);

void run(const prim::DeltaRule& rule, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(delta_rules)(rule, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(DeltaRule);

}  // namespace uncanny::cpu
#endif
