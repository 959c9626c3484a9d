// Copies runs and planes of elements of any dtype but INT4, on the calling thread. Nothing here touches a byte outside
// them. Steps are in bytes, as Walk gives them, and a source's may be 0.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "primitives/dtype.h"

namespace uncanny::cpu {

// Rows and columns of elements.
struct Plane {
  static Plane dense(void* data, Dtype dtype, int64_t columns) {
    return {static_cast<uint8_t*>(data), dtype, bytes_of(dtype), bytes_of(dtype) * columns};
  }
  // The same value everywhere. The scalar must outlive it.
  static Plane filled_with(const Scalar& value) {
    const bool is_real = kReals.has(value.dtype);
    return {const_cast<uint8_t*>(is_real ? reinterpret_cast<const uint8_t*>(&value.real)
                                         : reinterpret_cast<const uint8_t*>(&value.integer)),
            is_real                     ? Dtype::f64
            : value.dtype == Dtype::u64 ? Dtype::u64
                                        : Dtype::i64};
  }

  Plane from(int64_t row, int64_t column) const {
    return {data + row * row_step + column * step, dtype, step, row_step};
  }
  Plane transposed() const { return {data, dtype, row_step, step}; }
  bool has_dense_rows() const { return step == bytes_of(dtype); }
  bool has_dense_columns() const { return row_step == bytes_of(dtype) && step > row_step; }
  bool is_dense(int64_t rows, int64_t columns) const {
    return has_dense_rows() && (rows == 1 || row_step == step * columns);
  }

  uint8_t* data;
  Dtype dtype;
  int64_t step = 0, row_step = 0;
};

// A smaller output may well be in the cache, or be wanted there next.
inline constexpr int64_t kLeastStreamedBytes = 16 << 20;

// Converts as prim::Copy does. With `streams` it may write past the cache, and the caller ends with hwy::FlushStream().
void copy_plane(const Plane& to, const Plane& from, int64_t rows, int64_t columns, bool streams = false);

template <typename T>
  requires std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, int32_t> ||
               std::is_same_v<T, int64_t>
inline constexpr Dtype dtype_of =
    std::is_integral_v<T> ? (sizeof(T) == 4 ? Dtype::i32 : Dtype::i64) : (sizeof(T) == 4 ? Dtype::f32 : Dtype::f64);

template <typename T>
void load_run(T* to, const void* from, Dtype dtype, int64_t step, int64_t count) {
  copy_plane(Plane::dense(to, dtype_of<T>, count), {static_cast<uint8_t*>(const_cast<void*>(from)), dtype, step}, 1,
             count);
}

template <typename T>
void store_run(void* to, Dtype dtype, int64_t step, const T* from, int64_t count) {
  copy_plane({static_cast<uint8_t*>(to), dtype, step}, Plane::dense(const_cast<T*>(from), dtype_of<T>, count), 1,
             count);
}

// What is staged on its way passes through tiles of this many elements, a few of which fit in the first cache.
inline constexpr int64_t kTileElements = 2048;

// Calls `visit(row, column, rows, columns)` for each tile. Squarish ones suit planes whose columns are dense.
template <typename Visit>
void for_each_tile(int64_t rows, int64_t columns, bool squarish, const Visit& visit) {
  if (rows * columns <= kTileElements) return visit(int64_t{0}, int64_t{0}, rows, columns);
  const int64_t width = std::min(columns, squarish && rows >= 8 ? 64 : kTileElements);
  const int64_t height = kTileElements / width;
  for (int64_t row = 0; row < rows; row += height) {
    for (int64_t column = 0; column < columns; column += width) {
      visit(row, column, std::min(height, rows - row), std::min(width, columns - column));
    }
  }
}

}  // namespace uncanny::cpu
