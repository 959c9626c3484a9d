// The loops of a product of many rows. A piece of the left factor stays in L2 while panels of the right one pass by.
//
// An Arithmetic is made from the product and the room that it asks for, and has
//   kDepth, kDepthUnit, kColumns        the most of K and of N in a pass
//   kRoomWords, kCopiesLeft
//   take_left(block), take_right(block)
//   multiply<rows, vectors>(row, sums, pitch, adds, prefetcher)
//                                       a tile of what it has taken, into rows of sums
#if defined(UNCANNY_CPU_MATMUL_PANELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_MATMUL_PANELS_INL_H
#undef UNCANNY_CPU_MATMUL_PANELS_INL_H
#else
#define UNCANNY_CPU_MATMUL_PANELS_INL_H
#endif

#include "backends/cpu/matmul/pack-inl.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {

HWY_INLINE void prefetch_output(const Grid& out, const Block& tile) {
  const int64_t size = bytes_of(out.dtype);
  const uint8_t* line = out.at(tile.row, tile.column);
  for (int64_t row = 0; row < tile.rows; ++row, line += out.row_step * size) {
    for (int64_t byte = 0; byte < tile.columns * size; byte += 64) __builtin_prefetch(line + byte, 1);
  }
}

HWY_INLINE bool is_plain(const Product& product, const Block& tile) {
  return tile.columns == kTileColumns && product.out.column_step == 1 && product.addend.data == nullptr &&
         product.alpha == 1;
}

// With a short K this is a good part of the work, so the usual case is done here, with this target's own conversions.
HWY_INLINE void write_tile(const Product& product, const Block& tile, float* sums) {
  const Grid out = product.out;
  if (!is_plain(product, tile)) return write_out(product, tile, sums, kTileColumns);
  with_float_type(out.dtype, [&]<typename T>() HWY_ATTR {
    uint8_t* to = out.at(tile.row, tile.column);
    for (int64_t rows = tile.rows; rows > 0; --rows, sums += kTileColumns, to += out.row_step * sizeof(T)) {
      const auto rounded = [&](int64_t i) HWY_ATTR { return lanes::narrow<T>(Floats(), hn::Load(Floats(), sums + i)); };
      for (int64_t i = 0; i < kTileColumns; i += 2 * kLanes) {
        lanes::store_pair(rounded(i), rounded(i + kLanes), hn::Rebind<lanes::Stored<T>, Floats>(), to, i);
      }
    }
  });
}

template <class Arithmetic>
void multiply_panels(const Product& product, const Block& block) {
  const int64_t depth = even_piece(product.k, Arithmetic::kDepth, Arithmetic::kDepthUnit);
  const int64_t width = even_piece(block.columns, Arithmetic::kColumns, kColumnUnit);
  const int64_t last_column = block.column + block.columns;
  const bool keeps_sums = depth < product.k;
  const Scratch room((Arithmetic::kRoomWords + (keeps_sums ? block.rows * width : kTileRows * kTileColumns)) * 4);
  Arithmetic arithmetic(product, room.as<float>());
  const auto panel_at = [&](int64_t k, int64_t column) {
    return Block{k, std::min(depth, product.k - k), column, std::min(kTileColumns, last_column - column)};
  };
  for (int64_t first = block.column; first < last_column; first += width) {
    const int64_t end = std::min(first + width, last_column);
    for (int64_t k = 0; k < product.k; k += depth) {
      const bool is_last = k + depth >= product.k;
      if (keeps_sums || first == block.column)
        arithmetic.take_left({block.row, block.rows, k, std::min(depth, product.k - k)});
      float* sums = room.as<float>() + Arithmetic::kRoomWords;
      for (int64_t column = first; column < end; column += kTileColumns) {
        const Block panel = panel_at(k, column);
        arithmetic.take_right(panel);
        const Block next = column + kTileColumns < end ? panel_at(k, column + kTileColumns)
                           : is_last                   ? panel_at(0, end)
                                                       : panel_at(k + depth, first);
        Prefetcher prefetcher(product.right, next);
        bool left_is_due = Arithmetic::kCopiesLeft && keeps_sums && column + kTileColumns >= end;
        for (int64_t row = 0; row < block.rows; row += kTileRows) {
          const Block tile = {block.row + row, std::min<int64_t>(kTileRows, block.rows - row), column, panel.columns};
          if (left_is_due && prefetcher.is_done()) {
            prefetcher = Prefetcher(product.left, {block.row, block.rows, next.row, next.rows});
            left_is_due = false;
          }
          if (is_last) prefetch_output(product.out, tile);
          const bool is_direct = !keeps_sums && product.out.dtype == Dtype::f32 && is_plain(product, tile);
          float* const to = is_direct ? reinterpret_cast<float*>(product.out.at(tile.row, column)) : sums;
          with_constant<kTileVectors>(pieces_of(tile.columns, kLanes), [&]<int vectors>() HWY_ATTR {
            with_constant<kTileRows>(tile.rows, [&]<int rows>() HWY_ATTR {
              arithmetic.template multiply<rows, vectors>(row, to, is_direct ? product.out.row_step : kTileColumns,
                                                          k != 0, prefetcher);
            });
          });
          if (is_last && !is_direct) write_tile(product, tile, sums);
          if (keeps_sums) sums += tile.rows * kTileColumns;
        }
      }
    }
  }
}

// For factors that are both copied to words, with `Packing::kPerWord` steps along K in each.
template <class Packing>
class CopiedWords {
 public:
  static constexpr int64_t kSteps = 256;
  static constexpr int64_t kDepthUnit = 16 * Packing::kPerWord;
  static constexpr int64_t kDepth = kSteps * Packing::kPerWord;
  static constexpr int64_t kColumns = 1024;
  static constexpr bool kCopiesLeft = true;
  static constexpr int64_t kLeftPitch = kSteps + 16;
  static constexpr int64_t kRoomWords = kSteps * kTileColumns + kMostPanelRows * kLeftPitch;

  CopiedWords(const Product& product, float* room)
      : product_(product), panel_(room), left_(room + kSteps * kTileColumns) {}

  void take_left(const Block& block) { Packing::left(product_, block, left_, kLeftPitch); }
  void take_right(const Block& block) {
    steps_ = pieces_of(block.rows, Packing::kPerWord);
    Packing::right(product_, block, panel_, kTileColumns);
  }

  template <int rows, int vectors>
  HWY_NOINLINE void multiply(int64_t row, float* sums, int64_t pitch, bool adds, Prefetcher& prefetcher) const {
    Prefetcher in_registers = prefetcher;
    Tile<typename Packing::Products, rows, vectors> tile;
    tile.multiply(left_ + row * kLeftPitch, kLeftPitch, steps_, [&, panel = panel_](int64_t step, int vector) HWY_ATTR {
      if (vector % 2 == 0) in_registers.fetch_next();
      return hn::Load(Floats(), panel + step * kTileColumns + vector * kLanes);
    });
    tile.store(sums, pitch, adds);
    prefetcher = in_registers;
  }

 private:
  const Product& product_;
  float *panel_, *left_;
  int64_t steps_ = 0;
};

}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
