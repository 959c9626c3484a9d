// Top k and top p. Once a row is sorted, each rule keeps its first so many.
#include "backends/cuda/portable/operands.cuh"
#include "primitives/shortlist.h"
#include "primitives/sort.h"

namespace uncanny::cuda::portable::shortlists {
namespace {

struct Rules {
  __device__ bool has_k(int64_t row) const { return k.get(row) >= 1 && k.get(row) <= options.most_k; }
  __device__ bool has_p(int64_t row) const { return p.get(row, 1) < 1; }

  __device__ float weight(float value, float max) const {
    return !options.takes_logits ? value : value == max ? 1 : expf(value - max);
  }

  // How many of a sorted row are kept. `total` turns their weights into probabilities.
  __device__ int64_t apply(const Team& team, int64_t row, const float* sorted, int64_t count, double& total) const {
    const float max = sorted[0], share = p.get(row, 1), least = min_p.get(row);
    const auto not_below = [&](float bar) { return count_leading(count, [&](int64_t i) { return sorted[i] >= bar; }); };
    const auto weight_before = [&](int64_t end) {
      return team.sum(end, [&](int64_t i) { return double{weight(sorted[i], max)}; });
    };
    if (has_k(row)) count = options.follows_ascending_sort ? not_below(sorted[k.get(row) - 1]) : k.get(row);
    total = options.takes_logits && !(share <= 0) ? weight_before(count) : 1;
    if (has_p(row)) count = count_leading(count, [&](int64_t i) { return i == 0 || weight_before(i) < share * total; });
    if (least >= 1) return 1;
    return least > 0 ? not_below(fminf(options.takes_logits ? max + logf(least) : max * least, max)) : count;
  }

  prim::Shortlist options;
  Wholes k;
  Floats p, min_p;
};

struct Candidate {
  float score;
  int64_t rank;
};

void run(Step& step, const prim::Shortlist& options, Operands inputs, Operands outputs) {
  const Dims& shape = inputs[0].shape;
  const int64_t length = shape[1], pitch = inputs[0].strides[0];
  const Tensor unsorted = step.temporary(shape, Dtype::f32), sorted = step.temporary(shape, Dtype::f32),
               order = step.temporary(shape, Dtype::i64);
  const Floats x(inputs[0]), noise(inputs[4]), filtered(outputs[0]), probabilities(outputs[2]);
  const Wholes choices(outputs[1]), indices(outputs[3]);
  float *all_values = unsorted.as<float>(), *all_sorted = sorted.as<float>();
  int64_t* all_listed = order.as<int64_t>();
  // A row that is sorted from its end has the last of equals first.
  const int64_t origin = options.follows_ascending_sort ? length - 1 : 0, way = origin != 0 ? -1 : 1;
  for_each(step, unsorted.count(), [=] __device__(int64_t i) {
    all_values[i] = fminf(x.get(i / length * pitch + origin + way * (i % length)), INFINITY);
  });
  step.run(prim::Sort{true}, {unsorted}, {sorted, order});
  fill(step, outputs[0], options.takes_logits ? -INFINITY : 0);
  fill(step, outputs[2], 0);
  fill(step, outputs[3], 0);

  const Rules rules = {options, Wholes(inputs[1]), Floats(inputs[2]), Floats(inputs[3])};
  for_each_team(step, shape[0], team_size(length), [=] __device__(const Team& team, int64_t row) {
    const int64_t start = row * length;
    const float *values = all_values + start, *ranked = all_sorted + start;
    int64_t* listed = all_listed + start;
    double total = 1;
    const int64_t kept = rules.apply(team, row, ranked, length, total);
    if (team.leads() && !rules.has_k(row) && !rules.has_p(row)) {
      for (int64_t i = 0, count = 0; count < kept; ++i) {
        if (values[i] >= ranked[kept - 1]) listed[count++] = i;
      }
    }
    team.sync();
    const auto report = [&](int64_t rank) {
      const int64_t index = origin + way * listed[rank];
      const float probability = rules.weight(values[listed[rank]], ranked[0]) / static_cast<float>(total);
      filtered.put(start + index, x.get(row * pitch + index));
      probabilities.put(start + rank, probability);
      indices.put(start + rank, index);
      const float score = noise ? probability / (fabsf(noise.get(start + rank)) + options.epsilon) : probability;
      return Candidate{fminf(score, INFINITY), rank};
    };
    const Candidate best = team.fold(kept, Candidate{-INFINITY, kept}, report, [](Candidate a, Candidate b) {
      return a.score > b.score || (a.score == b.score && a.rank < b.rank) ? a : b;
    });
    if (team.leads()) choices.put(row, listed[best.rank]);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Shortlist);

}  // namespace uncanny::cuda::portable::shortlists
