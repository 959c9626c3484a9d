// Attention and scores over the keys that each query has chosen. A team takes a query: its threads share the slots for
// the dot products, and then the columns for the weighted sums.
#include "backends/chosen_keys.h"
#include "backends/cuda/portable/operands.cuh"
#include "primitives/sort.h"

namespace uncanny::cuda::portable::selected_keys {
namespace {

using prim::ByPlace;
using prim::Place;
using prim::Seeker;

constexpr int64_t kMostScratchBytes = 48 << 20;

template <class Numbers>
class Rows {
 public:
  explicit Rows(const Tensor& tensor) : numbers_(tensor), places_(tensor) {}

  __device__ explicit operator bool() const { return static_cast<bool>(numbers_); }
  __device__ Numbers operator[](const Place& place) const { return numbers_.after(places_.offset(place)); }

 private:
  Numbers numbers_;
  ByPlace places_;
};

using FloatRows = Rows<Floats>;
using KeyRows = Rows<Elements<float, TypeList<float, BF16, F16, int8_t>>>;

template <class A, class B>
__device__ float dot(const A& a, const B& b, int64_t width) {
  float sum = 0;
  for (int64_t i = 0; i < width; ++i) sum = fmaf(a.get(i), b.get(i), sum);
  return sum;
}

// Numbers the rows of the query operand: every head's, or those of the first of each group.
class Choice : public prim::ChosenKeys<FaultSink> {
 public:
  Choice(const Step& step, const prim::KeyChoice& choice, Operands inputs, bool by_groups)
      : ChosenKeys(choice, inputs, [&](const char* text) { return step.fault_sink(text); }),
        batches_(inputs[prim::query_input].shape[0]),
        head_step_(by_groups ? group : 1),
        heads_(inputs[prim::query_input].shape[1] / head_step_),
        positions_(inputs[prim::query_input].shape[2]) {}

  int64_t rows() const { return batches_ * positions_ * heads_; }

  // Calls `visit(step, first, count)` on as many rows as there is scratch memory for.
  template <typename Visit>
  void for_each_chunk(int64_t row_bytes, const Visit& visit) const {
    const int64_t most = std::max<int64_t>(kMostScratchBytes / std::max<int64_t>(row_bytes, 1), 1);
    for (int64_t first = 0; first < rows(); first += most) {
      Step step;
      visit(step, first, std::min(most, rows() - first));
    }
  }

  // False if the row belongs to no sequence.
  __device__ bool find(int64_t row, Seeker& seeker) const {
    const int64_t position = row / heads_ % positions_;
    const auto is_before = [&](int64_t i) { return spans[i].first_query + spans[i].queries <= position; };
    const int64_t sequence = batches_ == 1 ? count_leading(sequences, is_before) : row / heads_ / positions_;
    if (sequence == sequences) return false;
    seeker = {sequence, spans[sequence], row % heads_ * head_step_, position - spans[sequence].first_query};
    return seeker.position >= 0 && seeker.position < seeker.span.queries;
  }

  // The key in a slot. Its position is -1 if it is hidden.
  __device__ Place key_at(const Seeker& seeker, int64_t slot) const {
    const int64_t block = slot < slots(seeker) ? block_at(seeker, slot / key_block) : -1;
    const int64_t key = block * key_block + slot % key_block;
    return block < 0 || key >= end_key(seeker) ? Place{0, 0, -1} : place_of(seeker, key);
  }

  __device__ Place group_of(const Seeker& seeker) const {
    return {seeker.sequence, key_head(seeker), seeker.place().position};
  }

