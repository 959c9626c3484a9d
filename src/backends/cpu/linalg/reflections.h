// Householder's reflections, I - tau v v^T. A matrix keeps each v in a contiguous column, below the diagonal; the 1 on
// the diagonal is implied.
#pragma once

#include <limits>

#include "backends/cpu/linalg/matrix.h"

namespace uncanny::cpu::linalg {

// Divides by a power of two, which it returns, so that no sum of squares overflows. NaN if the matrix is not finite.
template <typename T>
T normalise(const Zeros<T>& a) {
  const std::span<T> all(a.first, a.columns * a.across);
  const T largest = largest_magnitude(all);
  if (!std::isfinite(largest)) return NAN;
  if (largest == 0 || (largest > T{0x1p-12} && largest < T{0x1p12})) return 1;
  const T unit = std::ldexp(T{1}, std::ilogb(largest));
  divide(all, unit);
  return unit;
}

template <typename T>
class Reflections {
 public:
  explicit Reflections(const Matrix<T>& vectors)
      : vectors_(vectors), count_(std::min(vectors.rows, vectors.columns)), taus_(count_ * sizeof(T)) {}

  T& tau(int64_t j) const { return taus_.as<T>()[j]; }

  // Turns column j, from the diagonal down, into its reflection and what that leaves on the diagonal. The reflection is
  // then applied to `rest`, which has as many rows.
  void make(int64_t j, const Matrix<T>& rest) const {
    const Matrix<T> tail = vectors_.block(j + 1, j, vectors_.rows - j - 1, 1);
    T squares = 0, &head = vectors_(j, j);
    add_product<T>({&squares, 1, 1, 1, 1}, 1, tail.transposed(), tail);
    tau(j) = 0;
    // Smaller squares have lost digits, and are nothing beside a normalised matrix.
    if (squares < std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon()) return;
    const T image = -std::copysign(std::sqrt(head * head + squares), head);
    tau(j) = (image - head) / image;
    divide(tail.column(0), head - image);
    head = image;
    apply_one(j, rest);
  }

  // Leaves r in the upper triangle.
  void factor() const {
    for (int64_t first = 0; first < count_; first += kBlock) {
      const int64_t end = std::min(count_, first + kBlock);
      for (int64_t j = first; j < end; ++j) {
        const int64_t part_end = std::min(end, (j | (kPart - 1)) + 1);
        make(j, vectors_.columns_between(j + 1, part_end).from(j, 0));
        const int64_t part = j & -kPart;
        if (j + 1 == part_end) apply_some(part, part_end, false, vectors_.columns_between(part_end, end).from(part, 0));
      }
      apply_some(first, end, false, vectors_.from(first, end));
    }
  }

  // Replaces c by q c, where q is the product of all the reflections.
  void multiply(const Matrix<T>& c) const { multiply(c, false); }

  // Turns zeros into the first columns of q.
  void form(const Matrix<T>& q) const {
    for (int64_t i = 0; i < q.columns; ++i) q(i, i) = 1;
    multiply(q, true);
  }

 private:
  static constexpr int64_t kBlock = 64, kPart = 16;

  void multiply(const Matrix<T>& c, bool is_identity) const {
    for (int64_t first = (count_ - 1) & -kBlock; first >= 0; first -= kBlock) {
      apply_some(first, std::min(count_, first + kBlock), true, c.from(first, is_identity ? first : 0));
    }
  }

  void apply_one(int64_t j, const Matrix<T>& c) const {
    if (c.is_empty() || tau(j) == 0) return;
    const Matrix<T> v = vectors_.block(j, j, c.rows, 1);
    const Zeros<T> dots(1, c.columns, Zeros<T>::by_rows);
    const T diagonal = std::exchange(v(0, 0), 1);
    add_product<T>(dots, 1, v.transposed(), c);
    add_product<T>(c, -tau(j), v, dots);
    v(0, 0) = diagonal;
  }

  // c starts at row `first`. Together the reflections subtract v w, and each row of w follows from those before it.
  void apply_some(int64_t first, int64_t end, bool is_backwards, const Matrix<T>& c) const {
    const int64_t count = end - first;
    if (c.is_empty()) return;
    if (count < 8 || c.columns < 8) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t j = is_backwards ? count - 1 - i : i;
        apply_one(first + j, c.from(j, 0));
      }
      return;
    }
    const Zeros<T> v(c.rows, count), overlaps(count, count), w(count, c.columns);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t j = is_backwards ? count - 1 - i : i;
      v(j, i) = 1;
      std::ranges::copy(vectors_.column(first + j).subspan(first + j + 1), v.column(i).begin() + j + 1);
    }
    const Zeros<T> turned(c.rows, count, Zeros<T>::by_rows), solved(count, c.columns, Zeros<T>::by_rows);
    turned.read(v.plane());
    add_product<T>(overlaps, 1, turned.transposed(), v);
    add_product<T>(w, 1, turned.transposed(), c);
    solved.read(w.plane());
    for (int64_t i = 0; i < count; ++i) {
      add_product(solved.rows_between(i, i + 1), -1, overlaps.block(i, 0, 1, i), solved.rows_between(0, i));
      divide(solved.row(i), 1 / tau(first + (is_backwards ? count - 1 - i : i)));
    }
    add_product<T>(c, -1, v, solved);
  }

  Matrix<T> vectors_;
  int64_t count_;
  Scratch taus_;
};

template <typename T>
void keep_upper_triangle(const Matrix<T>& a) {
  for (int64_t j = 0; j < std::min(a.rows, a.columns); ++j) std::ranges::fill(a.column(j).subspan(j + 1), 0);
}

}  // namespace uncanny::cpu::linalg
