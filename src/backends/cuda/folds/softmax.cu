// Softmax. A row is read once, into its team's registers. A column is read twice, the second time from the cache.
#include "backends/cuda/folds/columns.cuh"
#include "backends/cuda/folds/exponentials.cuh"
#include "backends/cuda/folds/teams.cuh"
#include "primitives/reduce.h"
#include "primitives/softmax.h"

namespace uncanny::cuda::folds {
namespace {

struct RowJob {
  Teams teams;
  Stack x, labels;
  void* y;
  Results losses;  // one for each piece
  bool gives_logarithms;
};

// Enough that a cluster holds the largest vocabularies.
template <typename T, int pack>
constexpr int kSlots = pack > 1         ? 32 / pack
                       : sizeof(T) == 8 ? 8
                                        : 16;

template <typename T, int pack>
__global__ void __launch_bounds__(kLargestBlock) softmax_rows(const __grid_constant__ RowJob job) {
  using V = Wide<T>;
  const Teams& teams = job.teams;
  Team team(teams);
  const Share<pack, kSlots<T, pack>> share(teams, team);
  const T* source = share.template in<T>(job.x);
  Held<T, pack> x[kSlots<T, pack>];
  share.each([&](int slot, int at) { x[slot].load(source + at); });

  auto mass = Mass<V>::none();
  const bool is_measured = teams.phase == Phase::finish;
  if (is_measured) {
    team.each_piece([&](unsigned piece) { mass = mass + team.measure<Mass<V>>(piece); });
  } else {
    share.each([&](int slot, int) { unrolled<pack>([&](int i) { mass.max = fmax(mass.max, x[slot][i]); }); });
    share.each([&](int slot, int) { unrolled<pack>([&](int i) { mass.sum += exponential(x[slot][i] - mass.max); }); });
  }
  mass = team.join(mass, Mass<V>::none(), [](Mass<V> a, Mass<V> b) { return a + b; });
  const V max = mass.max, sum = mass.sum;
  share.each([&](int slot, int) { x[slot].forget_widening(); });
  if (teams.phase == Phase::measure) {
    if (team.leads()) team.measure<Mass<V>>(team.part) = mass;
    return;
  }

  T* y = share.template in<T>(job.y);
  const auto write = [&](const auto& formula) {
    share.each(
        [&](int slot, int at) { pack_of<T, pack>([&](int i) { return formula(x[slot][i] - max); }).store(y + at); });
  };
  if (job.gives_logarithms) return write([log_sum = log(sum)](V shifted) { return shifted - log_sum; });
  const V factor = 1 / sum;
  if (job.losses.data == nullptr) return write([&](V shifted) { return exponential(shifted) * factor; });

  const T* first_label = share.template in<T>(job.labels);
  const V log_sum = log(sum);
  V loss = 0;
  share.each([&](int slot, int at) {
    Held<T, pack> labels;
    labels.load(first_label + at);
    unrolled<pack>([&](int i) { loss += labels[i] * (log_sum - (x[slot][i] - max)); });
    pack_of<T, pack>([&](int i) { return exponential(x[slot][i] - max) * factor - labels[i]; }).store(y + at);
  });
  loss = team.sum(loss);
  if (team.leads()) job.losses.put(is_measured ? blockIdx.x : team.row, loss);
}

struct ColumnJob {
  Tiles tiles;
  Stack x;
  void* y;
  bool gives_logarithms;
  Phase phase = Phase::whole;
  void* measures = nullptr;
};

template <typename T, int pack>
__global__ void __launch_bounds__(Tiles::kThreads, Tiles::kBlocksEach)
    softmax_columns(const __grid_constant__ ColumnJob job) {
  using V = Wide<T>;
  const Column<pack> column(job.tiles);
  const T* source = job.x.at<T>(column.matrix) + column.offset();
  auto* measures = static_cast<Mass<V>*>(job.measures);
  Mass<V> masses[pack];
  unrolled<pack>([&](int i) { masses[i] = Mass<V>::none(); });
  if (job.phase == Phase::finish) {
#pragma unroll 1
    for (unsigned piece = threadIdx.y; piece < gridDim.y; piece += blockDim.y) {
      unrolled<pack>([&](int i) { masses[i] = masses[i] + measures[column.index_in(piece) + i]; });
    }
  } else {
    column.each_row(
        source, [&](const auto& x, int) { unrolled<pack>([&](int i) { masses[i] = masses[i] + Mass<V>{x[i], 1}; }); });
  }
  column.join(masses, [](Mass<V> a, Mass<V> b) { return a + b; });
  if (job.phase == Phase::measure) {
    if (column.leads()) unrolled<pack>([&](int i) { measures[column.index_in(blockIdx.y) + i] = masses[i]; });
    return;
  }

  unrolled<pack>([&](int i) { masses[i].sum = job.gives_logarithms ? log(masses[i].sum) : 1 / masses[i].sum; });
  T* y = static_cast<T*>(job.y) + column.matrix * job.tiles.length * column.width + column.offset();
  column.each_row(source, [&](const auto& x, int row) {
    pack_of<T, pack>([&](int i) {
      const V shifted = x[i] - masses[i].max;
      return job.gives_logarithms ? shifted - masses[i].sum : exponential(shifted) * masses[i].sum;
    }).store(y + row * column.width);
  });
}

template <typename T, int pack>
void along_rows(Step& step, RowJob job, const Tensor& losses) {
  Tensor pieces;
  if (losses && job.teams.is_in_pieces()) {
    job.losses = pieces = step.temporary({job.teams.rows, job.teams.parts}, dtype_of<Wide<T>>);
  }
  Teams::launch_phases<Mass<Wide<T>>>(step, softmax_rows<T, pack>, job);
  if (pieces) step.run(prim::Reduce{prim::Reduce::Kind::sum, 1, 2}, {pieces}, {losses, Tensor{}});
}

template <typename T, int pack>
void down_columns(Step& step, ColumnJob job) {
  const Tiles& tiles = job.tiles;
  if (tiles.pieces() > 1) {
    job.measures = step.scratch(tiles.all_packs * pack * tiles.pieces() * sizeof(Mass<Wide<T>>));
    job.phase = Phase::measure;
    step.launch(softmax_columns<T, pack>, tiles.grid, tiles.block, 0, job);
    job.phase = Phase::finish;
  }
  step.launch(softmax_columns<T, pack>, tiles.grid, tiles.block, 0, job);
}

void run(Step& step, const prim::Softmax& softmax, Operands inputs, Operands outputs) {
  const Tensor &y = outputs[0], &losses = outputs[1];
  const Lines lines(inputs[0], softmax.axis, softmax.axis + 1);
  const Stack x(inputs[0], softmax.axis), labels(inputs[1], softmax.axis);
  with_type<float, F16, BF16, double>(y.dtype, [&]<typename T>(T) {
    constexpr int kPack = kWidestPack<T>;
    const bool is_packed = (lines.width == 1 ? lines.length : lines.width) % kPack == 0 && x.is_aligned() &&
                           labels.is_aligned() && is_aligned(y.data);
    with_pack<T>(is_packed, [&](auto pack) {
      if (lines.width != 1)
        return down_columns<T, pack()>(step, {Tiles(lines, pack, 8), x, y.data, softmax.gives_logarithms});
      const Teams teams(lines, pack, kSlots<T, pack()>);
      along_rows<T, pack()>(step, {teams, x, labels, y.data, losses, softmax.gives_logarithms}, losses);
    });
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Softmax);

}  // namespace uncanny::cuda::folds
