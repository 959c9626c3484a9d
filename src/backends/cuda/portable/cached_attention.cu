// Attention over paged and quantised caches. A team takes one query, and its keys a chunk at a time.
#include "backends/cuda/portable/operands.cuh"
#include "primitives/cached_attention.h"

namespace uncanny::cuda::portable::cached_attention {
namespace {

using Cached = prim::CachedAttention;

constexpr int64_t kChunk = 128, kMostScratchFloats = 8 << 20;
constexpr int64_t kFar = int64_t{1} << 60;

// An operand's strides, or zeros.
struct Steps {
  explicit Steps(const Tensor& tensor) {
    for (int axis = 0; axis < 4; ++axis) of[axis] = tensor && axis < tensor.rank() ? tensor.strides[axis] : 0;
  }
  __device__ int64_t operator()(int64_t first, int64_t second = 0, int64_t third = 0, int64_t fourth = 0) const {
    return first * of[0] + second * of[1] + third * of[2] + fourth * of[3];
  }

  int64_t of[4];
};

struct Numbers {
  explicit Numbers(const Tensor& tensor) : values(tensor), at(tensor) {}

  Floats values;
  Steps at;
};

// Where a key lies. Its position counts from the start of the sequence's memory.
struct Slot {
  int64_t sequence, head, position, page, row;
};

// The keys, their tails or the values.
class Store {
 public:
  Store(const Tensor& tensor, const Tensor& scales, const Tensor& offsets, Cached::Scaling scaling)
      : width(tensor ? tensor.shape[2] * tensor.shape[4] : 0),
        floats_(tensor),
        integers_(tensor.as<int8_t>()),
        at_(tensor),
        strip_width_(divisor_of(tensor ? tensor.shape[4] : 0)),
        scales_(scales),
        offsets_(offsets),
        dtype_(tensor.dtype),
        scaling_(scaling) {}

  __device__ float get(const Slot& slot, int64_t column) const {
    const Split strip(column, strip_width_);
    const int64_t index = at_(slot.page, slot.head, strip.outer, slot.row) + strip.inner;
    if (dtype_ != Dtype::i8 && dtype_ != Dtype::i4) return floats_.get(index);
    const int32_t whole =
        dtype_ == Dtype::i8 ? integers_[index] : ((integers_[index / 2] >> (index % 2 * 4) & 15) ^ 8) - 8;
    return (static_cast<float>(whole) + factor(offsets_, slot, column, 0)) * factor(scales_, slot, column, 1);
  }

  int64_t width;

 private:
  __device__ float factor(const Numbers& factors, const Slot& slot, int64_t column, float otherwise) const {
    return factors.values.get(scaling_ == Cached::Scaling::by_channel ? factors.at(slot.head) + column
                              : scaling_ == Cached::Scaling::by_slot
                                  ? factors.at(slot.page, slot.head) + slot.row
                                  : factors.at(slot.sequence, slot.head) + slot.position,
                              otherwise);
  }

  Floats floats_;
  const int8_t* integers_;
  Steps at_;
  Divisor strip_width_;
  Numbers scales_, offsets_;
  Dtype dtype_;
  Cached::Scaling scaling_;
};

// Its position counts from its sequence's first query.
struct Query {
  int64_t sequence, head, position;
  Cached::Sequence own;
};

struct Problem {
  Problem(Step& step, const Cached& attention, Operands in, Operands out)
      : attention(attention),
        keys(in[Cached::key], in[Cached::key_scales], in[Cached::key_offsets], attention.key_scaling),
        tails(in[Cached::tail], Tensor(), Tensor(), Cached::Scaling::by_channel),
        values(in[Cached::value], in[Cached::value_scales], in[Cached::value_offsets], attention.value_scaling),
        queries(in[Cached::query]),
        biases(in[Cached::bias]),
        sinks(in[Cached::sinks]),
        results(out[0]),
        logarithms(out[1]),
        mask(data_of<uint8_t>(in[Cached::mask])),
        table(data_of<int32_t>(in[Cached::table])),
        mask_at(in[Cached::mask]),
        table_at(in[Cached::table]),
        sequences(in[Cached::sequences].as<Cached::Sequence>()),
        heads(in[Cached::query].shape[1]),
        group(heads / in[Cached::key].shape[1]),
        pages(in[Cached::key].shape[0]),
        page_rows(divisor_of(in[Cached::key].shape[3])),
        bad_page(
            fault_sink(step, std::string(in[Cached::table].name) + " holds {} for batch {}, but there are {} blocks")),
        bad_queries(step.fault_sink("the padding puts the queries of batch {} at {}")),
        bad_keys(step.fault_sink("the padding puts the keys of batch {} at {}")) {}

