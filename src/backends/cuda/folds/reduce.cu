// Reductions. Where the lines are too few or too long for a team each, they are cut into pieces, whose results a second
// launch reduces. No atomics are used, so a sum is the same from run to run.
#include "backends/cuda/folds/columns.cuh"
#include "backends/cuda/folds/teams.cuh"
#include "primitives/reduce.h"

namespace uncanny::cuda::folds {
namespace {

using Kind = prim::Reduce::Kind;

// What elements of type T are computed in.
template <typename T>
using Computed = std::conditional_t<std::is_integral_v<T>, int64_t, Wide<T>>;

struct Task {
  prim::Reduce reduce;
  Stack input;
  Results values;
  int64_t* indices;
  const int64_t* origins;  // if the input is the results of pieces: the index that each of them found
};

// Where a result goes, and where the elements that it stands for are.
struct Place {
  int64_t result, start;
  int64_t first_origin, origin_step;
};

__device__ __noinline__ float raised(float x, float power) { return power == 0 ? x != 0 : powf(fabsf(x), power); }

template <typename V>
__device__ void put_value(const Task& task, const Place& place, V value) {
  if constexpr (std::is_floating_point_v<V>) {
    if (task.reduce.divisor != 1) value /= static_cast<V>(task.reduce.divisor);
  }
  if constexpr (std::is_same_v<V, float>) {
    if (task.reduce.root != 1) value = task.reduce.root == 2 ? sqrtf(value) : raised(value, 1 / task.reduce.root);
  }
  task.values.put(place.result, value);
}

// A fold says what a line starts from, how `count` elements join as many totals, and how two totals join.
template <typename V, Kind kind>
struct Arithmetic {
  using Total = std::conditional_t<std::is_integral_v<V>, uint64_t, V>;

  __device__ static Total none() { return kind == Kind::product; }
  __device__ static Total join(Total a, Total b) { return kind == Kind::product ? a * b : a + b; }

  template <int count, typename X>
  __device__ static void add(const prim::Reduce& reduce, Total* totals, const X& x, int /*index*/, int /*step*/) {
    if constexpr (kind == Kind::sum && std::is_same_v<V, float>) {
      if (reduce.power == 2) return unrolled<count>([&](int i) { totals[i] += x[i] * x[i]; });
      if (reduce.power != 1) return unrolled<count>([&](int i) { totals[i] += raised(x[i], reduce.power); });
    }
    unrolled<count>([&](int i) { totals[i] = join(totals[i], term(reduce, x[i])); });
  }

  __device__ static V term(const prim::Reduce& reduce, V x) {
    if constexpr (std::is_same_v<V, float>)
      return __int_as_float(__float_as_int(x) & (reduce.of_magnitudes ? INT_MAX : -1));
    return x;
  }

  __device__ static void finish(const Task& task, const Place& place, Total total) { put_value(task, place, total); }
};

// A minimum is the maximum in the reverse order.
template <typename V>
struct Extreme {
  struct Total {
    V value;
    int index;
  };

  __device__ static Total none() { return {std::is_integral_v<V> ? Limits<V>::lowest() : -Limits<V>::infinity(), 0}; }
  __device__ static bool beats(V a, V b) { return !(a <= b) && b == b; }
  __device__ static Total join(Total a, Total b) {
    return beats(b.value, a.value) || (!beats(a.value, b.value) && b.index < a.index) ? b : a;
  }

  __device__ static V ordered(const prim::Reduce& reduce, V x) {
    if constexpr (std::is_integral_v<V>) {
      return reduce.kind == Kind::min ? ~x : x;
    } else {
      return x * (reduce.kind == Kind::min ? V{-1} : V{1});
    }
  }

  // A total meets its elements in order.
  template <int count, typename X>
  __device__ static void add(const prim::Reduce& reduce, Total* totals, const X& x, int index, int step) {
    unrolled<count>([&](int i) {
      const V value = ordered(reduce, Arithmetic<V, Kind::sum>::term(reduce, x[i]));
      if (beats(value, totals[i].value)) totals[i] = {value, index + i * step};
    });
  }

