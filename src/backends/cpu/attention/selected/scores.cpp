// Scores a task's keys, and ranks them while they are in the cache.
#include <cmath>

#include "backends/cpu/attention/selected/choice.h"
#include "backends/cpu/attention/selected/scoring.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"
#include "primitives/sort.h"

namespace uncanny::cpu::selected {
namespace {

using attention::kTileKeys;

constexpr int64_t kGatheredKeys = 8 * Run::kMostKeys;

// Turning the keys costs about as much as a few dozen queries do.
int64_t positions_for(Operands inputs) {
  const int64_t group = inputs[prim::query_input].shape[1] / inputs[prim::key_input].shape[1];
  return inputs[prim::lists_input] ? 1 : std::clamp<int64_t>(512 / group, 1, 64);
}

// Of a task's queries, position by position.
std::vector<uint8_t*> addresses_in(const Task& task, const Tensor& tensor) {
  std::vector<uint8_t*> addresses;
  const ByPlace all(task.part_of(tensor));
  addresses.reserve(task.positions * task.heads);
  for (int64_t position = 0; tensor && position < task.positions; ++position) {
    for (int64_t head = 0; head < task.heads; ++head) addresses.push_back(all.at({0, head, position}));
  }
  return addresses;
}

std::vector<float> numbers_in(const Task& task, const Tensor& tensor) {
  std::vector<float> numbers;
  numbers.reserve(task.positions * task.heads);
  for (uint8_t* address : addresses_in(task, tensor)) numbers.push_back(*reinterpret_cast<float*>(address));
  return numbers;
}

class Queries {
 public:
  Queries(const Task& task, const Tensor& query, const Tensor& weights, const Tensor& shifts, float scale)
      : query_(query),
        heads_(task.heads),
        scale_(scale),
        rows_(addresses_in(task, query)),
        weights_(numbers_in(task, weights)),
        shifts_(numbers_in(task, shifts)) {}

  // Calls `visit(scoring)` while the keys are gathered.
  void against(Runs runs, const Tensor& key, const auto& visit) const {
    const int64_t count = runs.empty() ? 0 : end_row(runs) - runs[0].row, width = query_.shape[3];
    const int64_t pitch = width * bytes_of(query_.dtype);
    const Scratch keys(count * pitch);
    gather(runs, key, matrix_at(keys.as<void>(), query_.dtype, count, width, width));
    visit(attention::Scoring{query_.dtype,
                             width,
                             heads_,
                             scale_,
                             rows_,
                             weights_.data(),
                             shifts_.empty() ? nullptr : shifts_.data(),
                             {keys.as<uint8_t>(), pitch},
                             count});
  }

 private:
  const Tensor& query_;
  int64_t heads_;
  float scale_;
  std::vector<uint8_t*> rows_;
  std::vector<float> weights_, shifts_;
};

uint8_t* row_of(const Tensor& matrix, int64_t row) { return matrix ? matrix.data + row * matrix.strides[0] : nullptr; }

// Calls `visit(seeker, runs, scores, count)` for each position, with the scores of the gathered rows that it sees.
void for_each_position(const prim::KeyScores& scores, Operands inputs,
                       const std::function<void(const prim::Seeker&, Runs, float*, int64_t)>& visit) {
  const Tensor &query = inputs[4], &key_scales = inputs[8], &mask = inputs[9];
  const Choice choice({.is_causal = scores.is_causal}, inputs, positions_for(inputs));
  choice.for_each_task([&](const Task& task, Runs runs) {
    const Queries queries(task, query, inputs[6], inputs[7], scores.scale);
    const int64_t rows = end_row(runs), pitch = divided_up(rows, kTileKeys) * kTileKeys;
    const Scratch memory((task.positions + 1) * pitch * sizeof(float));
    float *all = memory.as<float>(), *factors = all + task.positions * pitch;
    const auto run_at = [&](int64_t row) { return std::ranges::lower_bound(runs, row, {}, &Run::row); };
    const int64_t cost = kGatheredKeys * query.shape[3] * (task.positions * task.heads + 32) / 2;
    parallel_for(divided_up(rows, kGatheredKeys), cost, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * kGatheredKeys; first < end * kGatheredKeys; first += kGatheredKeys) {
        queries.against({run_at(first), run_at(first + kGatheredKeys)}, inputs[5],
                        [&](const attention::Scoring& scoring) { score_keys(scoring, all + first, pitch); });
      }
    });
    const ByPlace scales(key_scales);
    for (const Run& run : key_scales ? runs : Runs()) {
      load_run(factors + run.row, scales.at(run.place), key_scales.dtype, scales.pitch(), run.count);
    }
    parallel_for(task.positions, 64 * rows, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        prim::Seeker seeker = task.seeker;
        seeker.position += i;
        float* own = all + i * pitch;
        const int64_t count = choice.lists ? rows : choice.end_key(seeker);
        if (key_scales) std::transform(own, own + count, factors, own, std::multiplies());
        if (mask) {
          std::transform(own, own + count, row_of(mask, seeker.position), own,
                         [](float score, uint8_t mark) { return mark != 0 ? 0 : score; });
        }
        seeker.head = choice.key_head(seeker);
        visit(seeker, runs, own, count);
      }
    });
  });
}