 private:
  int64_t batches_, head_step_, heads_, positions_;
};

// A key, and the factors of its row in the sums.
struct Slot {
  Place key;
  float weight, slope;
};

template <typename Visit>
void launch_seekers(Step& step, const Choice& choice, int64_t first, int64_t count, int size, const Visit& visit) {
  Slot* slots = scratch<Slot>(step, count * choice.most_slots());
  for_each_team(step, count, size, [=] __device__(const Team& team, int64_t row) {
    Seeker seeker;
    if (choice.find(first + row, seeker)) visit(team, seeker, slots + row * choice.most_slots());
  });
}

// Calls `visit(team, seeker, slots)` for each row, with room for its slots.
template <typename Visit>
void for_each_seeker(const Choice& choice, int64_t width, const Visit& visit) {
  const int64_t most = choice.most_slots();
  choice.for_each_chunk(most * static_cast<int64_t>(sizeof(Slot)), [&](Step& step, int64_t first, int64_t count) {
    launch_seekers(step, choice, first, count, team_size(std::max<int64_t>(std::min(most, 2 * width), 1)), visit);
  });
}

void run(Step& step, const prim::LocateSequences& locate, Operands inputs, Operands outputs) {
  const int64_t sequences = outputs[0].shape[0];
  for (const int side : {0, 1}) {
    const prim::LocateSequences::Side limits = side == 0 ? locate.queries : locate.keys;
    const Wholes lengths(inputs[side]);
    const int64_t stride = inputs[side].strides[0];
    const FaultSink sink = step.fault_sink(prim::kBadLengthTexts[side]);
    int64_t* words = outputs[0].as<int64_t>() + 2 * side;
    for_each(step, 1, [=] __device__(int64_t /*item*/) {
      prim::locate_side(
          limits, sequences, sink, [&](int64_t i) { return lengths.get(i * stride, limits.room); },
          [&](int64_t i, int64_t first, int64_t length) {
            words[i * prim::Span::kWords] = first;
            words[i * prim::Span::kWords + 1] = length;
          });
    });
  }
}

void run(Step& step, const prim::SelectedAttention& attention, Operands inputs, Operands outputs) {
  const Choice choice(step, attention.choice, inputs, false);
  const FloatRows queries(inputs[4]), ropes(inputs[7]), scales(inputs[8]), results(outputs[0]);
  const FloatRows logarithms(outputs[1]), peaks(outputs[2]), totals(outputs[3]);
  const KeyRows keys(inputs[5]), values(inputs[6]);
  const Floats sinks(inputs[9]);
  const int64_t width = inputs[5].shape[3], value_width = inputs[6].shape[3], sink_step = inputs[9].strides[0];
  const int64_t rope_width = inputs[7] ? inputs[7].shape[3] : 0, size = bytes_of(inputs[4].dtype);
  const int64_t scaled = std::max<int64_t>(inputs[8] ? width / inputs[8].shape[3] : std::max(width, value_width), 1);
  const float scale = attention.scale;
  for_each_seeker(choice, value_width, [=] __device__(const Team& team, const Seeker& seeker, Slot* slots) {
    const Place place = seeker.place();
    const int64_t count = choice.slots(seeker);
    const float sink = sinks.get(seeker.head * sink_step, -INFINITY);
    const auto score = [&](int64_t i) {
      const Place key = slots[i].key = choice.key_at(seeker, i);
      if (key.position < 0) return slots[i].weight = -INFINITY;
      float sum = dot(queries[place].after(width * size), ropes[key], rope_width);
      for (int64_t at = 0; at < width; ++at) {
        sum = fmaf(queries[place].get(at), keys[key].get(at) * scales[key].get(scales ? at / scaled : 0, 1), sum);
      }
      return slots[i].weight = sum * scale;
    };
    const float peak = team.fold(count, sink, score, [](float a, float b) { return fmaxf(a, b); });
    const float origin = peak == -INFINITY ? 0 : peak;
    const float total = team.sum(count, [&](int64_t i) { return slots[i].weight = expf(slots[i].weight - origin); }) +
                        expf(sink - origin);
    team.each(value_width, [&](int64_t at) {
      float sum = 0;
      for (const Slot* slot = slots; slot != slots + count; ++slot) {
        if (slot->key.position < 0) continue;
        sum = fmaf(slot->weight, values[slot->key].get(at) * scales[slot->key].get(at / scaled, 1), sum);
      }
      results[place].put(at, total == 0 ? 0 : sum / total);
    });
    if (!team.leads()) return;
    logarithms[place].put(0, peak + logf(total));
    peaks[place].put(0, peak);
    totals[place].put(0, total);
  });
}

// Gives a query's gradient the slots' keys, and the keys' sums the query, each times its slope.
__device__ void exchange(const Team& team, const Slot* slots, int64_t count, int64_t width, const Floats& query,
                         const FloatRows& keys, const Floats& query_gradient, const ByPlace& key_sums) {
  team.each(width, [&](int64_t at) {
    float sum = 0;
    for (const Slot* slot = slots; slot != slots + count; ++slot) {
      if (slot->slope == 0) continue;
      sum = fmaf(slot->slope, keys[slot->key].get(at), sum);
      atomicAdd(key_sums.at<float>(slot->key) + at, slot->slope * query.get(at));
    }
    query_gradient.put(at, sum);
  });
}

void run(Step& step, const prim::SelectedAttentionGradient& gradient, Operands inputs, Operands outputs) {
  const Choice choice(step, gradient.forward.choice, inputs, false);
  const FloatRows queries(inputs[4]), keys(inputs[5]), values(inputs[6]), results(inputs[7]), feedback(inputs[8]);
  const FloatRows peaks(inputs[9]), totals(inputs[10]), query_gradients(outputs[0]);
  const FloatSums key_room(step, outputs[1]), value_room(step, outputs[2]);
  const ByPlace key_sums(key_room.tensor()), value_sums(value_room.tensor());
  const int64_t width = inputs[5].shape[3], value_width = inputs[6].shape[3];
  const float scale = gradient.forward.scale;
  for_each_seeker(choice, width, [=] __device__(const Team& team, const Seeker& seeker, Slot* slots) {
    const Place place = seeker.place();
    const int64_t count = choice.slots(seeker);
    const Floats dy = feedback[place];
    const float alignment = team.sum(value_width, [&](int64_t at) { return results[place].get(at) * dy.get(at); });
    const float peak = peaks[place].get(0), total = totals[place].get(0, 1);
    team.each(count, [&](int64_t i) {
      const Place key = choice.key_at(seeker, i);
      slots[i] = {key, 0, 0};
      if (key.position < 0) return;
      slots[i].weight = expf(fminf(dot(queries[place], keys[key], width) * scale - peak, 0)) / total;
      slots[i].slope = slots[i].weight * (dot(dy, values[key], value_width) - alignment) * scale;
    });
    team.sync();
    exchange(team, slots, count, width, queries[place], keys, query_gradients[place], key_sums);
    team.each(value_width, [&](int64_t at) {
      for (const Slot* slot = slots; slot != slots + count; ++slot) {
        if (slot->weight != 0) atomicAdd(value_sums.at<float>(slot->key) + at, slot->weight * dy.get(at));
      }
    });
  });
  key_room.deliver();
  value_room.deliver();
}

struct Scorer {
  Scorer(const Step& step, const prim::KeyScores& scores, Operands inputs)
      : choice(step, {.is_causal = scores.is_causal}, inputs, true),
        queries(inputs[4]),
        weights(inputs[6]),
        shifts(inputs[7]),
        key_scales(inputs[8]),
        keys(inputs[5]),
        mask(data_of<uint8_t>(inputs[9])),
        mask_pitch(inputs[9].strides[0]),
        width(inputs[4].shape[3]),
        scale(scores.scale) {}

