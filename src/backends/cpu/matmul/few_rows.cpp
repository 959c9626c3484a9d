// Products of a few rows, which go as fast as memory gives up the right factor. It is read where it lies, several
// lines at once, but prefetched in the order of its addresses: DRAM is a third slower for interleaved streams.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matmul/few_rows.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/matmul/pack-inl.h"
#include "backends/cpu/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {
namespace {

// Some rows of floats times a block of the right factor.
struct Pass {
  const float* left;
  int64_t left_pitch;
  Factor right;
  Block block;
  float* sums;
  int64_t sums_pitch;
  bool adds;
  const float *scales = nullptr, *offsets = nullptr;  // of each column, if it is quantised
};

// Down the factor, and then across.
Block block_after(const Block& block, int64_t k) {
  if (block.row + block.rows < k) return {block.row + block.rows, block.rows, block.column, block.columns};
  return {0, std::min(block.rows, k), block.column + block.columns, block.columns};
}

struct Nibble {};

template <typename T>
constexpr int kBits = std::is_same_v<T, Nibble> ? 4 : 8 * sizeof(T);

// The block has whole tiles of columns.
template <typename T, int rows>
HWY_NOINLINE void add_rows(const Pass pass, Prefetcher& prefetcher) {
  constexpr int kVectorsPerLine = 512 / kBits<T> / kLanes;
  const int64_t pitch = pass.right.pitch * kBits<T> / 8, vector_pitch = pass.right.index_of(0, kLanes) * kBits<T> / 8;
  Prefetcher in_registers = prefetcher;
  for (int64_t column = 0; column < pass.block.columns; column += kTileColumns) {
    const uint8_t* right =
        pass.right.data + (pass.right.index_of(pass.block.row, pass.block.column + column) * kBits<T> >> 3);
    Tile<lanes::FloatProducts, rows, kTileVectors> tile;
    tile.multiply(pass.left, pass.left_pitch, pass.block.rows, [&](int64_t step, int vector) HWY_ATTR {
      if ((step * kTileVectors + vector) % kVectorsPerLine == 0) in_registers.fetch_next<3>();
      if constexpr (kBits<T> > 8) {
        return load_floats<T>(right + step * pitch + vector * vector_pitch);
      } else {
        const int64_t at = column + vector * kLanes;
        const FloatVector whole = load_integers<kBits<T>>(right + step * pitch, vector * kLanes, kLanes);
        return hn::Mul(hn::Add(whole, hn::Load(Floats(), pass.offsets + at)), hn::Load(Floats(), pass.scales + at));
      }
    });
    tile.store(pass.sums + column, pass.sums_pitch, pass.adds);
  }
  prefetcher = in_registers;
}

void add_all_rows(Pass pass, int64_t count, Prefetcher& prefetcher) {
  const auto add = [&]<typename T>() HWY_ATTR {
    with_constant<kTileRows>(count, [&]<int rows>() HWY_ATTR { add_rows<T, rows>(pass, prefetcher); });
  };
  for (; count > 0;
       count -= kTileRows, pass.left += kTileRows * pass.left_pitch, pass.sums += kTileRows * pass.sums_pitch) {
    if (pass.right.dtype == Dtype::i8) {
      add.template operator()<int8_t>();
    } else if (pass.right.dtype == Dtype::i4) {
      add.template operator()<Nibble>();
    } else {
      with_float_type(pass.right.dtype, add);
    }
  }
}

// Sums stay in the cache while a few rows of the right factor at a time stream past. Strips, and rows that are as
// short, are followed further down. A pass stays within one group of scales.
void multiply_by_rows(const Product& product, const Block& block) {
  const Factor& right = product.right;
  const bool is_long = right.has_whole_lines() && product.n > kColumnUnit, is_quantized = right.is_quantized();
  // The fewer lines at once, the faster they come, but the more often sums go to and from the cache.
  const int64_t few_lines = product.m > 4 ? 16 : product.m > 2 || is_quantized ? 8 : 2 * product.m;
  // But one row of floats takes so little arithmetic that the CPU's own prefetcher does better, on many lines at once.
  const bool is_left_to_cpu = is_long && product.m == 1 && right.dtype == Dtype::f32;
  const int64_t depth = is_left_to_cpu ? 12 : is_long ? few_lines : is_quantized ? WholeRows::kRun : 256;
  const int64_t width = even_piece(block.columns,
                                   is_long ? (product.m > 4   ? 512
                                              : product.m > 1 ? 2048
                                                              : 4096)
                                           : kColumnUnit,
                                   kColumnUnit);
  const int64_t left_pitch = rounded_up(product.k, 16) | 16, sums_pitch = width + 16;
  const Scratch room((block.rows * (left_pitch + sums_pitch) + 2 * width + depth * kTileColumns) * sizeof(float));
  float* const left = room.as<float>();
  float* const sums = left + block.rows * left_pitch;
  float* const scales = sums + block.rows * sums_pitch;
  float* const offsets = scales + width;
  float* const edge = offsets + width;
  expand(product.left, {block.row, block.rows, 0, product.k}, left, left_pitch);
  if (is_quantized) std::fill_n(offsets, width, 0.0F);
  for (int64_t column = block.column, end = column + block.columns; column < end; column += width) {
    const int64_t columns = std::min(width, end - column), whole = columns & -kTileColumns;
    for (int64_t k = 0; k < product.k; k += depth) {
      const int64_t lines = std::min(depth, product.k - k);
      if (is_quantized && k % product.group == 0 && whole != 0) {
        product.scales.read(k / product.group, column, whole, scales);
        if (product.offsets.data != nullptr) product.offsets.read(k / product.group, column, whole, offsets);
      }
      Prefetcher prefetcher(right, is_left_to_cpu ? Block{} : block_after({k, depth, column, columns}, product.k));
      if (whole != 0) {
        add_all_rows(
            {left + k, left_pitch, right, {k, lines, column, whole}, sums, sums_pitch, k != 0, scales, offsets},
            block.rows, prefetcher);
      }
      if (whole == columns) continue;
      // What is left in a tile's unused columns could be denormal, and so slow.
      if (k == 0) std::fill_n(edge, lines * kTileColumns, 0.0F);
      expand_right(product, {k, lines, column + whole, columns - whole}, edge, kTileColumns);
      const Factor copy = {reinterpret_cast<const uint8_t*>(edge), kTileColumns, Factor::kStrip, Dtype::f32, false};
      add_all_rows({left + k, left_pitch, copy, {0, lines, 0, kTileColumns}, sums + whole, sums_pitch, k != 0},
                   block.rows, prefetcher);
    }
    write_out(product, {block.row, block.rows, column, columns}, sums, sums_pitch);
  }
}

constexpr int kDotRows = kLanes == 16 ? 4 : 2;
constexpr int kDotColumns = 4;

// Each sum is a vector of partial ones. With several passes over the same lines, they share the prefetching.
template <typename T, int rows>
HWY_NOINLINE void add_columns(const Pass pass, int passes, Prefetcher& prefetcher) {
  constexpr int kLinesPerStep = std::max<int>(kDotColumns * kLanes * sizeof(T) / 64, 1);
  Prefetcher in_registers = prefetcher;
  for (int64_t column = 0; column < pass.block.columns; column += kDotColumns) {
    const T* lines[kDotColumns];
    for (int i = 0; i < kDotColumns; ++i) {
      const int64_t line = pass.block.column + std::min(column + i, pass.block.columns - 1);
      lines[i] = reinterpret_cast<const T*>(pass.right.data) + pass.right.index_of(line, pass.block.row);
    }
    Tile<lanes::FloatProducts, rows, kDotColumns> tile;
    const auto add = [&](int64_t k, int64_t count) HWY_ATTR {
      for (int i = 0; i < kLinesPerStep; ++i) {
        if (i * passes < kLinesPerStep) in_registers.fetch_next<3>();
      }
      FloatVector values[kDotColumns];
      for (int i = 0; i < kDotColumns; ++i) values[i] = load_floats<T>(lines[i] + pass.right.index_of(0, k), count);
      tile.for_each([&](FloatVector& sum, int row, int i) HWY_ATTR {
        sum = hn::MulAdd(hn::Load(Floats(), pass.left + row * pass.left_pitch + k), values[i], sum);
      });
    };
    int64_t k = 0;
    HWY_UNROLL(1)
    for (; k + kLanes <= pass.block.rows; k += kLanes) add(k, kLanes);
    if (k < pass.block.rows) add(k, pass.block.rows - k);
    tile.store(pass.sums + column * kLanes, pass.sums_pitch, pass.adds);
  }
  prefetcher = in_registers;
}

// Whole lines are followed to their ends. Strips are taken a few at a time, since the next line's lie beside them.
void multiply_by_columns(const Product& product, const Block& block) {
  const Factor& right = product.right;
  const int64_t depth = right.has_whole_lines() ? 16384 : (product.m > 2 ? 8 : 4) * Factor::kStrip;
  const int64_t width = right.has_whole_lines() ? kColumnUnit : 2 * kColumnUnit;
  const int passes = static_cast<int>(pieces_of(block.rows, kDotRows));
  // Later passes come back to the lines, which should still be in the cache.
  const int64_t stride = passes > 1 && right.has_whole_lines() ? 2 * kDotColumns : width;
  const int64_t lines_ahead =
      std::max<int64_t>(passes > 1 ? stride : kDotColumns, 8192 / (product.k * bytes_of(right.dtype)));
  const int64_t left_pitch = rounded_up(product.k, 16) | 16, sums_pitch = (width + 1) * kLanes;
  const Scratch room(block.rows * (left_pitch + sums_pitch) * sizeof(float));
  float* const left = room.as<float>();
  float* const sums = left + block.rows * left_pitch;
  expand(product.left, {block.row, block.rows, 0, product.k}, left, left_pitch);
  // A transposing copy pads with repeats, and the last vector of K must add nothing.
  for (int64_t row = 0; row < block.rows && product.left.lines_are_columns; ++row) {
    std::fill(left + row * left_pitch + product.k, left + row * left_pitch + rounded_up(product.k, kLanes), 0.0F);
  }
  for (int64_t column = block.column, end = column + block.columns; column < end; column += width) {
    const int64_t columns = std::min(width, end - column);
    for (int64_t k = 0; k < product.k; k += depth) {
      const int64_t length = std::min(depth, product.k - k);
      Prefetcher prefetcher(right, right.has_whole_lines() ? Block{k, length, column + lines_ahead, columns}
                                                           : block_after({k, depth, column, columns}, product.k));
      for (int64_t done = 0; done < columns; done += stride) {
        const Block part = {k, length, column + done, std::min(stride, columns - done)};
        for (int64_t row = 0; row < block.rows; row += kDotRows) {
          const Pass pass = {left + row * left_pitch + k,
                             left_pitch,
                             right,
                             part,
                             sums + row * sums_pitch + done * kLanes,
                             sums_pitch,
                             k != 0};
          with_float_type(right.dtype, [&]<typename T>() HWY_ATTR {
            with_constant<kDotRows>(block.rows - row,
                                    [&]<int rows>() HWY_ATTR { add_columns<T, rows>(pass, passes, prefetcher); });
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

void multiply_two_lines(const Product& product, const Block& block) {
  constexpr int64_t kParts = 4;
  FloatVector parts[kParts] = {};
  with_float_type(product.left.dtype, [&]<typename T>() HWY_ATTR {
    const auto add = [left = product.left.data, right = product.right.data](int64_t k, int64_t count,
                                                                            FloatVector& sum) HWY_ATTR {
      sum = hn::MulAdd(load_floats<T>(left + k * sizeof(T), count), load_floats<T>(right + k * sizeof(T), count), sum);
    };
    int64_t k = 0;
    for (; k + kParts * kLanes <= product.k; k += kParts * kLanes) {
      for (int64_t i = 0; i < kParts; ++i) add(k + i * kLanes, kLanes, parts[i]);
    }
    for (; k < product.k; k += kLanes) add(k, product.k - k, parts[0]);
  });
  HWY_ALIGN float sums[kColumnUnit] = {
      hn::ReduceSum(Floats(), hn::Add(hn::Add(parts[0], parts[1]), hn::Add(parts[2], parts[3])))};
  write_out(product, block, sums, 0);
}

}  // namespace
}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::matmul {

HWY_EXPORT(multiply_by_rows);
HWY_EXPORT(multiply_by_columns);
HWY_EXPORT(multiply_two_lines);

void multiply_two_lines(const Product& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_two_lines)(product, block);
}
void multiply_by_rows(const Product& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_by_rows)(product, block);
}
void multiply_by_columns(const Product& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_by_columns)(product, block);
}

}  // namespace uncanny::cpu::matmul
#endif
