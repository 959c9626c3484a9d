// Running maxima and minima, in lanes as wide as their indices.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/running_extreme.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"
#include "primitives/running.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

using Indices = hn::ScalableTag<int64_t>;
using IndexRow = Row<int64_t, false, Indices>;

template <typename T>
using Wide = hn::ScalableTag<std::conditional_t<lanes::is_real<T>, double, int64_t>>;

constexpr int64_t kTile = 1024;

struct Job {
  Matrix x, values, indices;
  size_t rows, columns;
  bool is_minimum;
};

template <typename T>
void along_rows(const Job& given) {
  using D = Wide<T>;
  using Fold = MaximumIn<D>;
  constexpr size_t kLast = hn::MaxLanes(D()) - 1;
  const Job job = given;
  const auto flipped = flipped_bits<D>(job.is_minimum);
  for (size_t row = 0; row < job.rows; ++row) {
    const Row<T, false, D> x(job.x, row), values(job.values, row);
    const IndexRow indices(job.indices, row);
    auto best = Fold::none();
    auto place = hn::Zero(Indices());
    for_each_vector<D>(job.columns, [&](auto at) UNCANNY_IN_LOOP {
      const auto own = hn::Xor(x.get(at), flipped);
      if (hn::AllTrue(D(), hn::Lt(own, best))) {
        values.put(at, hn::Xor(best, flipped));
        return indices.put(at, place);
      }
      const auto so_far = Fold::join(running<Fold>(own), best);
      const auto leaders =
          hn::IfThenElseZero(hn::RebindMask(Indices(), is_extreme(own, so_far)), hn::Iota(Indices(), at.index));
      const auto places = hn::Max(running<MaximumIn<Indices>>(leaders), place);
      values.put(at, hn::Xor(so_far, flipped));
      indices.put(at, places);
      best = hn::BroadcastLane<kLast>(so_far);
      place = hn::BroadcastLane<kLast>(places);
    });
  }
}

template <typename T>
void down_columns(const Job& given) {
  using D = Wide<T>;
  using Values = Row<T, false, D>;
  const Job job = given;
  const auto flipped = flipped_bits<D>(job.is_minimum);
  for (size_t row = 0; row < job.rows; ++row) {
    const Values x(job.x, row), before = row == 0 ? x : Values(job.values, row - 1);
    const IndexRow indices(job.indices, row), earlier(job.indices, row == 0 ? 0 : row - 1);
    for_each_vector<D>(job.columns, [&](auto at) UNCANNY_IN_LOOP {
      const auto own = hn::Xor(x.get(at), flipped), best = MaximumIn<D>::join(own, hn::Xor(before.get(at), flipped));
      const auto leads = hn::RebindMask(Indices(), is_extreme(own, best));
      Values(job.values, row).put(at, hn::Xor(best, flipped));
      indices.put(at, hn::IfThenElse(leads, hn::Set(Indices(), row), earlier.get(at)));
    });
  }
}

void run_running_extreme(const prim::RunningExtreme& scan, Operands inputs, Operands outputs) {
  const Tensor& x = inputs[0];
  const Lines lines(x, scan.axis, scan.axis + 1);
  const auto of = [&]<typename T>(T) { return lines.width == 1 ? &along_rows<T> : &down_columns<T>; };
  const auto work = x.dtype == Dtype::f32 ? of(float{}) : x.dtype == Dtype::f64 ? of(double{}) : of(int64_t{});
  const auto write = [&](Matrix src, size_t first, size_t pitch, size_t rows, size_t columns) {
    const size_t bytes = lines.element_bytes;
    work({src,
          {outputs[0].data + first * bytes, pitch * bytes},
          {outputs[1].data + first * sizeof(int64_t), pitch * sizeof(int64_t)},
          rows,
          columns,
          scan.is_minimum});
  };
  const Walk<1> walk({&x}, scan.axis);
  if (lines.width == 1) {
    return share_runs(walk, 32 * lines.length, [&](const auto& at, int64_t first, int64_t count) {
      write({at[0], static_cast<size_t>(walk.steps()[0])}, first * lines.length, lines.length, count, lines.length);
    });
  }
  const int64_t tile = lines.tile_width(kTile);
  share_parts(walk, parts_of(lines.width, tile), 16 * lines.length * tile,
              [&](Byte* matrix, int64_t position, int64_t part) {
                const int64_t column = part * tile;
                write({matrix + column * lines.element_bytes, static_cast<size_t>(lines.width * lines.element_bytes)},
                      position * lines.length * lines.width + column, lines.width, lines.length,
                      std::min(tile, lines.width - column));
              });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(running_extreme_targets, folds::run_running_extreme);
void run(const prim::RunningExtreme& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(running_extreme_targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(RunningExtreme);
}  // namespace uncanny::cpu
#endif
