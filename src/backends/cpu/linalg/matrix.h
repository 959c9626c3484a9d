// Matrices of float or double, and the few vector kernels on which the factorisations are built.
#pragma once

#include <cmath>
#include <cstring>
#include <span>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"
#include "backends/cpu/walk.h"

namespace uncanny::cpu::linalg {

// A line this short goes faster element by element, since a load must wait for a store of a part of a vector.
inline constexpr int64_t kFew = 6;
#define UNCANNY_FEW_TIMES _Pragma("clang loop vectorize(disable) unroll(disable)")

// A view. Its steps count elements, and may be negative.
template <typename T>
struct Matrix {
  T& operator()(int64_t row, int64_t column) const { return first[row * down + column * across]; }

  Matrix block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {first + row * down + column * across, height, width, down, across};
  }
  Matrix from(int64_t row, int64_t column) const { return block(row, column, rows - row, columns - column); }
  Matrix rows_between(int64_t begin, int64_t end) const { return block(begin, 0, end - begin, columns); }
  Matrix columns_between(int64_t begin, int64_t end) const { return block(0, begin, rows, end - begin); }
  Matrix transposed() const { return {first, columns, rows, across, down}; }
  Matrix upside_down() const { return {first + (rows - 1) * down, rows, columns, -down, across}; }
  bool is_empty() const { return rows == 0 || columns == 0; }

  // Each is for a matrix whose rows, or whose columns, are contiguous.
  std::span<T> row(int64_t index) const { return std::span(first + index * down, columns); }
  std::span<T> column(int64_t index) const { return transposed().row(index); }

  Plane plane() const {
    constexpr int64_t kSize = sizeof(T);
    return {reinterpret_cast<uint8_t*>(first), dtype_of<T>, across * kSize, down * kSize};
  }
  void read(const Plane& source) const { copy(plane(), source); }
  void write(const Plane& target) const { copy(target, plane()); }
  void copy(const Plane& to, const Plane& from) const {
    if (is_empty()) return;
    if (rows * columns > kFew * kFew || to.dtype != from.dtype) return copy_plane(to, from, rows, columns);
    for (int64_t i = 0; i < rows; ++i) {
      UNCANNY_FEW_TIMES
      for (int64_t j = 0; j < columns; ++j) std::memcpy(to.from(i, j).data, from.from(i, j).data, sizeof(T));
    }
  }

  T* first;
  int64_t rows, columns, down, across;
};

// A matrix of zeros in scratch memory. Each line is followed by zeros, up to a whole number of strips.
template <typename T>
class Zeros : Scratch, public Matrix<T> {
 public:
  static constexpr int64_t kStrip = 128 / sizeof(T);
  enum Lines : bool { by_columns, by_rows };

  Zeros(int64_t rows, int64_t columns, Lines lines = by_columns)
      : Scratch(size_for(lines == by_rows ? rows : columns, lines == by_rows ? columns : rows) * sizeof(T)),
        Matrix<T>{as<T>(), rows, columns, lines == by_rows ? size_for(1, columns) : 1,
                  lines == by_rows ? 1 : size_for(1, rows)} {
    std::fill_n(this->first, lines == by_rows ? rows * this->down : columns * this->across, T{});
  }

 private:
  // An odd number of strips spreads the lines over the cache's sets.
  static int64_t size_for(int64_t lines, int64_t length) {
    return lines * (((length + kStrip - 1) & -kStrip) | kStrip);
  }
};

// The kernels behind the next three functions.
namespace in_vectors {
template <typename T>
void add_product(const Matrix<T>& c, T alpha, const Matrix<T>& a, const Matrix<T>& b);
template <typename T>
T largest_magnitude(std::span<T> values);
template <typename T>
void divide(std::span<T> values, T divisor);
}  // namespace in_vectors