  __device__ bool is_sound(const Query& query) const {
    if (query.own.first_query < 0) return bad_queries.raise(query.sequence, query.own.first_query), false;
    if (query.own.first_key < 0 && query.own.keys > 0)
      return bad_keys.raise(query.sequence, query.own.first_key), false;
    return true;
  }

  __device__ Slot slot_of(const Query& query, int64_t key) const {
    const int64_t position = query.own.first_key + key, head = query.head / group;
    if (table == nullptr) return {query.sequence, head, position, query.sequence, position};
    const Split place(position, page_rows);
    return {query.sequence, head, position, table[table_at(query.sequence, place.outer)], place.inner};
  }

  __device__ float score(const Query& query, int64_t key) const {
    const bool follows = attention.masks_follow_sequences;
    const int64_t position = query.own.first_query + query.position;
    const int64_t row = follows ? query.position : position, column = follows ? key : query.own.first_key + key;
    const float bias = biases.values.get(biases.at(query.sequence, query.head, row) + column);
    if (bias == -INFINITY || (mask != nullptr && mask[mask_at(query.sequence, query.head, row) + column] != 0)) {
      return -INFINITY;
    }
    const Slot slot = slot_of(query, key);
    if (slot.page < 0 || slot.page >= pages) return bad_page.raise(slot.page, query.sequence, pages), -INFINITY;
    const int64_t first = queries.at(query.sequence, query.head, position);
    float dot = 0;
    for (int64_t i = 0; i < keys.width; ++i) dot = fmaf(queries.values.get(first + i), keys.get(slot, i), dot);
    for (int64_t i = 0; i < tails.width; ++i) {
      dot = fmaf(queries.values.get(first + keys.width + i), tails.get(slot, i), dot);
    }
    return fmaf(dot, attention.scale, bias);
  }

  // `memory` has room for a chunk's weights, and then for the sums.
  __device__ void attend(const Team& team, const Query& query, float* memory) const {
    float *weights = memory, *sums = memory + kChunk;
    const int64_t centre = query.position + query.own.diagonal;
    const int64_t end = std::min(centre + attention.after + 1, query.own.keys);
    float peak = sinks.values.get(sinks.at(query.head), -INFINITY), total = peak == -INFINITY ? 0 : 1;
    team.each(values.width, [&](int64_t i) { sums[i] = 0; });
    for (int64_t first = std::max(centre - attention.before, int64_t{0}); first < end; first += kChunk) {
      const int64_t count = std::min(end - first, int64_t{kChunk});
      const float highest = team.fold(
          count, peak, [&](int64_t i) { return weights[i] = score(query, first + i); },
          [](float a, float b) { return fmaxf(a, b); });
      const float origin = highest == -INFINITY ? 0 : highest, rescale = expf(peak - origin);
      total = total * rescale + team.sum(count, [&](int64_t i) { return weights[i] = expf(weights[i] - origin); });
      peak = highest;
      team.each(values.width, [&](int64_t column) {
        float sum = sums[column] * rescale;
        for (int64_t i = 0; i < count; ++i) {
          if (weights[i] > 0) sum = fmaf(weights[i], values.get(slot_of(query, first + i), column), sum);
        }
        sums[column] = sum;
      });
      team.sync();
    }
    const int64_t position = query.own.first_query + query.position;
    team.each(values.width, [&](int64_t i) {
      results.values.put(results.at(query.sequence, query.head, position) + i, total == 0 ? 0 : sums[i] / total);
    });
    if (team.leads()) logarithms.values.put(logarithms.at(query.sequence, query.head, position), peak + logf(total));
  }

