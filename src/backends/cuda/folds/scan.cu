// Running sums. CUB's device scan adds up its tiles in whatever order they finish, so its sums of floats vary from run
// to run. Here the order is fixed.
#include <cuda/atomic>

#include "backends/cuda/folds/teams.cuh"
#include "primitives/scan.h"

namespace uncanny::cuda::folds {
namespace {

// Twice as wide as the elements, unless they have 64 bits already. Integers are unsigned here, so that they wrap.
template <typename T>
using Total = std::conditional_t<std::is_same_v<T, float>, double, Wide<T>>;

// A total that one block leaves for others. Each half has its own mark, so neither side needs a fence.
class Note {
 public:
  template <typename V>
  __device__ void post(V total) {
    uint32_t halves[2] = {};
    memcpy(halves, &total, sizeof total);
    unrolled<2>([&](int i) { Word(words_[i]).store(kPosted | halves[i], ::cuda::memory_order_relaxed); });
  }

  template <typename V>
  __device__ V await() {
    uint64_t words[2];
    do {
      unrolled<2>([&](int i) { words[i] = Word(words_[i]).load(::cuda::memory_order_relaxed); });
    } while ((words[0] & words[1] & kPosted) == 0);
    const uint32_t halves[2] = {static_cast<uint32_t>(words[0]), static_cast<uint32_t>(words[1])};
    V total;
    memcpy(&total, halves, sizeof total);
    return total;
  }

 private:
  using Word = ::cuda::atomic_ref<uint64_t, ::cuda::thread_scope_device>;
  static constexpr uint64_t kPosted = uint64_t{1} << 32;

