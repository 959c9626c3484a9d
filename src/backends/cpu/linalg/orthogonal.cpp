// QR and singular value decompositions. Their matrices have contiguous columns.
#include <algorithm>

#include "backends/cpu/linalg/reflections.h"
#include "primitives/linalg.h"

namespace uncanny::cpu::linalg {
namespace {

// Collects the rotations of a matrix's columns, so that each strip of it takes many while it is in the cache.
template <typename T>
class Rotations {
 public:
  explicit Rotations(const Matrix<T>& matrix) : matrix_(matrix), memory_(kMost * sizeof(Rotation<T>)) {}

  void add(int64_t x, int64_t y, double cosine, double sine) {
    if (matrix_.is_empty()) return;
    memory_.as<Rotation<T>>()[count_] = {static_cast<int32_t>(x), static_cast<int32_t>(y), static_cast<T>(cosine),
                                         static_cast<T>(sine)};
    if (++count_ == kMost) flush();
  }
  void flush() { rotate<T>(matrix_, {memory_.as<Rotation<T>>(), std::exchange(count_, 0)}); }

 private:
  static constexpr size_t kMost = 8192;

  Matrix<T> matrix_;
  Scratch memory_;
  size_t count_ = 0;
};

// The rotation that takes (x, y) to (length, 0).
struct Turn {
  Turn(double x, double y) {
    constexpr double kLeastSquare = 0x1p-900;
    const double square = x * x + y * y;
    length = square > kLeastSquare ? std::sqrt(square) : std::hypot(x, y);
    if (length != 0) cosine = x / length, sine = y / length;
  }

  double length, cosine = 1, sine = 0;
};

// Golub and Kahan's iteration on a matrix with the diagonal d, and e above it.
template <typename T>
struct Bidiagonal {
  std::span<double> d, e;
  Rotations<T> left, right;

  void diagonalise() {
    const double negligible =
        std::numeric_limits<T>::epsilon() / 2 * std::max(largest_magnitude(d), largest_magnitude(e));
    int64_t sweeps_left = 100 * std::ssize(d);
    for (int64_t last = std::ssize(d) - 1; last > 0;) {
      int64_t first = last;
      while (first > 0 && std::abs(e[first - 1]) > negligible && std::abs(d[first - 1]) > negligible) --first;
      if (first > 0 && std::abs(e[first - 1]) > negligible) clear_row(first - 1, last);
      if (first > 0) e[first - 1] = 0;
      if (--sweeps_left < 0) fault("the singular values did not converge");
      first == last ? void(--last) : sweep(first, last);
    }
    left.flush();
    right.flush();
  }

  // For a row whose diagonal is negligible.
  void clear_row(int64_t row, int64_t last) {
    double rest = e[row];
    for (int64_t i = row + 1; i <= last; ++i) {
      const Turn turn(d[i], rest);
      d[i] = turn.length;
      rest = -turn.sine * e[i];
      e[i] *= turn.cosine;
      left.add(i, row, turn.cosine, turn.sine);
    }
  }

  // Wilkinson's: of the last two rows and columns of the matrix's square, the eigenvalue nearer to the corner.
  double shift(int64_t first, int64_t last) const {
    const double above = last - 1 > first ? e[last - 2] : 0, off = d[last - 1] * e[last - 1];
    const double corner = d[last] * d[last] + e[last - 1] * e[last - 1];
    const double half_gap = (d[last - 1] * d[last - 1] + above * above - corner) / 2;
    return corner - off * off / (half_gap + std::copysign(std::sqrt(half_gap * half_gap + off * off), half_gap));
  }

  void sweep(int64_t first, int64_t last) {
    double kept = d[first] * d[first] - shift(first, last), bulge = d[first] * e[first];
    for (int64_t k = first; k < last; ++k) {
      const Turn columns(kept, bulge);
      if (k > first) e[k - 1] = columns.length;
      right.add(k, k + 1, columns.cosine, columns.sine);
      const double upper = columns.cosine * e[k] - columns.sine * d[k], lower = columns.cosine * d[k + 1];
      const Turn rows(columns.cosine * d[k] + columns.sine * e[k], columns.sine * d[k + 1]);
      left.add(k, k + 1, rows.cosine, rows.sine);
      d[k] = rows.length;
      d[k + 1] = rows.cosine * lower - rows.sine * upper;
      kept = rows.cosine * upper + rows.sine * lower;
      bulge = rows.sine * e[k + 1];
      e[k + 1] *= rows.cosine;
    }
    e[last - 1] = kept;
  }
};

template <typename T>
void sort_values(std::span<double> values, const Matrix<T>& u, const Matrix<T>& v) {
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] < 0 && !v.is_empty()) divide(v.column(i), -1);
    values[i] = std::abs(values[i]);
  }
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t largest = std::ranges::max_element(values.subspan(i)) - values.begin();
    if (largest == i) continue;
    std::swap(values[i], values[largest]);
    if (v.is_empty()) continue;
    for (const Matrix<T>& vectors : {u, v}) std::ranges::swap_ranges(vectors.column(i), vectors.column(largest));
  }
}

