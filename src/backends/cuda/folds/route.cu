// Routing among experts. A warp takes a token in one launch, unless there are more experts than any model has.
#include "backends/cuda/folds/exponentials.cuh"
#include "backends/cuda/folds/order.cuh"
#include "backends/cuda/folds/teams.cuh"
#include "primitives/copy.h"
#include "primitives/route.h"
#include "primitives/softmax.h"
#include "primitives/sort.h"

namespace uncanny::cuda::folds {
namespace {

struct Choices {
  __device__ void put(int64_t token, int64_t rank, int expert, float weight) const {
    const int64_t at = token * k + rank;
    weights.put(at, weight);
    experts[at] = finished != nullptr && finished[token] != 0 ? expert_count : expert;
    if (places != nullptr) places[at] = static_cast<int32_t>(rank * tokens + token);
  }

  int64_t tokens;
  int expert_count, k;
  const uint8_t* finished;
  Results weights;
  int32_t *experts, *places;
};

struct Job {
  Order order;
  Stack scores;
  Choices choices;
  float* probabilities;
  bool normalizes_chosen;
};

constexpr int kTokensInBlock = 4;

template <typename T, int slots>
__global__ void __launch_bounds__(kWarp* kTokensInBlock) route_tokens(const __grid_constant__ Job job) {
  using Bits = BitsOf<T>;
  const int64_t token = int64_t{blockIdx.x} * kTokensInBlock + threadIdx.y;
  if (token >= job.choices.tokens) return;
  const int count = job.choices.expert_count, k = job.choices.k, lane = threadIdx.x;
  const T* scores = job.scores.at<T>(token);
  const auto each_slot = [&](const auto& visit) {
    unrolled<slots>([&](int slot) {
      if (slot * kWarp + lane < count) visit(slot, slot * kWarp + lane);
    });
  };
  Bits held[slots] = {};
  each_slot([&](int slot, int expert) { held[slot] = reinterpret_cast<const Bits*>(scores)[expert]; });

  const int chosen = position_of_rank(job.order, held, count, k);
  const float score = scores[chosen], max = __shfl_sync(kAllLanes, score, 0), weight = exponential(score - max);
  const auto weight_in = [&](int slot) {
    return exponential(static_cast<float>(reinterpret_cast<const T&>(held[slot])) - max);
  };
  float sum = job.normalizes_chosen && lane < k ? weight : 0;
  if (!job.normalizes_chosen) each_slot([&](int slot, int) { sum += weight_in(slot); });
  const float factor = 1 / join_lanes(sum, [](float a, float b) { return a + b; });
  if (lane < k) job.choices.put(token, lane, chosen, weight * factor);
  if (job.probabilities == nullptr) return;
  each_slot([&](int slot, int expert) { job.probabilities[token * count + expert] = weight_in(slot) * factor; });
}

// The weights are those of all the experts, or of the chosen alone.
__global__ void put_choices(Choices choices, const int64_t* chosen, const float* weights, bool are_of_chosen) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x, token = index / choices.k;
  if (token >= choices.tokens) return;
  const int expert = static_cast<int>(chosen[index]);
  choices.put(token, index % choices.k, expert, weights[are_of_chosen ? index : token * choices.expert_count + expert]);
}

void route_in_steps(Step& step, const Job& job, const Tensor& scores, const Tensor& probabilities) {
  constexpr int kThreads = 256;
  const Dims shape = scores.shape.with(-1, job.choices.k);
  const Tensor chosen = step.temporary(shape, Dtype::i64), best = step.temporary(shape, scores.dtype);
  step.run(prim::Sort{.descending = true}, {scores}, {best, chosen});
  const Tensor& counted = job.normalizes_chosen ? best : scores;
  const Tensor weights = probabilities ? probabilities : step.temporary(counted.shape, Dtype::f32);
  step.run(prim::Copy{}, {counted}, {weights});
  step.run(prim::Softmax{scores.rank() - 1}, {weights, Tensor{}}, {weights, Tensor{}});
  step.launch(put_choices, grid_of(divide_up(chosen.count(), kThreads)), kThreads, 0, job.choices, chosen.as<int64_t>(),
              weights.as<float>(), job.normalizes_chosen);
}

void run(Step& step, const prim::Route& route, Operands inputs, Operands outputs) {
  const Tensor &scores = inputs[0], &weights = outputs[0], &probabilities = outputs[3];
  const Lines lines(scores, scores.rank() - 1, scores.rank());
  const Choices choices{.tokens = lines.count,
                        .expert_count = static_cast<int>(lines.length),
                        .k = static_cast<int>(weights.shape[-1]),
                        .finished = inputs[1].data,
                        .weights = weights,
                        .experts = outputs[1].as<int32_t>(),
                        .places = outputs[2].as<int32_t>()};
  const Job job{Order(scores.dtype, true), Stack(scores, scores.rank() - 1), choices, probabilities.as<float>(),
                route.normalizes_chosen};
  if (!suits_a_warp(lines.length, choices.k)) return route_in_steps(step, job, scores, probabilities);
  with_float_type(scores.dtype, [&]<typename T>(T) {
    with_lane_slots(lines.length, [&](auto slots) {
      step.launch(route_tokens<T, slots()>, grid_of(divide_up(lines.count, kTokensInBlock)),
                  dim3(kWarp, kTokensInBlock), 0, job);
    });
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Route);

}  // namespace uncanny::cuda::folds
