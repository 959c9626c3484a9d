// Attention for training, a chunk of queries at a time. Matmul makes the chunk's scores and uses its weights, and a
// kernel goes from the one to the other. The weights are rounded to the operands' dtype, so that tensor cores take
// them.
#include "backends/cuda/portable/operands.cuh"
#include "primitives/attention.h"
#include "primitives/map.h"
#include "primitives/matmul.h"

namespace uncanny::cuda::portable::attention {
namespace {

// A chunk skips the keys that none of its queries sees, so it should be short as well as small.
constexpr int64_t kMostScores = 64 << 20, kMostPositions = 256;
constexpr int64_t kFar = int64_t{1} << 60;

struct Query {
  __device__ Query at(int64_t other) const { return {batch, head, other}; }

  int64_t batch, head, position;
};

// An operand whose first dimensions are those of a query.
template <class Numbers>
class ByQuery {
 public:
  explicit ByQuery(const Tensor& tensor) : numbers_(tensor) {
    for (int axis = 0; axis < 3; ++axis) steps_[axis] = tensor.strides[axis] * bytes_of(tensor.dtype);
  }
  __device__ Numbers operator[](const Query& query) const {
    return numbers_.after(query.batch * steps_[0] + query.head * steps_[1] + query.position * steps_[2]);
  }

 private:
  Numbers numbers_;
  int64_t steps_[3];
};

// A row is one of its queries, in row-major order. A column is one of its keys.
struct Chunk {
  Chunk(const prim::TrainingAttention& training, Operands inputs, int64_t first, int64_t count)
      : attention(training.attention),
        biases(inputs[3]),
        leanings(inputs[8]),
        masks(as_truths(inputs[4])),
        kept(data_of<uint8_t>(inputs[6])),
        first_kept(training.first_kept),
        prefix(training.prefix),
        sinks(inputs[7]),
        sink_step(inputs[7].strides[0]),
        batches(inputs[0].shape[0]),
        heads(inputs[0].shape[1]),
        key_heads(inputs[1].shape[1]),
        all_positions(inputs[0].shape[2]),
        all_keys(inputs[1].shape[2]),
        first_position(first),
        positions(count) {
    const int64_t shift = attention.aligns_ends ? all_keys - all_positions : 0;
    from = shift - std::clamp(attention.before, -kFar, kFar);
    to = shift + std::clamp(attention.after, -kFar, kFar);
    first_key = std::clamp<int64_t>(first + from, 0, all_keys);
    keys = std::clamp(std::max(first + count + to, prefix), first_key, all_keys) - first_key;
    pitch = divide_up(keys, 8) * 8;
  }

  int64_t rows() const { return batches * heads * positions; }
  Tensor own_rows(const Tensor& tensor) const { return tensor.sliced(2, first_position, positions); }
  Tensor own_keys(const Tensor& tensor) const {
    const Tensor part = tensor.sliced(2, first_key, keys);
    return part.restrided(part.shape, part.strides.with(3, 1));
  }

  // With a matrix for each key head. Rows are padded, so that they are aligned.
  Tensor matrices(Step& step, int64_t width, Dtype dtype) const {
    const Dims shape = {batches, key_heads, heads / key_heads * positions, divide_up(width, 8) * 8};
    return step.temporary(shape, dtype).sliced(3, 0, width);
  }
  Tensor by_heads(const Tensor& grouped) const {
    const int64_t row = grouped.strides[2];
    return grouped.restrided({batches, heads, positions, grouped.shape[3]},
                             {heads * positions * row, positions * row, row, 1});
  }
  Tensor gathered(Step& step, const Tensor& tensor) const {
    const Tensor room = matrices(step, tensor.shape[3], tensor.dtype);
    copy(step, own_rows(tensor), by_heads(room));
    return room;
  }

