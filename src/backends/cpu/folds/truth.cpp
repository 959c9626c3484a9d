// Any and all, as the greatest and the least byte.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/truth.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"
#include "primitives/truth.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

using Bytes = hn::ScalableTag<uint8_t>;
using ByteRow = Row<uint8_t, false, Bytes>;

constexpr int64_t kTile = 4096;
constexpr int64_t kRowPiece = 64 << 10, kColumnPiece = 256;

void along_rows(bool of_all, Matrix src, size_t rows, size_t length, Byte* results) {
  simd::Pacer pacer;
  const auto flipped = flipped_bits<Bytes>(of_all);
  for (size_t row = 0; row < rows; ++row) {
    const ByteRow x(src, row);
    const auto greatest = Pass{length, pacer}.fold<MaximumIn<Bytes>>(
        [&](auto so_far, auto at) UNCANNY_IN_LOOP { return hn::Max(so_far, hn::Xor(x.get(at), flipped)); });
    const auto is_zero = hn::Eq(greatest, flipped);
    results[row] = of_all ? hn::AllFalse(Bytes(), is_zero) : !hn::AllTrue(Bytes(), is_zero);
  }
}

void down_columns(bool of_all, Matrix src, size_t rows, size_t columns, Byte* results) {
  const auto flipped = flipped_bits<Bytes>(of_all);
  HWY_ALIGN uint8_t greatest[kTile];
  fold_columns<MaximumIn<Bytes>>(greatest, rows, columns, [&](size_t row, auto at) UNCANNY_IN_LOOP {
    return hn::Xor(ByteRow(src, row).get(at), flipped);
  });
  for_each_vector<Bytes>(columns, [&](auto at) UNCANNY_IN_LOOP {
    ByteRow(results).put(at, hn::Min(hn::Xor(hn::Load(Bytes(), greatest + at.index), flipped), hn::Set(Bytes(), 1)));
  });
}

// A long axis is cut into pieces for threads to share, whose results are folded in turn.
void fold(bool of_all, Byte* x, int64_t count, int64_t length, int64_t width, Byte* results) {
  const int64_t piece_length = width == 1 ? kRowPiece : kColumnPiece;
  const int64_t pieces = parts_of(length, piece_length), tiles = parts_of(width, kTile);
  if (width == 1 && pieces == 1) {
    return parallel_for(count, length + 64, [&](int64_t begin, int64_t end) {
      along_rows(of_all, {x + begin * length, static_cast<size_t>(length)}, end - begin, length, results + begin);
    });
  }
  const Scratch partials(pieces > 1 ? count * pieces * width : 0);
  Byte* const to = pieces > 1 ? partials.as<Byte>() : results;
  parallel_for(count * pieces * tiles, length * width / (pieces * tiles) + 64, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t piece = index / tiles, row = piece % pieces * piece_length, column = index % tiles * kTile;
      const Matrix src{x + (piece / pieces * length + row) * width + column, static_cast<size_t>(width)};
      const int64_t rows = std::min(piece_length, length - row);
      if (width == 1) {
        along_rows(of_all, src, 1, rows, to + piece);
      } else {
        down_columns(of_all, src, rows, std::min(kTile, width - column), to + piece * width + column);
      }
    }
  });
  if (pieces > 1) fold(of_all, to, count, pieces, width, results);
}

void run_truth(const prim::Truth& truth, Operands inputs, Operands outputs) {
  const Tensor& x = inputs[0];
  fold(truth.of_all, x.data, x.shape[0], x.shape[1], x.shape[2], outputs[0].data);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(truth_targets, folds::run_truth);
void run(const prim::Truth& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(truth_targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(Truth);
}  // namespace uncanny::cpu
#endif
