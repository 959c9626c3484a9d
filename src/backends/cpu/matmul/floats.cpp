// Products whose factors are widened to float.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matmul/floats.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/matmul/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {
namespace {

struct FloatPacking {
  using Products = lanes::FloatProducts;
  static constexpr int64_t kPerWord = 1;
  static void left(const Product& product, const Block& block, float* to, int64_t pitch) {
    expand(product.left, block, to, pitch);
  }
  static constexpr auto right = expand_right;
};

void multiply_float_panels(const Product& product, const Block& block) {
  multiply_panels<CopiedWords<FloatPacking>>(product, block);
}

// Some rows of floats times some lines of the right factor.
struct Pass {
  const float* left;
  int64_t left_pitch;
  Factor right;
  Block block;  // of the right factor
  float* sums;
  int64_t sums_pitch;
  bool adds;
  int64_t bytes_ahead;  // to prefetch
};

// The block has whole tiles of columns.
template <typename T, int rows>
HWY_NOINLINE void add_rows(const Pass& pass) {
  const int64_t pitch = pass.right.pitch, ahead = pass.bytes_ahead;
  const int64_t vector_pitch = pass.right.index_of(0, kLanes);
  for (int64_t column = 0; column < pass.block.columns; column += kTileColumns) {
    const T* right =
        reinterpret_cast<const T*>(pass.right.data) + pass.right.index_of(pass.block.row, pass.block.column + column);
    Tile<lanes::FloatProducts, rows, kTileVectors> tile;
    tile.multiply(pass.left, pass.left_pitch, pass.block.rows, [=](int64_t step, int vector) HWY_ATTR {
      const T* from = right + step * pitch + vector * vector_pitch;
      __builtin_prefetch(reinterpret_cast<const uint8_t*>(from) + ahead);
      return load_floats<T>(from);
    });
    tile.store(pass.sums + column, pass.sums_pitch, pass.adds);
  }
}

// Sums stay in L1 while a few rows of the right factor at a time stream past. Strips are followed to their ends
// instead.
void multiply_by_rows(const Product& product, const Block& block) {
  constexpr int64_t kFewLines = 8;
  const Factor& right = product.right;
  const bool is_long = right.has_whole_lines() && product.n > kColumnUnit;
  const int64_t depth = is_long || right.is_quantized() ? kFewLines : 256;
  const int64_t width = even_piece(block.columns,
                                   !is_long                                 ? kColumnUnit
                                   : right.is_quantized() || block.rows > 2 ? 1024
                                                                            : 4096,
                                   kColumnUnit);
  const int64_t left_pitch = rounded_up(product.k, 16) | 16, sums_pitch = width + 16;
  const Scratch room((block.rows * (left_pitch + sums_pitch) + depth * width) * sizeof(float));
  float* const left = room.as<float>();
  float* const sums = left + block.rows * left_pitch;
  float* const copy = sums + block.rows * sums_pitch;
  expand(product.left, {block.row, block.rows, 0, product.k}, left, left_pitch);
  const auto add = [&](const Factor& from, const Block& part, int64_t k, float* to, int64_t ahead) HWY_ATTR {
    for (int64_t row = 0; row < block.rows; row += kTileRows) {
      const Pass pass = {left + row * left_pitch + k, left_pitch, from,   part,
                         to + row * sums_pitch,       sums_pitch, k != 0, ahead};
      with_float_type(from.dtype, [&]<typename T>() HWY_ATTR {
        with_constant<kTileRows>(block.rows - row, [&]<int rows>() HWY_ATTR { add_rows<T, rows>(pass); });
      });
    }
  };
  const int64_t ahead = (is_long ? kFewLines : 32) * right.pitch * bytes_of(right.dtype);
  for (int64_t column = block.column, end = column + block.columns; column < end; column += width) {
    const int64_t columns = std::min(width, end - column);
    const int64_t in_place = right.is_quantized() ? 0 : columns & -kTileColumns;
    for (int64_t k = 0; k < product.k; k += depth) {
      const int64_t lines = std::min(depth, product.k - k);
      if (in_place != 0) add(right, {k, lines, column, in_place}, k, sums, ahead);
      if (in_place == columns) continue;
      const int64_t copied = rounded_up(columns - in_place, kTileColumns);
      // What is left in a tile's unused columns could be denormal, and so slow.
      if (k == 0) std::fill_n(copy, lines * copied, 0.0F);
      expand_right(product, {k, lines, column + in_place, columns - in_place}, copy, copied);
      add({reinterpret_cast<const uint8_t*>(copy), copied, Factor::kStrip, Dtype::f32, false}, {0, lines, 0, copied}, k,
          sums + in_place, 0);
    }
    write_out(product, {block.row, block.rows, column, columns}, sums, sums_pitch);
  }
}

constexpr int kDotRows = kLanes == 16 ? 4 : 2;
constexpr int kDotColumns = 4;

// Each sum is a vector of partial ones.
template <typename T, int rows>
HWY_NOINLINE void add_columns(const Pass& pass) {
  const Floats d;
  const Factor right = pass.right;
  const int64_t depth = pass.block.rows, ahead = pass.bytes_ahead, left_pitch = pass.left_pitch;
  for (int64_t column = 0; column < pass.block.columns; column += kDotColumns) {
    const T* lines[kDotColumns];
    for (int i = 0; i < kDotColumns; ++i) {
      const int64_t line = pass.block.column + std::min(column + i, pass.block.columns - 1);
      lines[i] = reinterpret_cast<const T*>(right.data) + right.index_of(line, pass.block.row);
    }
    Tile<lanes::FloatProducts, rows, kDotColumns> tile;
    const auto add = [&](int64_t k, int64_t count) HWY_ATTR {
      FloatVector values[kDotColumns];
      for (int i = 0; i < kDotColumns; ++i) {
        const T* from = lines[i] + right.index_of(0, k);
        __builtin_prefetch(reinterpret_cast<const uint8_t*>(from) + ahead);
        values[i] = load_floats<T>(from, count);
      }
      tile.for_each([&](FloatVector& sum, int row, int i)
                        HWY_ATTR { sum = hn::MulAdd(hn::Load(d, pass.left + row * left_pitch + k), values[i], sum); });
    };
    int64_t k = 0;
    HWY_UNROLL(1)
    for (; k + kLanes <= depth; k += kLanes) add(k, kLanes);
    if (k < depth) add(k, depth - k);
    tile.store(pass.sums + column * kLanes, pass.sums_pitch, pass.adds);
  }
}

// Whole lines are followed to their ends. Strips are taken a few at a time, since the next line's lie beside them.
void multiply_by_columns(const Product& product, const Block& block) {
  const Factor& right = product.right;
  const int64_t depth = right.has_whole_lines() ? 16384 : 8 * Factor::kStrip;
  const int64_t width = right.has_whole_lines() ? kColumnUnit : 4 * kColumnUnit;
  // More rows than a tile has come back to the lines, which should still be in the cache.
  const int64_t stride = block.rows > kDotRows ? 16 : width;
  const int64_t left_pitch = rounded_up(product.k, 16) | 16, sums_pitch = (width + 1) * kLanes;
  const int64_t line_bytes = std::max<int64_t>(right.pitch * bytes_of(right.dtype), 1);
  const int64_t ahead = right.has_whole_lines() ? rounded_up(4096, kDotColumns * line_bytes) : 512;
  const Scratch room(block.rows * (left_pitch + sums_pitch) * sizeof(float));
  float* const left = room.as<float>();
  float* const sums = left + block.rows * left_pitch;
  expand(product.left, {block.row, block.rows, 0, product.k}, left, left_pitch);
  // A transposing copy pads with repeats, and the last vector of K must add nothing.
  for (int64_t row = 0; row < block.rows; ++row) {
    std::fill(left + row * left_pitch + product.k, left + row * left_pitch + rounded_up(product.k, kLanes), 0.0F);
  }
  for (int64_t column = block.column, end = column + block.columns; column < end; column += width) {
    const int64_t columns = std::min(width, end - column);
    for (int64_t k = 0; k < product.k; k += depth) {
      for (int64_t done = 0; done < columns; done += stride) {
        const Block part = {k, std::min(depth, product.k - k), column + done, std::min(stride, columns - done)};
        for (int64_t row = 0; row < block.rows; row += kDotRows) {
          const Pass pass = {left + row * left_pitch + k,
                             left_pitch,
                             right,
                             part,
                             sums + row * sums_pitch + done * kLanes,
                             sums_pitch,
                             k != 0,
                             ahead};
          with_float_type(right.dtype, [&]<typename T>() HWY_ATTR {
            with_constant<kDotRows>(block.rows - row, [&]<int rows>() HWY_ATTR { add_columns<T, rows>(pass); });
          });
        }
      }
    }
    for (float* row = sums; row < sums + block.rows * sums_pitch; row += sums_pitch) {
      for (int64_t i = 0; i < columns; i += kLanes) hn::Store(sums_of_lanes(row + i * kLanes), Floats(), row + i);
    }
    write_out(product, {block.row, block.rows, column, columns}, sums, sums_pitch);
  }
}

}  // namespace
}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::matmul {

HWY_EXPORT(multiply_float_panels);
HWY_EXPORT(multiply_by_rows);
HWY_EXPORT(multiply_by_columns);

void multiply_float_panels(const Product& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_float_panels)(product, block);
}
void multiply_by_rows(const Product& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_by_rows)(product, block);
}
void multiply_by_columns(const Product& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_by_columns)(product, block);
}

}  // namespace uncanny::cpu::matmul
#endif