void run(const prim::KeyScores& scores, Operands inputs, Operands outputs) {
  const ByPlace rows(outputs[0]);
  for_each_position(scores, inputs, [&](const prim::Seeker& seeker, Runs runs, const float* own, int64_t count) {
    auto* out = rows.at<float>(seeker.place());
    std::fill_n(out, outputs[0].shape[3], -INFINITY);
    for (const Run& run : runs) std::copy_n(own + run.row, std::min(run.count, count - run.row), out + run.slot);
  });
}

void run(const prim::BestKeys& best, Operands inputs, Operands outputs) {
  const Tensor &blocks = inputs[10], &favoured = inputs[11], &values = outputs[1];
  const ByPlace index_rows(outputs[0]), value_rows(values);
  const int64_t wanted = outputs[0].shape[3];
  for_each_position(best.scores, inputs, [&](const prim::Seeker& seeker, Runs /*runs*/, float* own, int64_t keys) {
    const int64_t count = blocks ? blocks.as<int64_t>()[seeker.sequence] : keys, found = std::min(count, wanted);
    const Scratch pooled(blocks ? count * sizeof(float) : 0), order(found * sizeof(int64_t)),
        top(wanted * sizeof(float));
    for (int64_t i = 0; blocks && i < count; ++i) {
      pooled.as<float>()[i] = block_score(best, own, keys, i, count, row_of(favoured, seeker.position));
    }
    const auto line = [](void* data, Dtype dtype, int64_t length) { return matrix_at(data, dtype, 1, length, length); };
    if (found != 0) {
      run_within(
          prim::Sort{true}, {line(blocks ? pooled.as<float>() : own, Dtype::f32, count)},
          {values ? line(top.as<void>(), Dtype::f32, found) : Tensor{}, line(order.as<void>(), Dtype::i64, found)});
    }
    auto* indices = index_rows.at<int32_t>(seeker.place());
    store_run(indices, Dtype::i32, sizeof(int32_t), order.as<int64_t>(), found);
    std::fill(indices + found, indices + wanted, -1);
    if (!values) return;
    std::fill(top.as<float>() + found, top.as<float>() + wanted, -INFINITY);
    store_run(value_rows.at(seeker.place()), values.dtype, bytes_of(values.dtype), top.as<float>(), wanted);
  });
}

void run(const prim::KeyScoreGradient& gradient, Operands inputs, Operands outputs) {
  const Choice choice({.is_causal = gradient.is_causal}, inputs, 1);
  choice.sum_over_tasks(outputs.subspan(1, 1), [&](const Task& task, Runs runs, Operands matrices) {
    const attention::KeySums sums = {matrices[0].as<float>(), matrices[0].strides[2]};
    const int64_t padded = divided_up(end_row(runs), kTileKeys) * kTileKeys;
    std::fill_n(sums.first, padded * sums.pitch, 0.0F);
    std::vector<float> slopes(padded), weight_gradients(task.heads);
    prim::Place place = task.seeker.place();
    place.head = choice.key_head(task.seeker);
    const auto* given = ByPlace(inputs[7]).at<float>(place);
    for (const Run& run : runs) std::copy_n(given + run.slot, run.count, slopes.data() + run.row);
    Queries(task, inputs[4], inputs[6], {}, 1).against(runs, inputs[5], [&](const attention::Scoring& scoring) {
      differentiate_scores(scoring, slopes.data(), addresses_in(task, outputs[0]), weight_gradients.data(), sums);
    });
    const float* found = weight_gradients.data();
    for (uint8_t* address : addresses_in(task, outputs[2])) *reinterpret_cast<float*>(address) = *found++;
  });
}

}  // namespace

UNCANNY_IMPLEMENT(KeyScores);
UNCANNY_IMPLEMENT(BestKeys);
UNCANNY_IMPLEMENT(KeyScoreGradient);

}  // namespace uncanny::cpu::selected
