// Scatter: the choice of a way, and the ways that write all positions at once.
#include "backends/cuda/maps/scatter.cuh"

namespace uncanny::cuda::maps {
namespace {

using Claim = uint32_t;

// The operands after those that gathers have too.
constexpr int kClaims = 3;
constexpr int kTurn = 4;

enum class Write : uint8_t { all, claimed, adding };

template <typename T, Write write>
__global__ void __launch_bounds__(kThreads)
    scatter_strips(const __grid_constant__ Choices choices, const __grid_constant__ Sweep<5> sweep) {
  if (thread_index() >= sweep.threads()) return;
  const Strip<5, kIndexedLanes> strip(sweep);
  const auto words = strip.load_words<T>(kDense);
  const auto indices = strip.load_any<int64_t, IndexTypes>(kIndex);
  if (!choices.admit(indices)) return;
  Claim claims[kIndexedLanes] = {};
#pragma unroll
  for (int lane = 0; lane < kIndexedLanes; ++lane) {
    if constexpr (write == Write::claimed) {
      claims[lane] = reinterpret_cast<const Claim*>(strip.address(kClaims, lane))[indices[lane]];
    }
  }
  const auto values = taken_apart<T>(words);
#pragma unroll
  for (int lane = 0; lane < kIndexedLanes; ++lane) {
    if (!strip.has(lane) || (write == Write::claimed && claims[lane] != strip.offset(kTurn, lane))) continue;
    T* element = reinterpret_cast<T*>(strip.address(kTable, lane) + indices[lane] * choices.step());
    if constexpr (write == Write::adding) {
      atomicAdd(element, values[lane]);
    } else {
      *element = values[lane];
    }
  }
}

// `claims` may be absent.
void write_at_once(Step& step, const Scattering& scattering, const Tensor& claims) {
  const auto& [update, values, index, table, axis] = scattering;
  const Tensor turns = claims ? scattering.turn_counter() : Tensor();
  const Axes<5>::Tensors tensors = {&values, &index, &table, &claims, &turns};
  auto axes = Axes<5>::in_row_major_order(tensors, values.rank());
  void (*kernel)(Choices, Sweep<5>) = nullptr;
  if (update == Update::add) {
    kernel = table.dtype == Dtype::i32 ? scatter_strips<unsigned, Write::adding>
                                       : scatter_strips<unsigned long long, Write::adding>;
  } else {
    with_size(widen_rows(axes, values, table), [&]<typename T>(T) {
      kernel = claims ? scatter_strips<T, Write::claimed> : scatter_strips<T, Write::all>;
    });
  }
  const Sweep<5> sweep(tensors, axes, kIndexedLanes, /*may_pack=*/false);
  launch(step, kernel, sweep.threads(), Choices(step, table), sweep);
}

struct Claiming {
  const uint8_t* index;
  uint8_t* claims;
  Dtype index_dtype;
  Choices choices;
  Layout<3> layout;  // of the index, the claims and the turn
};

constexpr int kClaimThreads = 1024;

// Only the claims that some index chooses are cleared, or ever read. A single block can both clear and claim.
__global__ void __launch_bounds__(kClaimThreads) claim(bool clears, bool claims, const __grid_constant__ Claiming job) {
  const auto for_each_claim = [&](const auto& visit) {
    const int64_t stride = int64_t{gridDim.x} * kClaimThreads;
    for (int64_t at = int64_t{blockIdx.x} * kClaimThreads + threadIdx.x; at < job.layout.count(); at += stride) {
      const auto [index_offset, line, turn] = job.layout.offsets(at);
      const int64_t index = load_index(job.index + index_offset, job.index_dtype);
      if (job.choices.admit(index))
        visit(reinterpret_cast<Claim*>(job.claims + line) + index, static_cast<Claim>(turn));
    }
  };
  if (clears) for_each_claim([](Claim* claim, Claim /*turn*/) { *claim = 0; });
  __syncthreads();
  if (claims) for_each_claim([](Claim* claim, Claim turn) { atomicMax(claim, turn); });
}

// If its order does not matter.
bool can_be_at_once(const Scattering& scattering) {
  if (scattering.update != Update::assign)
    return scattering.update == Update::add && kIndices.has(scattering.table.dtype);
  return !scattering.has_turns() || scattering.values.strides[scattering.axis] == 0;
}

// Finds the last turn to claim each element, and then assigns at once.
void scatter_by_claims(Step& step, const Scattering& scattering, const Tensor& distinct) {
  constexpr int64_t kMostForOneBlock = 4 * kClaimThreads;
  const Tensor lines =
      step.temporary(distinct.shape.with(scattering.axis, 1) + Dims{scattering.table.shape[-1]}, Dtype::u32);
  const Tensor claims = lines.selected(-1, 0).broadcast_to(scattering.values.shape);
  const Tensor turns = scattering.turn_counter();
  const Claiming job = {distinct.data, claims.data, distinct.dtype, Choices(step, scattering.table),
                        Layout(Axes<3>::in_row_major_order({&distinct, &claims, &turns}, distinct.rank()))};
  if (job.layout.count() <= kMostForOneBlock) {
    step.launch(claim, 1, kClaimThreads, 0, true, true, job);
  } else {
    for (const bool clears : {true, false}) {
      step.launch(claim, divide_up(job.layout.count(), kClaimThreads), kClaimThreads, 0, clears, !clears, job);
    }
  }
  write_at_once(step, scattering, claims);
}

void scatter(Step& step, const Scattering& scattering) {
  // So many rounds take as long as the further launches of claims, or of a sort.
  constexpr int64_t kRoundsOfClaims = 4, kRoundsOfSort = 32;
  constexpr int64_t kMostIdleClaims = 16 << 20;
  if (can_be_at_once(scattering)) return write_at_once(step, scattering, {});
  const bool assigns = scattering.update == Update::assign;
  const InTurn in_turn(scattering);
  if (in_turn.rounds() <= (assigns ? kRoundsOfClaims : kRoundsOfSort) || scattering.turns() > UINT32_MAX) {
    return in_turn.run(step);
  }
  if (try_scatter_in_windows(step, scattering)) return;
  // Where many lines share an index, putting it in order costs little.
  const Tensor distinct = scattering.distinct_index();
  const int64_t positions = scattering.values.count();
  if (in_turn.fills_the_gpu() && distinct.count() > positions / 8) return in_turn.run(step);
  const int64_t lines = distinct.count() / scattering.turns();
  if (assigns && scattering.table.shape[-1] <= std::max(kMostIdleClaims, 4 * positions) / lines) {
    return scatter_by_claims(step, scattering, distinct);
  }
  scatter_sorted(step, scattering);
}

void run(Step& step, const prim::Scatter& primitive, Operands inputs, Operands outputs) {
  const Tensor& values = inputs[0];
  const Tensor& index = inputs[1];
  const Tensor& table = outputs[0];
  if (values.is_empty()) return;
  int meeting = -1;
  for (int axis = 0; axis < values.rank(); ++axis) {
    if (table.strides[axis] != 0 || values.shape[axis] == 1) continue;
    if (meeting >= 0) {
      for (int64_t i = 0; i < values.shape[meeting]; ++i) {
        step.run(primitive, {values.selected(meeting, i), index.selected(meeting, i)}, {table.selected(meeting, i)});
      }
      return;
    }
    meeting = axis;
  }
  scatter(step, {primitive.update, values, index, table, meeting});
}

}  // namespace

UNCANNY_IMPLEMENT(Scatter);

}  // namespace uncanny::cuda::maps
