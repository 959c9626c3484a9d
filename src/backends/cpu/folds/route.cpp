// Routing among experts. A batch of tokens shares its reductions and its division.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/route.cpp"
#include "primitives/route.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/folds/ranks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

struct Job {
  size_t tokens, expert_count, k;
  bool normalizes_chosen;
  const uint8_t* finished;
  Matrix weights, probabilities;
  int32_t *experts, *places;
};

// Writes the token's experts and places, and gives their scores.
template <typename T>
HWY_INLINE void choose_experts(const Job& job, size_t token, Byte* scores, uint64_t* keys, Byte* chosen_scores) {
  rank_narrow<T>(scores, job.expert_count, job.k, true, keys);
  const bool is_finished = job.finished != nullptr && job.finished[token] != 0;
  for (size_t rank = 0; rank < job.k; ++rank) {
    const size_t expert = keys[rank] & kPosition, at = token * job.k + rank;
    std::memcpy(chosen_scores + rank * sizeof(T), scores + expert * sizeof(T), sizeof(T));
    job.experts[at] = static_cast<int32_t>(is_finished ? job.expert_count : expert);
    if (job.places != nullptr) job.places[at] = static_cast<int32_t>(rank * job.tokens + token);
  }
}

// `scores` has the first token as its row 0. The chosen scores wait where their weights will be.
template <typename T>
void route_tokens(const Job& job, Matrix scores, size_t first_token, size_t tokens) {
  simd::Pacer pacer;
  const Scratch keys((room_for(job.expert_count, job.k) + kLanes) * sizeof(uint64_t));
  const Matrix chosen{job.weights.first + first_token * job.weights.pitch, job.weights.pitch};
  const Pass pass{job.normalizes_chosen ? job.k : job.expert_count, pacer};
  Batch::for_each(tokens, job.expert_count, [&](Batch batch) UNCANNY_IN_LOOP {
    for (size_t row = batch.first; row < batch.first + batch.count; ++row) {
      choose_experts<T>(job, first_token + row, scores.first + row * scores.pitch, keys.as<uint64_t>(),
                        chosen.first + row * chosen.pitch);
    }
    const auto exponentials_of = [&](const Matrix& source, size_t row) UNCANNY_IN_LOOP {
      return [x = Row<T>(source, row), max = Row<T>(chosen, row).repeated(0)](auto at)
                 UNCANNY_IN_LOOP { return exponential_of_difference(hn::Sub(x.get(at), max)); };
    };
    const Vector sums = batch.reduce<Sum>([&](size_t i) UNCANNY_IN_LOOP {
      const auto term = exponentials_of(job.normalizes_chosen ? chosen : scores, batch.first + i);
      return pass.fold<Sum>([&](Vector sum, auto at) UNCANNY_IN_LOOP { return hn::Add(sum, term(at)); });
    });
    const PerRow factor_of(hn::Div(all(1), sums));
    for (size_t i = 0, row = batch.first; i < batch.count; ++i, ++row) {
      const auto write = [&](const Matrix& source, size_t count, auto to) UNCANNY_IN_LOOP {
        const auto term = exponentials_of(source, row);
        for_each_vector<Floats>(count, [&](auto at) UNCANNY_IN_LOOP { to.put(at, hn::Mul(term(at), factor_of[i])); });
      };
      if (job.probabilities.first != nullptr)
        write(scores, job.expert_count, Row<float>(job.probabilities, first_token + row));
      write(chosen, job.k, Row<T>(chosen, row));
    }
  });
}

void run_route(const prim::Route& route, Operands inputs, Operands outputs) {
  const Tensor &scores = inputs[0], &weights = outputs[0];
  const Walk<1> walk({&scores}, scores.rank() - 1);
  const size_t count = scores.shape[-1], k = weights.shape[-1];
  const Job job{.tokens = static_cast<size_t>(walk.count()),
                .expert_count = count,
                .k = k,
                .normalizes_chosen = route.normalizes_chosen,
                .finished = inputs[1].data,
                .weights = {weights.data, k * bytes_of(weights.dtype)},
                .probabilities = {outputs[3].data, count * sizeof(float)},
                .experts = outputs[1].as<int32_t>(),
                .places = outputs[2].as<int32_t>()};
  const auto work = with_float(scores.dtype, []<typename T>(T) { return &route_tokens<T>; });
  share_runs(walk, 24 * count + 128 * room_for(count, k), [&](const auto& at, size_t first, size_t tokens) {
    work(job, {at[0], static_cast<size_t>(walk.steps()[0])}, first, tokens);
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(targets, folds::run_route);
void run(const prim::Route& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(Route);
}  // namespace uncanny::cpu
#endif
