// The rows of a state do not affect one another, so each stays in a few lanes' registers through all of a sequence.
#include "primitives/delta_rule.h"

#include <bit>
#include <cub/block/block_reduce.cuh>
#include <map>
#include <mutex>
#include <string>

#include "backends/cuda/elements.cuh"

namespace uncanny::cuda {
namespace {

enum Input : uint8_t { kQuery, kKey, kValue, kBeta, kStates, kLengths, kSlots, kDecay, kKeyDecay, kAccepted };

constexpr int kThreads = 128;
constexpr int kPack = Pack<BF16>::kCount;
// A lane holds this many packs of state: one of each of several rows, or all of one wide row.
constexpr int kLanePacks = 4;

template <typename T>
struct View {
  View(const Tensor& tensor) : data(tensor ? tensor.as<T>() : nullptr) {  // NOLINT(google-explicit-constructor)
    std::copy_n(tensor.strides.begin(), std::min(tensor.rank(), 3), steps);
  }
  __device__ T* at(int64_t first, int64_t second = 0, int64_t third = 0) const {
    return data + first * steps[0] + second * steps[1] + third * steps[2];
  }

  T* data;
  int64_t steps[3] = {};
};

struct Job {
  View<BF16> query, key, value, beta, states, result, new_states;
  View<int32_t> lengths, slots, accepted;
  View<float> decay, key_decay;
  int64_t sequences, tokens, slot_count, rows;
  uint32_t heads, heads_per_key, row_blocks;
  int width, row_lanes;
  float scale;
  FaultSink bad_slot, bad_length, bad_accepted, bad_total;
};

// A pack of a row, with zeros past its end.
template <bool kIsAligned, typename T>
__device__ Pack<T, kPack> load_pack(const T* row, int position, int width) {
  Pack<T, kPack> pack = {};
  if constexpr (kIsAligned) {
    if (position < width) pack = Pack<T, kPack>::load(row + position);
  } else {
#pragma unroll
    for (int i = 0; i < kPack; ++i) {
      if (position + i < width) pack[i] = row[position + i];
    }
  }
  return pack;
}

template <bool kIsAligned>
__device__ void store_pack(BF16* row, int position, int width, const float (&values)[kPack]) {
  Pack<__nv_bfloat162> pairs;
#pragma unroll
  for (int i = 0; i < kPack; i += 2) pairs[i / 2] = __floats2bfloat162_rn(values[i], values[i + 1]);
  if constexpr (kIsAligned) {
    if (position < width) *reinterpret_cast<uint4*>(row + position) = reinterpret_cast<uint4&>(pairs);
  } else {
#pragma unroll
    for (int i = 0; i < kPack; ++i) {
      if (position + i < width) row[position + i] = i % 2 == 0 ? pairs[i / 2].x : pairs[i / 2].y;
    }
  }
}

struct Sequence {
  int64_t first, length, start_slot;
};

__device__ bool is_slot(const Job& job, int64_t slot) {
  const bool is_inside = slot >= 0 && slot < job.slot_count;
  if (!is_inside) job.bad_slot.raise(slot, job.slot_count);
  return is_inside;
}

// False after a fault, which is this sequence's to raise only if those before it are sound.
__device__ bool find_sequence(const Job& job, int64_t index, Sequence& sequence) {
  using Sum = cub::BlockReduce<int64_t, kThreads>;
  __shared__ Sum::TempStorage storage;
  __shared__ int64_t tokens_before;
  const int64_t length = *job.lengths.at(index), accepted = job.accepted.data != nullptr ? *job.accepted.at(index) : 1;
  int64_t sum = 0;
  bool is_sound = true;
  for (int64_t i = threadIdx.x; i < index; i += kThreads) {
    sum += *job.lengths.at(i);
    is_sound &= *job.lengths.at(i) >= 1;
  }
  sum = Sum(storage).Sum(sum);
  if (threadIdx.x == 0) tokens_before = sum;
  if (!__syncthreads_and(is_sound) || tokens_before > job.tokens) return false;

  const int64_t first = tokens_before;
  if (length < 1 || length > job.tokens - first) return job.bad_length.raise(length, job.tokens - first), false;
  if (accepted < 1 || accepted > length) return job.bad_accepted.raise(accepted, length), false;
  if (index + 1 == job.sequences && first + length != job.tokens) job.bad_total.raise(first + length, job.tokens);
  sequence = {first, length, *job.slots.at(first + accepted - 1)};
  return is_slot(job, sequence.start_slot);
}

template <int kRows, bool kIsAligned>
__global__ void __launch_bounds__(kThreads) advance(const __grid_constant__ Job job) {
  constexpr int kPacks = kLanePacks / kRows;
  const uint32_t state_index = blockIdx.x / job.row_blocks, head = state_index % job.heads;
  const uint32_t key_head = head / job.heads_per_key;
  Sequence sequence;
  if (!find_sequence(job, state_index / job.heads, sequence)) return;

  const int lanes = job.row_lanes, lane = threadIdx.x & (lanes - 1), rows_at_once = kThreads / lanes;
  const int64_t first_row = int64_t{blockIdx.x % job.row_blocks} * rows_at_once * kRows + threadIdx.x / lanes;
  const auto row_of = [&](int r) { return first_row + r * rows_at_once; };
  const auto position_of = [&](int p) { return (p * lanes + lane) * kPack; };
  const auto width_of = [&](int r) { return row_of(r) < job.rows ? job.width : 0; };
  const auto add_across_row = [&](float (&values)[kRows]) {
    for (int distance = 1; distance < lanes; distance *= 2) {
#pragma unroll
      for (float& value : values) value += __shfl_xor_sync(~0U, value, distance);
    }
  };

  float state[kRows][kPacks][kPack];
#pragma unroll
  for (int j = 0; j < kLanePacks; ++j) {
    const int r = j / kPacks, p = j % kPacks;
    const auto pack =
        load_pack<kIsAligned>(job.states.at(sequence.start_slot, head, row_of(r)), position_of(p), width_of(r));
#pragma unroll
    for (int i = 0; i < kPack; ++i) state[r][p][i] = pack[i];
  }

  for (int64_t token = sequence.first; token < sequence.first + sequence.length; ++token) {
    const int64_t slot = *job.slots.at(token);
    const float beta = job.beta.data != nullptr ? static_cast<float>(*job.beta.at(token, head)) : 1;
    const float common = job.decay.data != nullptr ? *job.decay.at(token, head) : 0;
    float values[kRows], recalled[kRows] = {}, answers[kRows] = {};
#pragma unroll
    for (int r = 0; r < kRows; ++r) values[r] = job.value.at(token, head)[min(row_of(r), job.rows - 1)];
    Pack<BF16> keys[kPacks], queries[kPacks];
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      keys[p] = load_pack<kIsAligned>(job.key.at(token, key_head), position_of(p), job.width);
      queries[p] = load_pack<kIsAligned>(job.query.at(token, key_head), position_of(p), job.width);
      const auto own = load_pack<kIsAligned>(job.key_decay.at(token, head), position_of(p),
                                             job.key_decay.data != nullptr ? job.width : 0);
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        const float decay = __expf(common + own[i]);
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          state[r][p][i] *= decay;
          recalled[r] = fmaf(state[r][p][i], keys[p][i], recalled[r]);
        }
      }
    }
    add_across_row(recalled);
    if (!is_slot(job, slot)) return;
#pragma unroll
    for (int j = 0; j < kLanePacks; ++j) {
      const int r = j / kPacks, p = j % kPacks;
      const float change = beta * (values[r] - recalled[r]);
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        // Past the row's end, an infinite change would make NaN.
        if (position_of(p) + (kIsAligned ? 0 : i) < job.width)
          state[r][p][i] = fmaf(change, keys[p][i], state[r][p][i]);
        answers[r] = fmaf(state[r][p][i], queries[p][i], answers[r]);
      }
      store_pack<kIsAligned>(job.new_states.at(slot, head, row_of(r)), position_of(p), width_of(r), state[r][p]);
    }
    add_across_row(answers);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (lane == 0 && row_of(r) < job.rows) job.result.at(token, head)[row_of(r)] = answers[r] * job.scale;
    }
  }
}

