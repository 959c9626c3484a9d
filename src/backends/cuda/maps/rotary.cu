// Rotary. A thread makes two packs of a row, from two packs of the input.
#include "backends/cuda/maps/sweep.cuh"
#include "primitives/copy.h"
#include "primitives/rotary.h"

namespace uncanny::cuda::maps {
namespace {

using Pairs = prim::Rotary::Pairs;

enum Role : uint8_t { kY, kX, kCos, kSin, kRoles };

struct Turns {
  uint8_t* data[kRoles];
  int64_t gap, x_gap;  // in bytes, from a thread's first pack to its second
  // A thread does so many rows, which share their cosines and sines.
  int rows = 1;
  int64_t y_row_step = 0, x_row_step = 0;
  Layout<kRoles> layout = {};
};

template <typename T, int lanes>
struct Packs {
  __device__ Packs(const uint8_t* first, int64_t gap)
      : packs{Pack<T, lanes>::load(reinterpret_cast<const T*>(first)),
              Pack<T, lanes>::load(reinterpret_cast<const T*>(first + gap))} {}

  __device__ float operator[](int place) const { return static_cast<float>(packs[place / lanes][place % lanes]); }

  Pack<T, lanes> packs[2];
};

// Where, among a thread's elements of x, the pair that gives a result lies.
struct Source {
  int own, other;
  bool is_first;
};

template <Pairs pairs, int lanes>
constexpr Source source_of(int place) {
  if (pairs == Pairs::halves) return {place, place ^ lanes, place < lanes};
  const int own = pairs == Pairs::neighbours ? place : place % lanes * 2 + place / lanes;
  return {own, own ^ 1, own % 2 == 0};
}

template <typename T, int lanes, Pairs pairs>
__global__ void __launch_bounds__(kThreads) turn(const __grid_constant__ Turns turns) {
  if (thread_index() >= turns.layout.count()) return;
  const auto offsets = turns.layout.offsets(thread_index());
  uint8_t* y = turns.data[kY] + offsets[kY];
  const uint8_t* x = turns.data[kX] + offsets[kX];
  Packs<T, lanes> row(x, turns.x_gap);
  const Packs<T, lanes> cos(turns.data[kCos] + offsets[kCos], turns.gap);
  const Packs<T, lanes> sin(turns.data[kSin] + offsets[kSin], turns.gap);
#pragma unroll 1
  for (int left = turns.rows - 1; left >= 0; --left, y += turns.y_row_step) {
    const Packs<T, lanes> now = row;
    if (left != 0) row = Packs<T, lanes>(x += turns.x_row_step, turns.x_gap);
    Pack<float, lanes> results[2];
#pragma unroll
    for (int place = 0; place < 2 * lanes; ++place) {
      const Source source = source_of<pairs, lanes>(place);
      const float turned = (source.is_first ? -now[source.other] : now[source.other]) * sin[place];
      results[place / lanes][place % lanes] = fmaf(now[source.own], cos[place], turned);
    }
    converted<T>(results[0]).store(reinterpret_cast<T*>(y));
    converted<T>(results[1]).store(reinterpret_cast<T*>(y + turns.gap));
  }
}

// Cosines and sines are twice as many bytes as x. Loaded for every head, they would be too much for the L2 cache.
void share_angles(Turns& turns, Axes<kRoles>& rows, int64_t threads) {
  constexpr int64_t kLeastThreads = 1 << 17;
  constexpr int kMostRows = 4;
  for (int index = 0; index < rows.rank() && turns.rows == 1; ++index) {
    auto& axis = rows[index];
    if (axis.steps[kCos] != 0 || axis.steps[kSin] != 0) continue;
    for (turns.rows = kMostRows; turns.rows > 1; --turns.rows) {
      if (axis.length % turns.rows == 0 && threads >= kLeastThreads * turns.rows) break;
    }
    axis.length /= turns.rows;
    turns.y_row_step = axis.steps[kY] * axis.length;
    turns.x_row_step = axis.steps[kX] * axis.length;
  }
}

template <typename T>
void rotate(Step& step, Pairs pairs, const Axes<kRoles>::Tensors& tensors) {
  const Tensor& y = *tensors[kY];
  auto rows = Axes<kRoles>::in_row_major_order(tensors, y.rank() - 1);
  const int64_t half = y.shape[-1] / 2 * sizeof(T);
  Turns turns;
  int64_t bits = half;
  for (int role = 0; role < kRoles; ++role) {
    turns.data[role] = tensors[role]->data;
    bits |= reinterpret_cast<int64_t>(tensors[role]->data);
    for (const auto& axis : rows) bits |= axis.steps[role];
  }
  const bool packs = bits % 16 == 0;
  const int64_t pack = packs ? 16 : sizeof(T);

  // Two packs are either neighbours, or at the same place in the two halves.
  const bool are_neighbours = pairs == Pairs::neighbours && !packs;
  const bool are_x_neighbours = are_neighbours || pairs == Pairs::neighbours_to_halves;
  turns.gap = are_neighbours ? pack : half;
  turns.x_gap = are_x_neighbours ? pack : half;
  const int64_t next = are_neighbours ? 2 * pack : pack;
  turns.layout.add_outer(half / pack, {next, are_x_neighbours ? 2 * pack : pack, next, next});
  share_angles(turns, rows, rows.count() * turns.layout.count());
  for (const auto& axis : rows) turns.layout.add_outer(axis.length, axis.steps);

  constexpr int kLanes = Pack<T>::kCount;
  const auto kernel = !packs                       ? turn<T, 1, Pairs::halves>
                      : pairs == Pairs::halves     ? turn<T, kLanes, Pairs::halves>
                      : pairs == Pairs::neighbours ? turn<T, kLanes, Pairs::neighbours>
                                                   : turn<T, kLanes, Pairs::neighbours_to_halves>;
  launch(step, kernel, turns.layout.count(), turns);
}

void run(Step& step, const prim::Rotary& rotary, Operands inputs, Operands outputs) {
  const Tensor& y = outputs[0];
  if (y.is_empty()) return;
  if (rotary.pairs == Pairs::neighbours_to_halves && inputs[0].data == y.data) {
    // One thread would write what another has yet to read.
    const Tensor saved = step.temporary(y.shape, y.dtype);
    step.run(prim::Copy{}, {inputs[0]}, {saved});
    return step.run(rotary, {saved, inputs[1], inputs[2]}, {y});
  }
  with_float_type(y.dtype,
                  [&]<typename T>(T) { rotate<T>(step, rotary.pairs, {&y, &inputs[0], &inputs[1], &inputs[2]}); });
}

}  // namespace

UNCANNY_IMPLEMENT(Rotary);

}  // namespace uncanny::cuda::maps