  __device__ float operator()(const Seeker& seeker, int64_t slot) const {
    const Place key = choice.key_at(seeker, slot);
    if (key.position < 0) return -INFINITY;
    if (mask != nullptr && mask[seeker.position * mask_pitch + slot] != 0) return 0;
    float sum = 0;
    for (Place place = seeker.place(); place.head < seeker.head + choice.group; ++place.head) {
      const float product = dot(queries[place], keys[key], width) * scale;
      sum = fmaf(weights[place].get(0), shifts ? expf(product - shifts[place].get(0)) : product < 0 ? 0 : product, sum);
    }
    return sum * key_scales[key].get(0, 1);
  }

  Choice choice;
  FloatRows queries, weights, shifts, key_scales;
  KeyRows keys;
  const uint8_t* mask;
  int64_t mask_pitch, width;
  float scale;
};

// Scores so many slots of some rows, into the output or else into a matrix.
void score_rows(Step& step, const Scorer& scorer, int64_t first, int64_t count, int64_t slots, const ByPlace& out,
                float* matrix) {
  for_each(step, count * slots, [=] __device__(int64_t item) {
    Seeker seeker;
    const bool exists = scorer.choice.find(first + item / slots, seeker);
    const float score = exists ? scorer(seeker, item % slots) : -INFINITY;
    if (!out) matrix[item] = score;
    if (out && exists) out.at<float>(scorer.choice.group_of(seeker))[item % slots] = score;
  });
}

void run(Step& step, const prim::KeyScores& scores, Operands inputs, Operands outputs) {
  const Scorer scorer(step, scores, inputs);
  score_rows(step, scorer, 0, scorer.choice.rows(), outputs[0].shape[3], ByPlace(outputs[0]), nullptr);
}

void rank_rows(Step& step, const prim::BestKeys& best, const Scorer& scorer, int64_t first, int64_t count,
               Operands inputs, Operands outputs) {
  const Choice choice = scorer.choice;
  const int64_t* blocks = data_of<int64_t>(inputs[10]);
  const uint8_t* favoured = data_of<uint8_t>(inputs[11]);
  const int64_t favoured_pitch = inputs[11].strides[0], wanted = outputs[0].shape[3];
  const int64_t length = blocks != nullptr ? best.most_blocks : choice.room, found = std::min(length, wanted);
  Tensor ranked = step.temporary({count, choice.room}, Dtype::f32);
  float* scores = ranked.as<float>();
  score_rows(step, scorer, first, count, choice.room, ByPlace(Tensor{}), scores);
  if (blocks != nullptr) {
    ranked = step.temporary({count, length}, Dtype::f32);
    float* pooled = ranked.as<float>();
    for_each(step, count * length, [=] __device__(int64_t item) {
      const int64_t row = item / length, block = item % length;
      Seeker seeker;
      pooled[item] =
          !choice.find(first + row, seeker) || block >= blocks[seeker.sequence]
              ? -INFINITY
              : block_score(best, scores + row * choice.room, choice.end_key(seeker), block, blocks[seeker.sequence],
                            favoured != nullptr ? favoured + seeker.position * favoured_pitch : nullptr);
    });
  }
  const Tensor top_room = step.temporary({count, found}, Dtype::f32),
               order_room = step.temporary({count, found}, Dtype::i64);
  if (found != 0) step.run(prim::Sort{true}, {ranked}, {top_room, order_room});
  const float* top = top_room.as<float>();
  const int64_t* order = order_room.as<int64_t>();
  const ByPlace indices(outputs[0]);
  const FloatRows values(outputs[1]);
  for_each(step, count * wanted, [=] __device__(int64_t item) {
    const int64_t row = item / wanted, rank = item % wanted;
    Seeker seeker;
    if (!choice.find(first + row, seeker)) return;
    const bool exists = rank < (blocks != nullptr ? blocks[seeker.sequence] : choice.end_key(seeker));
    indices.at<int32_t>(choice.group_of(seeker))[rank] = exists ? static_cast<int32_t>(order[row * found + rank]) : -1;
    values[choice.group_of(seeker)].put(rank, exists ? top[row * found + rank] : -INFINITY);
  });
}

void run(Step& step, const prim::BestKeys& best, Operands inputs, Operands outputs) {
  const Scorer scorer(step, best.scores, inputs);
  scorer.choice.for_each_chunk(16 * (scorer.choice.room + best.most_blocks),
                               [&](Step& inner, int64_t first, int64_t count) {
                                 rank_rows(inner, best, scorer, first, count, inputs, outputs);
                               });
}

void run(Step& step, const prim::KeyScoreGradient& gradient, Operands inputs, Operands outputs) {
  const Choice choice(step, {.is_causal = gradient.is_causal}, inputs, false);
  const FloatRows queries(inputs[4]), keys(inputs[5]), weights(inputs[6]), pulls(inputs[7]);
  const FloatRows query_gradients(outputs[0]), weight_gradients(outputs[2]);
  const FloatSums key_room(step, outputs[1]);
  const ByPlace key_sums(key_room.tensor());
  const int64_t width = inputs[4].shape[3];
  for_each_seeker(choice, width, [=] __device__(const Team& team, const Seeker& seeker, Slot* slots) {
    const Place place = seeker.place();
    const int64_t count = choice.slots(seeker);
    const float weight_gradient = team.sum(count, [&](int64_t i) {
      const Place key = choice.key_at(seeker, i);
      const float product = key.position < 0 ? 0 : dot(queries[place], keys[key], width);
      const float pull = product > 0 ? pulls[choice.group_of(seeker)].get(i) : 0;
      slots[i] = {key, 0, product > 0 ? pull * weights[place].get(0) : 0};
      return pull * product;
    });
    exchange(team, slots, count, width, queries[place], keys, query_gradients[place], key_sums);
    if (team.leads()) weight_gradients[place].put(0, weight_gradient);
  });
  key_room.deliver();
}

}  // namespace

UNCANNY_IMPLEMENT(LocateSequences);
UNCANNY_IMPLEMENT(SelectedAttention);
UNCANNY_IMPLEMENT(SelectedAttentionGradient);
UNCANNY_IMPLEMENT(KeyScores);
UNCANNY_IMPLEMENT(BestKeys);
UNCANNY_IMPLEMENT(KeyScoreGradient);

}  // namespace uncanny::cuda::portable::selected_keys