// The text follows the tensor's name. Both are literals, so there are few such sentences.
FaultSink sink_about(const Step& step, const Tensor& tensor, const char* text) {
  static std::mutex mutex;
  static auto* sentences = new std::map<std::pair<const char*, const char*>, std::string>;
  const std::scoped_lock lock(mutex);
  std::string& sentence = (*sentences)[{tensor.name, text}];
  if (sentence.empty()) sentence = std::string(tensor.name) + text;
  return step.fault_sink(sentence.c_str());
}

bool has_aligned_packs(const Tensor& tensor) {
  if (!tensor) return true;
  const auto is_whole = [](int64_t elements) { return elements % kPack == 0; };
  return is_aligned(tensor.data) && is_whole(tensor.shape[-1]) &&
         std::all_of(tensor.strides.begin(), tensor.strides.end() - 1, is_whole);
}

void run(Step& step, const prim::DeltaRule& rule, Operands inputs, Operands outputs) {
  const Dims& shape = inputs[kStates].shape;
  const int64_t sequences = inputs[kLengths].shape[0], tokens = inputs[kValue].shape[0];
  const int64_t heads = shape[1], rows = shape[2], width = shape[3];
  require(sequences != 0 || tokens == 0, Status::vector_exception, "{} adds up to 0, and there are {} tokens",
          inputs[kLengths].name, tokens);
  if (sequences == 0) return;
  constexpr int kWidest = kLanePacks * kWarp * kPack;
  require(width <= kWidest, Status::op_unsupported, "a key wider than {} is not implemented on the GPU", kWidest);

  const bool is_wide = width > kWarp * kPack;
  const int row_lanes = std::min<int>(std::bit_ceil<uint32_t>(divide_up(width, kPack)), kWarp);
  const Job job = {
      .query = inputs[kQuery],
      .key = inputs[kKey],
      .value = inputs[kValue],
      .beta = inputs[kBeta],
      .states = inputs[kStates],
      .result = outputs[0],
      .new_states = outputs[1],
      .lengths = inputs[kLengths],
      .slots = inputs[kSlots],
      .accepted = inputs[kAccepted],
      .decay = inputs[kDecay],
      .key_decay = inputs[kKeyDecay],
      .sequences = sequences,
      .tokens = tokens,
      .slot_count = shape[0],
      .rows = rows,
      .heads = static_cast<uint32_t>(heads),
      .heads_per_key = static_cast<uint32_t>(heads / inputs[kKey].shape[1]),
      .row_blocks = static_cast<uint32_t>(divide_up(rows, kThreads / row_lanes * (is_wide ? 1 : kLanePacks))),
      .width = static_cast<int>(width),
      .row_lanes = row_lanes,
      .scale = rule.scale,
      .bad_slot = sink_about(step, inputs[kSlots], " holds {}, and there are {} states"),
      .bad_length = sink_about(step, inputs[kLengths], " holds {}, where {} tokens are left"),
      .bad_accepted = sink_about(step, inputs[kAccepted], " holds {} for a sequence of {} tokens"),
      .bad_total = sink_about(step, inputs[kLengths], " adds up to {}, and there are {} tokens")};
  const bool is_packed =
      std::ranges::all_of(std::array{&inputs[kQuery], &inputs[kKey], &inputs[kKeyDecay], &inputs[kStates], &outputs[1]},
                          [](const Tensor* each) { return has_aligned_packs(*each); });
  const auto kernel = is_wide ? advance<1, false> : is_packed ? advance<kLanePacks, true> : advance<kLanePacks, false>;
  step.launch(kernel, sequences * heads * job.row_blocks, kThreads, 0, job);
}

}  // namespace

UNCANNY_IMPLEMENT(DeltaRule);

}  // namespace uncanny::cuda
