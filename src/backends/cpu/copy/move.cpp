// Moves elements without looking at them: rows, fills, transposes and strides.
#include "backends/cpu/copy/parts.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/copy/move.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/exact-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE {
namespace {

namespace lanes = simd::HWY_NAMESPACE;

void copy_rows(Plane to, Plane from, int64_t rows, int64_t bytes, bool streams) {
  if (to.data == from.data) return;
  const hn::ScalableTag<uint8_t> d;
  for (; bytes < 64 && rows != 0; --rows, to = to.from(1, 0), from = from.from(1, 0)) {
    copy_few(to.data, from.data, bytes);
  }
  // The C library knows when this CPU has a quicker instruction for long runs.
  for (; bytes >= 32 << 10 && !streams && rows != 0; --rows, to = to.from(1, 0), from = from.from(1, 0)) {
    std::memcpy(to.data, from.data, bytes);
  }
  for (; rows != 0; --rows, to = to.from(1, 0), from = from.from(1, 0)) {
    write_vectors<4>(to.data, bytes, streams, [&](auto at) UNCANNY_VECTOR_BODY { return at.load(d, from.data); });
  }
}

template <typename T>
void fill_rows(Plane to, Plane from, int64_t rows, int64_t columns, bool streams) {
  const hn::ScalableTag<T> d;
  for (; rows != 0; --rows, to = to.from(1, 0), from = from.from(1, 0)) {
    T element;
    std::memcpy(&element, from.data, sizeof element);
    const auto value = hn::Set(d, element);
    write_vectors<4>(to.data, columns, streams, [&](auto /*at*/) UNCANNY_VECTOR_BODY { return value; });
  }
}

// Gathers and scatters are no quicker than this.
template <size_t size>
void move_singly(Plane to, Plane from, int64_t rows, int64_t columns) {
  const auto move = [](Plane to, Plane from, int64_t rows, int64_t columns) {
    for (; rows != 0; --rows, to = to.from(1, 0), from = from.from(1, 0)) {
      HWY_UNROLL(4)
      for (int64_t i = 0; i < columns; ++i) std::memmove(to.data + i * to.step, from.data + i * from.step, size);
    }
  };
  if (columns >= 8 || rows <= columns) return move(to, from, rows, columns);
  for (int64_t row = 0; row < rows; row += 128) {
    move(to.from(row, 0).transposed(), from.from(row, 0).transposed(), columns, std::min<int64_t>(128, rows - row));
  }
}

// The last element is left over, since the vectors would read the gap after it.
template <typename T>
void take_every_other(Plane to, Plane from, int64_t rows, int64_t columns) {
  const hn::ScalableTag<T> d;
  constexpr int64_t n = hn::MaxLanes(d);
  const int64_t whole = (columns - 1) / n * n;
  for (int64_t row = 0; row < rows; ++row) {
    const uint8_t* source = from.from(row, 0).data;
    for (int64_t i = 0; i < whole; i += n) {
      const auto even = hn::ConcatEven(d, lanes::load(d, source, 2 * i + n), lanes::load(d, source, 2 * i));
      lanes::store(even, d, to.from(row, 0).data, i);
    }
    move_singly<sizeof(T)>(to.from(row, whole), from.from(row, whole), 1, columns - whole);
  }
}

template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const uint8_t* first, int64_t step) {
  if constexpr (D().MaxBytes() == 16) {
    return lanes::load(d, first, 0);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, first + half.MaxBytes() / 16 * step, step), load_blocks(half, first, step));
  }
}

// Makes a vector for each of as many rows as 16 bytes have elements. The loads do what would cross 128-bit blocks, and
// perfect shuffles within the blocks do the rest.
template <class D>
HWY_INLINE void transpose_vectors(D d, const Plane& to, const Plane& from, bool streams) {
  constexpr size_t n = 16 / sizeof(hn::TFromD<D>);
  constexpr size_t rounds = hwy::FloorLog2(n);
  hn::Vec<D> vectors[rounds + 1][n];
  HWY_UNROLL(16)
  for (size_t i = 0; i < n; ++i) vectors[0][i] = load_blocks(d, from.data + i * from.step, n * from.step);
  HWY_UNROLL(4)
  for (size_t round = 0; round < rounds; ++round) {
    HWY_UNROLL(8)
    for (size_t i = 0; i < n / 2; ++i) {
      vectors[round + 1][2 * i] = hn::InterleaveLower(d, vectors[round][i], vectors[round][i + n / 2]);
      vectors[round + 1][2 * i + 1] = hn::InterleaveUpper(d, vectors[round][i], vectors[round][i + n / 2]);
    }
  }
  HWY_UNROLL(16)
  for (size_t i = 0; i < n; ++i) WholeVector{0, streams}.store(vectors[rounds][i], to.data + i * to.row_step);
}