  Cached attention;
  Store keys, tails, values;
  Numbers queries, biases, sinks, results, logarithms;
  const uint8_t* mask;
  const int32_t* table;
  Steps mask_at, table_at;
  const Cached::Sequence* sequences;
  int64_t heads, group, pages;
  Divisor page_rows;
  FaultSink bad_page, bad_queries, bad_keys;
};

void run(Step& step, const Cached& given, Operands inputs, Operands outputs) {
  Cached attention = given;
  attention.before = std::clamp(given.before, -kFar, kFar);
  attention.after = std::clamp(given.after, -kFar, kFar);
  const Problem p(step, attention, inputs, outputs);
  const int64_t items = inputs[Cached::sequences].shape[0] * attention.most_queries * p.heads;
  const int64_t pitch = kChunk + p.values.width, teams = std::min(items, divide_up(kMostScratchFloats, pitch));
  float* memory = scratch<float>(step, teams * pitch);
  for_each_team(step, teams, kWarp, [=] __device__(const Team& team, int64_t number) {
    for (int64_t item = number; item < items; item += teams) {
      const int64_t token = item / p.heads, sequence = token / p.attention.most_queries;
      const Query query = {sequence, item % p.heads, token % p.attention.most_queries, p.sequences[sequence]};
      if (query.position < query.own.queries && p.is_sound(query)) p.attend(team, query, memory + number * pitch);
    }
  });
}

struct Parts {
  Floats results[prim::JoinAttention::kMostParts], logarithms[prim::JoinAttention::kMostParts];
  int64_t pitches[prim::JoinAttention::kMostParts];
};

void run(Step& step, const prim::JoinAttention& /*join*/, Operands inputs, Operands outputs) {
  constexpr int kParts = prim::JoinAttention::kMostParts;
  Parts parts;
  for (size_t i = 0; i < kParts; ++i) {
    parts.results[i] = Floats(inputs[2 * i]);
    parts.logarithms[i] = Floats(inputs[2 * i + 1]);
    parts.pitches[i] = inputs[2 * i].strides[0];
  }
  const Floats result(outputs[0]), logarithm(outputs[1]);
  const int64_t width = outputs[0].shape[1], pitch = outputs[0].strides[0];
  const Divisor columns = divisor_of(width);
  for_each(step, outputs[0].shape[0] * columns.value(), [=] __device__(int64_t item) {
    const Split at(item, columns);
    float peak = -INFINITY, total = 0, sum = 0;
    for (int i = 0; i < kParts; ++i) peak = fmaxf(peak, parts.logarithms[i].get(at.outer, -INFINITY));
    for (int i = 0; i < kParts; ++i) {
      const float own = parts.logarithms[i].get(at.outer, -INFINITY);
      if (own == -INFINITY) continue;
      const float weight = expf(own - peak);
      total += weight;
      if (width != 0) sum = fmaf(weight, parts.results[i].get(at.outer * parts.pitches[i] + at.inner), sum);
    }
    if (width != 0) result.put(at.outer * pitch + at.inner, total == 0 ? 0 : sum / total);
    if (at.inner == 0) logarithm.put(at.outer, peak + logf(total));
  });
}

}  // namespace

UNCANNY_IMPLEMENT(CachedAttention);
UNCANNY_IMPLEMENT(JoinAttention);

}  // namespace uncanny::cuda::portable::cached_attention