  __device__ Query query(int64_t row) const {
    return {row / positions / heads, row / positions % heads, first_position + row % positions};
  }
  __device__ float score(const Query& query, int64_t column, float product) const {
    const int64_t key = first_key + column;
    if (key < query.position + from || (key > query.position + to && key >= prefix) || masks[query].get(key) != 0)
      return -INFINITY;
    const float bias = biases[query].get(key);
    const float leaning = leanings[query.at(all_positions - 1 - query.position)].get(key);
    return bias == -INFINITY ? bias : fmaf(bias, attention.bias_scale, product * attention.scale) + leaning;
  }
  __device__ bool keeps(const Query& query, int64_t column) const {
    const int64_t bit = first_kept + ((query.batch * heads + query.head) * all_positions + query.position) * all_keys +
                        first_key + column;
    return kept == nullptr || (kept[bit >> 3] >> (bit & 7) & 1) != 0;
  }
  __device__ float sink(const Query& query) const { return sinks.get(query.head * sink_step, -INFINITY); }

  prim::Attention attention;
  ByQuery<Floats> biases, leanings;
  ByQuery<Truths> masks;
  const uint8_t* kept;
  int64_t first_kept, prefix;
  Floats sinks;
  int64_t sink_step, batches, heads, key_heads, all_positions, all_keys, first_position, positions;
  int64_t from, to;  // the band, from a query's position
  int64_t first_key, keys, pitch;
};

template <typename Visit>
void for_each_chunk(const prim::TrainingAttention& training, Operands inputs, const Visit& visit) {
  require(!inputs[5], Status::op_unsupported, "attention for training with lengths is not implemented");
  const Dims& shape = inputs[0].shape;
  if (shape.first(3).product() == 0) return;
  const int64_t each = shape[0] * shape[1] * std::max<int64_t>(inputs[1].shape[2], 1);
  const int64_t most = std::clamp<int64_t>(kMostScores / each, 1, kMostPositions);
  for (int64_t first = 0; first < shape[2]; first += most) {
    Step step;  // its scratch memory is free again for the next chunk
    visit(step, Chunk(training, inputs, first, std::min(most, shape[2] - first)));
  }
}

void multiply(Step& step, float factor, const Tensor& a, const Tensor& b, const Tensor& out) {
  if (out.is_empty() || a.is_empty()) return fill(step, out, 0);
  step.run(prim::Matmul{.alpha = factor}, {a, b, Tensor()}, {out});
}

// Of each row of a with each of the chunk's rows of b.
Tensor products(Step& step, const Chunk& chunk, const Tensor& a, const Tensor& b) {
  const Tensor out = chunk.matrices(step, chunk.keys, Dtype::f32);
  multiply(step, 1, a, chunk.own_keys(b).transposed(2, 3), out);
  return out;
}

// Gives each query a weighted sum of the chunk's rows of b.
void mix(Step& step, const Chunk& chunk, float factor, const Tensor& weights, const Tensor& b, const Tensor& out) {
  const Tensor sums = chunk.matrices(step, out.shape[3], out.dtype);
  multiply(step, factor, weights, chunk.own_keys(b), sums);
  copy(step, chunk.by_heads(sums), chunk.own_rows(out));
}

void attend(Step& step, const Chunk& chunk, float kept_scale, Operands inputs, Operands outputs) {
  float* all_scores = products(step, chunk, chunk.gathered(step, inputs[0]), inputs[1]).as<float>();
  const Tensor weight_matrices = chunk.matrices(step, chunk.keys, inputs[0].dtype);
  const Floats weights(weight_matrices);
  const ByQuery<Floats> logarithms(outputs[1]), peaks(outputs[2]), totals(outputs[3]);
  for_each_team(step, chunk.rows(), team_size(chunk.keys / 4), [=] __device__(const Team& team, int64_t row) {
    const Query query = chunk.query(row);
    float* scores = all_scores + row * chunk.pitch;
    const float peak = team.fold(
        chunk.keys, chunk.sink(query), [&](int64_t i) { return scores[i] = chunk.score(query, i, scores[i]); },
        [](float a, float b) { return fmaxf(a, b); });
    const float origin = peak == -INFINITY ? 0 : peak;
    const float total = team.sum(chunk.keys, [&](int64_t i) { return scores[i] = expf(scores[i] - origin); }) +
                        expf(chunk.sink(query) - origin);
    const float factor = total == 0 ? 0 : 1 / total;
    team.each(chunk.keys,
              [&](int64_t i) { weights.put(row * chunk.pitch + i, chunk.keeps(query, i) ? scores[i] * factor : 0); });
    if (!team.leads()) return;
    logarithms[query].put(0, peak + logf(total));
    peaks[query].put(0, peak);
    totals[query].put(0, total);
  });
  mix(step, chunk, kept_scale, weight_matrices, inputs[2], outputs[0]);
}

void run(Step& /*step*/, const prim::TrainingAttention& training, Operands inputs, Operands outputs) {
  for_each_chunk(training, inputs,
                 [&](Step& step, const Chunk& chunk) { attend(step, chunk, training.kept_scale, inputs, outputs); });
}

// Adds to each of the chunk's keys a weighted sum of the rows.
void spread(Step& step, const Chunk& chunk, float factor, const Tensor& weights, const Tensor& rows,
            const Tensor& sums) {
  const Tensor own = chunk.own_keys(sums);
  if (own.is_empty()) return;
  const Tensor part = step.temporary(own.shape, Dtype::f32);
  multiply(step, factor, weights.transposed(2, 3), rows, part);
  const prim::Map add = {.formula = prim::Formula::add, .compute = Dtype::f32, .tensor_bits = 3, .scalars = {0, 0, 1}};
  step.run(add, {own, part}, {own});
}

void differentiate(Step& step, const Chunk& chunk, float kept_scale, Operands inputs, Operands outputs,
                   const Tensor& key_sums, const Tensor& value_sums) {
  const Tensor queries = chunk.gathered(step, inputs[0]), feedback = chunk.gathered(step, inputs[10]);
  const float* all_scores = products(step, chunk, queries, inputs[1]).as<float>();
  const float* all_pulls = products(step, chunk, feedback, inputs[2]).as<float>();
  const Tensor weight_matrices = chunk.matrices(step, chunk.keys, queries.dtype);
  const Tensor slope_matrices = chunk.matrices(step, chunk.keys, queries.dtype);
  const Floats weights(weight_matrices), slopes(slope_matrices);
  const ByQuery<Floats> results(inputs[9]), gradients(inputs[10]), peaks(inputs[11]), totals(inputs[12]);
  const ByQuery<Floats> score_gradients(outputs[3]), sink_shares(outputs[4]);
  const int64_t width = inputs[9].shape[3];
  for_each_team(step, chunk.rows(), team_size(chunk.keys / 4), [=] __device__(const Team& team, int64_t row) {
    const Query query = chunk.query(row);
    const float alignment = team.sum(width, [&](int64_t i) { return results[query].get(i) * gradients[query].get(i); });
    const float peak = peaks[query].get(0), total = totals[query].get(0), factor = 1 / total;
    const auto weight_of = [&](float score) {
      return total == 0 || score == -INFINITY ? 0 : expf(score - peak) * factor;
    };
    team.each(chunk.keys, [&](int64_t i) {
      const int64_t at = row * chunk.pitch + i;
      const bool is_kept = chunk.keeps(query, i);
      const float weight = weight_of(chunk.score(query, i, all_scores[at]));
      const float slope = weight == 0 ? 0 : weight * ((is_kept ? all_pulls[at] * kept_scale : 0) - alignment);
      weights.put(at, is_kept ? weight : 0);
      slopes.put(at, slope);
      if (slope != 0) score_gradients[query].put(chunk.first_key + i, slope);
    });
    if (team.leads()) sink_shares[query].put(0, -alignment * weight_of(chunk.sink(query)));
  });
  mix(step, chunk, chunk.attention.scale, slope_matrices, inputs[1], outputs[0]);
  spread(step, chunk, chunk.attention.scale, slope_matrices, queries, key_sums);
  spread(step, chunk, kept_scale, weight_matrices, feedback, value_sums);
}

void run(Step& step, const prim::AttentionGradient& gradient, Operands inputs, Operands outputs) {
  const FloatSums key_sums(step, outputs[1]), value_sums(step, outputs[2]);
  for_each_chunk(gradient.forward, inputs, [&](Step& inner, const Chunk& chunk) {
    differentiate(inner, chunk, gradient.forward.kept_scale, inputs, outputs, key_sums.tensor(), value_sums.tensor());
  });
  key_sums.deliver();
  value_sums.deliver();
}

}  // namespace

UNCANNY_IMPLEMENT(TrainingAttention);
UNCANNY_IMPLEMENT(AttentionGradient);

}  // namespace uncanny::cuda::portable::attention