  __device__ static void finish(const Task& task, const Place& place, Total total) {
    task.values.put(place.result, ordered(task.reduce, total.value));
    if (task.indices == nullptr) return;
    const int64_t index = place.start + total.index;
    task.indices[place.result] =
        task.origins != nullptr ? task.origins[place.first_origin + index * place.origin_step] : index;
  }
};

struct RowJob {
  Teams teams;
  Task task;
};

// A row's ends are taken singly, so that the rest can be taken in packs whatever its alignment.
template <typename T, typename Fold>
__global__ void __launch_bounds__(kLargestBlock) reduce_rows(const __grid_constant__ RowJob job) {
  constexpr int kPack = kWidestPack<T>, kBatch = kPack == 1 ? 8 : 4;
  const auto& [teams, task] = job;
  Team team(teams);
  const T* x = task.input.at<T>(team.row) + team.start();
  const int length = team.length(), threads = blockDim.x;
  const int head = min(length, static_cast<int>(-reinterpret_cast<uintptr_t>(x) / sizeof(T) % kPack));
  const int tail = length - (length - head) % kPack;
  const int base = teams.is_clustered ? static_cast<int>(team.start()) : 0;

  typename Fold::Total totals[kPack];
  unrolled<kPack>([&](int i) { totals[i] = Fold::none(); });
  const auto add_singly = [&](int begin, int end) {
#pragma unroll 1
    for (int at = begin + threadIdx.x; kPack > 1 && at < end; at += threads) {
      Held<T, 1> one;
      one.load(x + at);
      Fold::template add<1>(task.reduce, totals, one, base + at, 1);
    }
  };
  add_singly(0, head);
  const int step = threads * kPack;
#pragma unroll 1
  for (int at = head + threadIdx.x * kPack; at < tail; at += kBatch * step) {
    Held<T, kPack> packs[kBatch];
    unrolled<kBatch>([&](int i) {
      if (at + i * step < tail) packs[i].load(x + at + i * step);
    });
    unrolled<kBatch>([&](int i) {
      if (at + i * step < tail) Fold::template add<kPack>(task.reduce, totals, packs[i], base + at + i * step, 1);
    });
  }
  add_singly(tail, length);

  const auto join = [](auto a, auto b) { return Fold::join(a, b); };
  unrolled<kPack - 1>([&](int i) { totals[0] = join(totals[0], totals[i + 1]); });
  const auto total = team.join(totals[0], Fold::none(), join);
  const int64_t result = teams.is_in_pieces() ? blockIdx.x : team.row;
  if (team.leads()) Fold::finish(task, {result, team.start(), team.row * teams.length, 1}, total);
}

struct ColumnJob {
  Tiles tiles;
  Task task;
};

template <typename T, typename Fold, int pack>
__global__ void __launch_bounds__(Tiles::kThreads, Tiles::kBlocksEach)
    reduce_columns(const __grid_constant__ ColumnJob job) {
  const Tiles& tiles = job.tiles;
  const Task& task = job.task;
  const Column<pack> column(tiles);
  typename Fold::Total totals[pack];
  unrolled<pack>([&](int i) { totals[i] = Fold::none(); });
  column.each_row(task.input.at<T>(column.matrix) + column.offset(),
                  [&](const auto& x, int row) { Fold::template add<pack>(task.reduce, totals, x, row, 0); });
  column.join(totals, [](auto a, auto b) { return Fold::join(a, b); });
  if (!column.leads()) return;
  const int64_t result = column.index_in(blockIdx.y);
  const int64_t first_origin = column.matrix * tiles.length * tiles.width + column.column;
#pragma unroll 1
  for (int i = 0; i < pack; ++i) {
    Fold::finish(task, {result + i, column.start, first_origin + i, tiles.width}, totals[0]);
    unrolled<pack - 1>([&](int next) { totals[next] = totals[next + 1]; });
  }
}

// Calls `use` with values of the element type and of the fold.
template <typename Use>
void with_fold(Dtype dtype, Kind kind, const Use& use) {
  with_type<float, F16, BF16, double, int32_t, int64_t>(dtype, [&]<typename T>(T element) {
    if (kind == Kind::sum) return use(element, Arithmetic<Computed<T>, Kind::sum>());
    if (kind == Kind::product) return use(element, Arithmetic<Computed<T>, Kind::product>());
    use(element, Extreme<Computed<T>>());
  });
}

void reduce_to(Step& step, const prim::Reduce& reduce, const Tensor& input, const Tensor& values, int64_t* indices,
               const int64_t* origins) {
  const Lines lines(input, reduce.first_axis, reduce.end_axis);
  Task task{reduce, Stack(input, reduce.first_axis), values, indices, origins};
  Tensor partials;
  const auto cut_into = [&](int64_t pieces) {
    if (pieces == 1) return;
    partials = step.temporary({lines.count, pieces, lines.width}, prim::Reduce::total_of(input.dtype));
    task.reduce = reduce.unfinished();
    task.values = partials;
    if (indices != nullptr) task.indices = step.temporary(partials.shape, Dtype::i64).as<int64_t>();
  };
  with_fold(input.dtype, reduce.kind, [&]<typename T, typename Fold>(T, Fold) {
    constexpr int kPack = kWidestPack<T>;
    if (lines.width == 1) {
      const Teams teams(lines, kPack, 16);
      cut_into(teams.is_in_pieces() ? teams.parts : 1);
      return Teams::launch(step, reduce_rows<T, Fold>, {teams, task});
    }
    with_pack<T>(lines.width % kPack == 0 && task.input.is_aligned(), [&](auto pack) {
      const Tiles tiles(lines, pack, 32);
      cut_into(tiles.pieces());
      step.launch(reduce_columns<T, Fold, pack()>, tiles.grid, tiles.block, 0, {tiles, task});
    });
  });
  if (partials) reduce_to(step, reduce.continued().over(1, 2), partials, values, indices, task.indices);
}

void run(Step& step, const prim::Reduce& reduce, Operands inputs, Operands outputs) {
  reduce_to(step, reduce, inputs[0], outputs[0], outputs[1].as<int64_t>(), nullptr);
}

}  // namespace

UNCANNY_IMPLEMENT(Reduce);

}  // namespace uncanny::cuda::folds