// The last of each kind overlaps the one before it.
template <class D>
void transpose_tile(D d, Plane to, Plane from, int64_t rows, int64_t columns, bool streams) {
  constexpr int64_t height = 16 / sizeof(hn::TFromD<D>);
  constexpr int64_t width = hn::MaxLanes(D());
  streams &= (reinterpret_cast<uintptr_t>(to.data) | to.row_step | columns * to.step) % 64 == 0;
  for (int64_t y = 0; y < rows; y += height) {
    for (int64_t x = 0; x < columns; x += width) {
      const int64_t row = std::min(y, rows - height);
      const int64_t column = std::min(x, columns - width);
      transpose_vectors(d, to.from(row, column), from.from(row, column), streams);
    }
  }
}

// Each dense column of a tile, of a vector's length at least, is read once and whole. `next` is where the next tile is.
Plane gathered(uint8_t* buffer, const Plane& from, int64_t bytes, int64_t columns, int64_t next) {
  const hn::ScalableTag<uint8_t> d;
  constexpr int64_t n = hn::MaxLanes(d);
  for (int64_t column = 0; column < columns; ++column) {
    const uint8_t* source = from.from(0, column).data;
    for (int64_t i = 0; i < bytes; i += n) {
      const int64_t at = std::min(i, bytes - n);
      if (next != 0) __builtin_prefetch(source + at + next, 0, 2);
      lanes::store(lanes::load(d, source, at), d, buffer, column * bytes + at);
    }
  }
  return {buffer, from.dtype, bytes, from.row_step};
}

template <typename T>
void transpose(const Plane& to, const Plane& from, int64_t rows, int64_t columns, bool streams) {
  constexpr int64_t size = sizeof(T);
  constexpr int64_t side = std::min<int64_t>(256 / size, 128);
  alignas(64) uint8_t buffer[side * side * size];
  // Columns that are a large power of two apart would drive each other out of the cache before they were used up.
  const bool gathers = streams || (from.step % 1024 == 0 && columns > 8);
  for (int64_t row = 0; row < rows; row += side) {
    for (int64_t column = 0; column < columns; column += side) {
      const int64_t height = std::min(side, rows - row);
      const int64_t width = std::min(side, columns - column);
      Plane source = from.from(row, column);
      if (gathers && height * size >= HWY_MAX_BYTES) {
        source = gathered(buffer, source, height * size, width, streams ? side * from.step : 0);
      }
      if (height * size < 16 || width * size < 16) {
        move_singly<size>(to.from(row, column), source, height, width);
      } else if (width * size < HWY_MAX_BYTES) {
        transpose_tile(hn::Full128<T>(), to.from(row, column), source, height, width, false);
      } else {
        transpose_tile(hn::ScalableTag<T>(), to.from(row, column), source, height, width, streams);
      }
    }
  }
}

template <typename T>
void move_as(const Plane& to, const Plane& from, int64_t rows, int64_t columns, bool streams) {
  constexpr int64_t size = sizeof(T);
  if (to.step == size) {
    if (from.step == 0 && (columns >= 8 || rows <= columns)) return fill_rows<T>(to, from, rows, columns, streams);
    if (from.step != 0 && from.row_step == size && rows * size >= 16)
      return transpose<T>(to, from, rows, columns, streams);
    if (from.step == 2 * size && columns >= 32) return take_every_other<T>(to, from, rows, columns);
  } else if (to.row_step == size && from.step == size) {
    return transpose<T>(to.transposed(), from.transposed(), columns, rows, false);
  }
  move_singly<size>(to, from, rows, columns);
}

void move(const Plane& to, const Plane& from, int64_t rows, int64_t columns, bool streams) {
  const int64_t size = bytes_of(to.dtype);
  if (to.step == size && from.step == size) return copy_rows(to, from, rows, columns * size, streams);
  if (size == 1) return move_as<uint8_t>(to, from, rows, columns, streams);
  if (size == 2) return move_as<uint16_t>(to, from, rows, columns, streams);
  if (size == 4) return move_as<uint32_t>(to, from, rows, columns, streams);
  if (size == 8) return move_as<uint64_t>(to, from, rows, columns, streams);
  move_singly<16>(to, from, rows, columns);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
HWY_EXPORT(move);
void move_plane(const Plane& to, const Plane& from, int64_t rows, int64_t columns, bool streams) {
  HWY_DYNAMIC_DISPATCH(move)(to, from, rows, columns, streams);
}
}  // namespace uncanny::cpu
#endif
