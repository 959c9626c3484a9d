// Running sums and products, along rows or down columns.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/scan.cpp"
#include "primitives/scan.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"
#include "primitives/running.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

constexpr int64_t kTile = 1024;

// Twice as wide as the elements, unless they have 64 bits already.
template <typename T>
using Total = std::conditional_t<std::is_same_v<T, float>, double, Computed<T>>;

// Applies `step(values, offset)` in lanes of totals, which for floats means to each half in turn.
template <typename T, class V, class Step>
HWY_INLINE V in_wide_lanes(V x, const Step& step) {
  if constexpr (std::is_same_v<T, float>) {
    constexpr hn::ScalableTag<double> wide;
    constexpr hn::Half<Floats> half;
    const auto low = step(hn::PromoteLowerTo(wide, x), 0);
    const auto high = step(hn::PromoteUpperTo(wide, x), hn::MaxLanes(wide));
    return hn::Combine(Floats(), hn::DemoteTo(half, high), hn::DemoteTo(half, low));
  } else {
    return step(x, 0);
  }
}

template <typename T, class Fold>
void scan_rows(Matrix src, Matrix dst, size_t rows, size_t length, bool streams) {
  constexpr hn::ScalableTag<Total<T>> d;
  constexpr size_t n = hn::MaxLanes(d);
  for (size_t row = 0; row < rows; ++row) {
    const RowOf<T> x(src, row);
    const Lookahead<T> next(src, row);
    auto carried = Fold::none();
    write_row<T>(dst.first + row * dst.pitch, length, streams, [&](auto at) UNCANNY_IN_LOOP {
      next.fetch(at);
      auto values = x.get(at);
      if constexpr (std::is_same_v<decltype(at), Part>) {
        values = choose(hn::FirstN(LanesOf<T>(), at.count), values, hn::Set(LanesOf<T>(), hn::GetLane(Fold::none())));
      }
      return in_wide_lanes<T>(values, [&](auto totals, size_t) UNCANNY_IN_LOOP {
        totals = running<Fold>(totals);
        const auto before = carried;
        carried = Fold::join(carried, hn::BroadcastLane<n - 1>(totals));
        return Fold::join(before, totals);
      });
    });
  }
  if (streams) hwy::FlushStream();
}

template <typename T, class Fold>
void scan_columns(Matrix src, Matrix dst, size_t rows, size_t columns, bool streams) {
  constexpr hn::ScalableTag<Total<T>> d;
  HWY_ALIGN Total<T> totals[kTile + kLanes];
  std::fill_n(totals, columns + kLanes, hn::GetLane(Fold::none()));
  for (size_t row = 0; row < rows; ++row) {
    const RowOf<T> x(src, row);
    const Lookahead<T> next(src, row, columns, 2);
    write_row<T>(dst.first + row * dst.pitch, columns, streams, [&](auto at) UNCANNY_IN_LOOP {
      next.fetch(at);
      return in_wide_lanes<T>(x.get(at), [&](auto values, size_t offset) UNCANNY_IN_LOOP {
        Total<T>* total = totals + at.index + at.ahead + offset;
        const auto sums = Fold::join(hn::LoadU(d, total), values);
        hn::StoreU(sums, d, total);
        return sums;
      });
    });
  }
  if (streams) hwy::FlushStream();
}

template <typename T, class Fold>
void scan_as(int axis, const Tensor& input, const Tensor& output) {
  const Lines lines(input, axis, axis + 1);
  const Walk<1> walk({&input}, axis);
  const bool streams = lines.streams_to(output);
  if (lines.width == 1) {
    const size_t pitch = lines.matrix_bytes();
    return share_runs(walk, 16 * lines.length, [&](const auto& at, int64_t first, int64_t count) {
      scan_rows<T, Fold>({at[0], static_cast<size_t>(walk.steps()[0])}, {output.data + first * pitch, pitch}, count,
                         lines.length, streams);
    });
  }
  const size_t pitch = lines.width * sizeof(T);
  const int64_t tile = lines.tile_width(kTile);
  share_parts(
      walk, parts_of(lines.width, tile), 8 * lines.length * tile, [&](Byte* matrix, int64_t position, int64_t part) {
        const int64_t offset = part * tile * sizeof(T);
        scan_columns<T, Fold>({matrix + offset, pitch}, {output.data + position * lines.matrix_bytes() + offset, pitch},
                              lines.length, std::min(tile, lines.width - part * tile), streams);
      });
}

template <template <class> class FoldIn>
void scan_with(int axis, const Tensor& input, const Tensor& output) {
  const auto scan = [&]<typename T>(T) { scan_as<T, FoldIn<hn::ScalableTag<Total<T>>>>(axis, input, output); };
  input.dtype == Dtype::i64 ? scan(int64_t{}) : with_real(input.dtype, scan);
}

void run_sum(const prim::Scan& scan, Operands inputs, Operands outputs) {
  scan_with<SumIn>(scan.axis, inputs[0], outputs[0]);
}

void run_product(const prim::RunningProduct& scan, Operands inputs, Operands outputs) {
  scan_with<ProductIn>(scan.axis, inputs[0], outputs[0]);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(sum_targets, folds::run_sum);
void run(const prim::Scan& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(sum_targets)(primitive, inputs, outputs);
}
HWY_EXPORT_T(product_targets, folds::run_product);
void run(const prim::RunningProduct& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(product_targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(Scan);
UNCANNY_IMPLEMENT(RunningProduct);
}  // namespace uncanny::cpu
#endif