// c += alpha a b, on all threads if it is worth it. The rows or the columns of c are contiguous.
template <typename T>
[[gnu::always_inline]] inline void add_product(const Matrix<T>& c, std::type_identity_t<T> alpha, const Matrix<T>& a,
                                               const Matrix<T>& b) {
  if (c.is_empty() || b.is_empty()) return;
  if (std::max({c.rows, c.columns, b.rows}) > kFew) return in_vectors::add_product(c, alpha, a, b);
  for (int64_t i = 0; i < c.rows; ++i) {
    for (int64_t k = 0; k < b.rows; ++k) {
      const T factor = alpha * a(i, k);
      UNCANNY_FEW_TIMES
      for (int64_t j = 0; j < c.columns; ++j) c(i, j) += factor * b(k, j);
    }
  }
}

// NaN wins.
template <typename T>
T largest_magnitude(std::span<T> values) {
  if (std::ssize(values) > kFew) return in_vectors::largest_magnitude(values);
  T largest = 0;
  UNCANNY_FEW_TIMES
  for (const T value : values) largest = std::isnan(value) ? value : std::max(largest, std::abs(value));
  return largest;
}

template <typename T>
void divide(std::span<T> values, std::type_identity_t<T> divisor) {
  if (std::ssize(values) > kFew) return in_vectors::divide(values, divisor);
  UNCANNY_FEW_TIMES
  for (T& value : values) value /= divisor;
}

// Two columns x and y become cosine x + sine y, and cosine y - sine x.
template <typename T>
struct Rotation {
  int32_t x, y;
  T cosine, sine;
};

// For the first columns of Zeros.
template <typename T>
void rotate(const Matrix<T>& matrix, std::span<const Rotation<T>> rotations);

// One step towards a bidiagonal matrix, in one pass over the columns. Column k first loses owed[k] times `debt`, which
// completes the last step's reflection of the rows. It is then reflected by I - tau u u^T, and its element in the row
// `head`, where u has its 1, goes to heads[k]. That many times the column is added to `sum`.
template <typename T>
struct Reduction {
  const T *debt, *owed, *u;
  T tau;
  int64_t head;
  T *heads, *sum;
};

// For a part of Zeros from the start of a strip down. The step's columns are such parts too.
template <typename T>
void reduce(const Matrix<T>& matrix, const Reduction<T>& step);

// Orders an elimination so that most of it is large products. `update(first, middle, end)` takes the finished lines
// from `first` to `middle` out of those from there to `end`, and `finish(first, end)` completes `step` lines, from
// which all earlier ones have been taken.
void eliminate(int64_t count, int64_t step, const auto& update, const auto& finish) {
  constexpr int64_t kBlock = 128;
  for (int64_t line = 0; line < count; line += step) {
    const int64_t size = std::min(line & -line, kBlock);
    if (line != 0) update(size == kBlock ? 0 : line - size, line, std::min(line + size, count));
    finish(line, std::min(line + step, count));
  }
}

// Calls `solve.operator()<T>(planes)` with the same matrix of each tensor, in their order. The first is the input.
template <size_t N, typename Solve>
void for_each_matrix(const std::array<const Tensor*, N>& tensors, const Solve& solve) {
  const Tensor& a = *tensors[0];
  const Walk<N> walk(tensors, a.rank() - 2);
  const int64_t cost = (a.shape[-2] + 8) * (a.shape[-1] + 8) * (std::min(a.shape[-2], a.shape[-1]) + 32);
  parallel_for(walk.count(), cost, [&](int64_t begin, int64_t end) {
    walk.for_each(begin, end, [&](const auto& at) {
      std::array<Plane, N> planes = {};
      for (size_t i = 0; i < N; ++i) {
        const Tensor& each = *tensors[i];
        const int64_t size = bytes_of(each.dtype);
        if (each) planes[i] = {at[i], each.dtype, each.strides[-1] * size, each.strides[-2] * size};
      }
      a.dtype == Dtype::f64 ? solve.template operator()<double>(planes) : solve.template operator()<float>(planes);
    });
  });
}

}  // namespace uncanny::cpu::linalg