  uint64_t words_[2];
};

// The sum of the row's earlier pieces. Pieces go in groups: each posts its own total, except that a group's last posts
// the row's so far. As in CUB, a block may wait for those before it, since blocks start in order.
template <typename V>
__device__ V sum_of_earlier_pieces(Team& team, V own_total) {
  constexpr unsigned kGroup = 256;
  const unsigned place = team.part % kGroup;
  const bool posts = threadIdx.x == blockDim.x - 1, ends_group = place == kGroup - 1;
  if (posts && !ends_group) team.measure<Note>(team.part).post(own_total);
  V earlier = 0;
  for (unsigned back = threadIdx.x + 1; back <= min(place + 1, team.part); back += blockDim.x) {
    earlier += team.measure<Note>(team.part - back).await<V>();
  }
  earlier = team.sum(earlier);
  if (posts && ends_group) team.measure<Note>(team.part).post(earlier + own_total);
  return earlier;
}

struct RowJob {
  Teams teams;
  Stack x;
  void* y;
};

constexpr int kSlots = 4;

template <typename T>
__global__ void __launch_bounds__(kLargestBlock) scan_rows(const __grid_constant__ RowJob job) {
  using V = Total<T>;
  constexpr int kPack = Pack<T>::kCount;
  const Teams& teams = job.teams;
  Team team(teams);
  const Share<kPack, kSlots> share(teams, team);
  const T* source = share.template in<T>(job.x);
  Held<T, kPack> x[kSlots];
  share.each([&](int slot, int at) { x[slot].load_first(source + at, share.left - at); });

  V before[kSlots] = {}, of_warp = 0;
  share.each([&](int slot, int) { unrolled<kPack>([&](int i) { before[slot] += x[slot][i]; }); });
  const int lanes = team.lanes(), lane = threadIdx.x % kWarp;
  unrolled<kSlots>([&](int slot) {
    if (slot >= teams.slots) return;
    V running = before[slot];
#pragma unroll
    for (int gap = 1; gap < kWarp; gap *= 2) {
      if (gap >= lanes) break;
      const V other = __shfl_up_sync(kAllLanes, running, gap);
      if (lane >= gap) running += other;
    }
    const V previous = __shfl_up_sync(kAllLanes, running, 1);
    before[slot] = lane == 0 ? of_warp : of_warp + previous;
    of_warp += __shfl_sync(kAllLanes, running, lanes - 1, lanes);
  });

  V earlier = 0;
  if (teams.threads > kWarp) {
    __shared__ V of_warps[kWarp];
    const int warp = threadIdx.x / kWarp;
    if (lane == 0) of_warps[warp] = of_warp;
    __syncthreads();
    earlier = join_lanes(lane < warp ? of_warps[lane] : 0, [](V a, V b) { return a + b; });
  }
  if (teams.is_in_pieces()) earlier += sum_of_earlier_pieces(team, earlier + of_warp);

  T* y = share.template in<T>(job.y);
  share.each([&](int slot, int at) {
    V running = earlier + before[slot];
    const auto sums = pack_of<T, kPack>([&](int i) { return running += x[slot][i]; });
    if (share.left - at >= kPack && reinterpret_cast<uintptr_t>(y) % sizeof sums == 0) return sums.store(y + at);
    unrolled<kPack>([&](int i) {
      if (at + i < share.left) y[at + i] = sums[i];
    });
  });
}

template <typename T>
void along_rows(Step& step, const Lines& lines, const Stack& x, void* y) {
  Teams teams(lines, Pack<T>::kCount, kSlots, /*may_cluster=*/false);
  if (teams.is_in_pieces()) {
    const size_t bytes = teams.rows * teams.parts * sizeof(Note);
    teams.measures = step.scratch(bytes);
    check(cudaMemsetAsync(teams.measures, 0, bytes, step.stream()), "clear a scan's totals");
  }
  Teams::launch(step, scan_rows<T>, {teams, x, y});
}

// A thread takes one piece of a pack of columns.
struct ColumnJob {
  Lines lines;
  Stack x;
  void* y;
  int64_t threads, pieces, piece_length;
  Phase phase = Phase::whole;
  void* totals = nullptr;  // [matrices, pieces, width]
};

constexpr int kColumnThreads = 128;

template <typename T, int pack>
__global__ void __launch_bounds__(kColumnThreads) scan_columns(const __grid_constant__ ColumnJob job) {
  using V = Total<T>;
  constexpr int kBatch = 8;
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x, width = job.lines.width;
  if (index >= job.threads) return;
  const int64_t part = index * pack / width, matrix = part / job.pieces, start = part % job.pieces * job.piece_length;
  const int64_t offset = (start - part) * width + index * pack;
  const T* source = job.x.at<T>(matrix) + offset;
  T* y = static_cast<T*>(job.y) + matrix * job.lines.length * width + offset;
  V* totals = static_cast<V*>(job.totals) + index * pack;

  V running[pack] = {};
  if (job.phase == Phase::finish && start != 0) unrolled<pack>([&](int i) { running[i] = totals[i - width]; });
#pragma unroll 1
  for (int64_t left = min(job.piece_length, job.lines.length - start); left > 0; left -= kBatch) {
    Held<T, pack> x[kBatch];
    unrolled<kBatch>([&](int row) {
      if (row < left) x[row].load(source + row * width);
    });
    unrolled<kBatch>([&](int row) {
      if (row >= left) return;
      unrolled<pack>([&](int i) { running[i] += x[row][i]; });
      if (job.phase != Phase::measure) pack_of<T, pack>([&](int i) { return running[i]; }).store(y + row * width);
    });
    source += kBatch * width, y += kBatch * width;
  }
  if (job.phase == Phase::measure) unrolled<pack>([&](int i) { totals[i] = running[i]; });
}

void scan(Step& step, int axis, const Tensor& input, const Tensor& output);

template <typename T, int pack>
void down_columns(Step& step, const Lines& lines, const Stack& x, void* y) {
  constexpr int64_t kWorthCutting = 128, kShortestPiece = 32;
  const int64_t packs = lines.count * lines.width / pack, wanted = threads_to_fill() / 2;
  // Pieces cost a third pass over memory, so a chip that is a quarter full does better without.
  const bool is_whole = lines.length <= kWorthCutting || 4 * packs >= wanted;
  const int64_t piece_length =
      is_whole ? lines.length : std::max(divide_up(lines.length, wanted / packs), kShortestPiece);
  const int64_t pieces = divide_up(lines.length, piece_length);
  ColumnJob job{lines, x, y, packs * pieces, pieces, piece_length};
  const unsigned grid = grid_of(divide_up(job.threads, kColumnThreads));
  if (pieces > 1) {
    const Tensor totals = step.temporary({lines.count, pieces, lines.width}, dtype_of<Total<T>>);
    job.totals = totals.data;
    job.phase = Phase::measure;
    step.launch(scan_columns<T, pack>, grid, kColumnThreads, 0, job);
    scan(step, 1, totals, totals);
    job.phase = Phase::finish;
  }
  step.launch(scan_columns<T, pack>, grid, kColumnThreads, 0, job);
}

void scan(Step& step, int axis, const Tensor& input, const Tensor& output) {
  const Lines lines(input, axis, axis + 1);
  const Stack x(input, axis);
  with_type<float, F16, BF16, double, uint64_t>(
      input.dtype == Dtype::i64 ? Dtype::u64 : input.dtype, [&]<typename T>(T) {
        if (lines.width == 1) return along_rows<T>(step, lines, x, output.data);
        constexpr int kPack = kWidestPack<T>;
        with_pack<T>(lines.width % kPack == 0 && x.is_aligned() && is_aligned(output.data),
                     [&](auto pack) { down_columns<T, pack()>(step, lines, x, output.data); });
      });
}

void run(Step& step, const prim::Scan& primitive, Operands inputs, Operands outputs) {
  scan(step, primitive.axis, inputs[0], outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(Scan);

}  // namespace uncanny::cuda::folds