// Leaves the diagonal on that of `a`, and what is above it on that of `rows`, each over its reflections. A reflection
// of the rows is applied only in the next step, so each step passes over the matrix once.
template <typename T>
void bidiagonalise(const Matrix<T>& a, const Reflections<T>& left, const Matrix<T>& rows, const Reflections<T>& right) {
  const int64_t m = a.rows;
  const Zeros<T> vectors(m, 3);
  T *const debt = &vectors(0, 0), *const u = &vectors(0, 1), *const sum = &vectors(0, 2);
  for (int64_t j = 0;; ++j) {
    T* const column = &a(0, j);
    for (int64_t i = j; i < m; ++i) column[i] -= debt[i];
    left.make(j, {});
    if (j + 1 == a.columns) return;
    u[j] = 1;
    std::copy(column + j + 1, column + m, u + j + 1);
    const int64_t top = j & -Zeros<T>::kStrip;
    std::fill(sum + top, sum + m, 0);
    reduce<T>(a.from(top, j + 1), {debt + top, &rows(j, std::max<int64_t>(j - 1, 0)), u + top, left.tau(j), j - top,
                                   &rows(j, j), sum + top});
    u[j] = debt[j] = 0;
    // The reflection's vector is the row less its image, scaled to start with 1. The debt is tau times its product.
    const T head = rows(j, j);
    right.make(j, {});
    const T image = rows(j, j), scale = right.tau(j) == 0 ? 0 : right.tau(j) / (head - image);
    const T* const next = &a(0, j + 1);
    for (int64_t i = j + 1; i < m; ++i) debt[i] = scale * (sum[i] - image * next[i]);
  }
}

// Destroys a. The vectors go to Zeros, which are empty if they are not wanted.
template <typename T>
void decompose(const Matrix<T>& a, std::span<double> values, const Matrix<T>& u, const Matrix<T>& v) {
  const int64_t n = a.columns;
  const Zeros<T> rows(n - 1, n - 1);
  const Zeros<double> above(n, 1);
  const Reflections<T> left(a), right(rows);
  bidiagonalise<T>(a, left, rows, right);
  for (int64_t j = 0; j < n; ++j) values[j] = a(j, j);
  for (int64_t j = 0; j + 1 < n; ++j) above(j, 0) = rows(j, j);
  if (!v.is_empty()) {
    left.form(u);
    v(0, 0) = 1;
    right.form(v.from(1, 1));
  }
  Bidiagonal<T>{values, above.column(0), Rotations<T>(u), Rotations<T>(v)}.diagonalise();
  sort_values(values, u, v);
}

// The iteration costs less on the triangle that QR leaves.
template <typename T>
void decompose_tall(const Matrix<T>& a, std::span<double> values, const Matrix<T>& u, const Matrix<T>& v) {
  const int64_t n = a.columns;
  const Reflections<T> q(a);
  q.factor();
  const Zeros<T> r(n, n);
  r.read(a.plane());
  keep_upper_triangle<T>(r);
  decompose<T>(r, values, u.block(0, 0, n, v.columns), v);
  if (u.is_empty()) return;
  for (int64_t i = n; i < u.columns; ++i) u(i, i) = 1;
  q.multiply(u);
}

void run(const prim::Svd& /*svd*/, Operands inputs, Operands outputs) {
  const int64_t m = inputs[0].shape[-2], n = inputs[0].shape[-1];
  const bool has_vectors = bool{outputs[1]};
  for_each_matrix<4>({inputs.data(), outputs.data(), &outputs[1], &outputs[2]}, [&]<typename T>(const auto& planes) {
    const Zeros<T> a(m, n), u(m, has_vectors ? outputs[1].shape[-1] : 0), v(n, has_vectors ? n : 0);
    const Zeros<double> values(n, 1);
    a.read(planes[0]);
    const T unit = normalise(a);
    if (n == 0) {
      Reflections<T>(a).form(u);
    } else if (std::isnan(unit)) {
      for (const Zeros<T>* each : {&u, &v}) std::fill_n(each->first, each->columns * each->across, unit);
    } else {
      (2 * m >= 3 * n && m >= 24 ? decompose_tall<T> : decompose<T>)(a, values.column(0), u, v);
    }
    for (double& value : values.column(0)) value *= unit;
    values.write(planes[1]);
    u.write(planes[2]);
    v.write(planes[3]);
  });
}

void run(const prim::Qr& /*qr*/, Operands inputs, Operands outputs) {
  const int64_t m = inputs[0].shape[-2], n = inputs[0].shape[-1], k = outputs[1].shape[-2];
  for_each_matrix<3>({inputs.data(), outputs.data(), &outputs[1]}, [&]<typename T>(const auto& planes) {
    const Zeros<T> a(m, n);
    a.read(planes[0]);
    const T unit = normalise(a);
    const Reflections<T> reflections(a);
    reflections.factor();
    if (outputs[0]) {
      const Zeros<T> q(m, k);
      reflections.form(q);
      q.write(planes[1]);
    }
    keep_upper_triangle<T>(a);
    if (unit != 1 && !std::isnan(unit)) {
      for (T& each : std::span(a.first, n * a.across)) each *= unit;
    }
    a.rows_between(0, k).write(planes[2]);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Svd);
UNCANNY_IMPLEMENT(Qr);

}  // namespace uncanny::cpu::linalg
