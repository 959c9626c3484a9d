// Running sums, along rows or down columns.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/scan.cpp"
#include "primitives/scan.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"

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

template <size_t gap = 1, class V>
HWY_INLINE V running_sums(V x) {
  constexpr hn::DFromV<V> d;
  if constexpr (gap >= hn::MaxLanes(d)) {
    return x;
  } else if constexpr (HWY_TARGET > HWY_AVX3) {
    return running_sums<2 * gap>(hn::Add(x, hn::SlideUpLanes(d, x, gap)));
  } else {
    // Highway slides with VEXPAND here, which takes several times as long.
    constexpr hn::RebindToUnsigned<decltype(d)> du;
    const auto from = hn::And(hn::Iota(du, hn::MaxLanes(d) - gap), hn::Set(du, hn::MaxLanes(d) - 1));
    const auto turned = hn::TableLookupLanes(x, hn::IndicesFromVec(d, from));
    return running_sums<2 * gap>(hn::IfThenElse(hn::FirstN(d, gap), x, hn::Add(x, turned)));
  }
}

template <typename T>
void scan_rows(Matrix src, Matrix dst, size_t rows, size_t length, bool streams) {
  constexpr hn::ScalableTag<Total<T>> d;
  constexpr size_t n = hn::MaxLanes(d);
  for (size_t row = 0; row < rows; ++row) {
    const RowOf<T> x(src, row);
    const Lookahead<T> next(src, row);
    auto carried = hn::Zero(d);
    write_row<T>(dst.first + row * dst.pitch, length, streams, [&](auto at) UNCANNY_IN_LOOP {
      next.fetch(at);
      return in_wide_lanes<T>(x.get(at), [&](auto sums, size_t) UNCANNY_IN_LOOP {
        sums = running_sums(sums);
        const auto before = carried;
        carried = hn::Add(carried, hn::BroadcastLane<n - 1>(sums));
        return hn::Add(before, sums);
      });
    });
  }
  if (streams) hwy::FlushStream();
}

template <typename T>
void scan_columns(Matrix src, Matrix dst, size_t rows, size_t columns, bool streams) {
  constexpr hn::ScalableTag<Total<T>> d;
  HWY_ALIGN Total<T> totals[kTile + kLanes];
  std::fill_n(totals, columns + kLanes, 0);
  for (size_t row = 0; row < rows; ++row) {
    const RowOf<T> x(src, row);
    const Lookahead<T> next(src, row, columns, 2);
    write_row<T>(dst.first + row * dst.pitch, columns, streams, [&](auto at) UNCANNY_IN_LOOP {
      next.fetch(at);
      return in_wide_lanes<T>(x.get(at), [&](auto values, size_t offset) UNCANNY_IN_LOOP {
        Total<T>* total = totals + at.index + at.ahead + offset;
        const auto sums = hn::Add(hn::LoadU(d, total), values);
        hn::StoreU(sums, d, total);
        return sums;
      });
    });
  }
  if (streams) hwy::FlushStream();
}

template <typename T>
void scan_as(int axis, const Tensor& input, const Tensor& output) {
  const Lines lines(input, axis, axis + 1);
  const Walk<1> walk({&input}, axis);
  const bool streams = lines.streams_to(output);
  if (lines.width == 1) {
    const size_t pitch = lines.matrix_bytes();
    return share_runs(walk, 16 * lines.length, [&](const auto& at, int64_t first, int64_t count) {
      scan_rows<T>({at[0], static_cast<size_t>(walk.steps()[0])}, {output.data + first * pitch, pitch}, count,
                   lines.length, streams);
    });
  }
  const size_t pitch = lines.width * sizeof(T);
  const int64_t tile = lines.tile_width(kTile);
  share_parts(
      walk, parts_of(lines.width, tile), 8 * lines.length * tile, [&](Byte* matrix, int64_t position, int64_t part) {
        const int64_t offset = part * tile * sizeof(T);
        scan_columns<T>({matrix + offset, pitch}, {output.data + position * lines.matrix_bytes() + offset, pitch},
                        lines.length, std::min(tile, lines.width - part * tile), streams);
      });
}

void run_scan(const prim::Scan& scan, Operands inputs, Operands outputs) {
  if (inputs[0].dtype == Dtype::i64) return scan_as<int64_t>(scan.axis, inputs[0], outputs[0]);
  with_real(inputs[0].dtype, [&]<typename T>(T) { scan_as<T>(scan.axis, inputs[0], outputs[0]); });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(targets, folds::run_scan);
void run(const prim::Scan& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(Scan);
}  // namespace uncanny::cpu
#endif
