// Inverses, determinants and Cholesky factors. Their matrices have contiguous rows.
#include <algorithm>
#include <numeric>

#include "backends/cpu/linalg/matrix.h"
#include "primitives/linalg.h"

namespace uncanny::cpu::linalg {
namespace {

// Replaces b by the solution of lower x = b.
template <typename T>
void substitute(const Matrix<T>& lower, bool has_unit_diagonal, const Matrix<T>& b) {
  eliminate(
      b.rows, 1,
      [&](int64_t first, int64_t middle, int64_t end) {
        add_product(b.rows_between(middle, end), -1, lower.block(middle, first, end - middle, middle - first),
                    b.rows_between(first, middle));
      },
      [&](int64_t row, int64_t /*end*/) {
        if (!has_unit_diagonal) divide(b.row(row), lower(row, row));
      });
}

// Replaces a by the triangles l and u of its rows in another order. `swapped(i, j)` is told of each exchange.
template <typename T>
void factor_with_pivots(const Matrix<T>& a, const auto& swapped) {
  constexpr int64_t kPanel = 16;
  const Zeros<T> columns(a.rows, std::min(kPanel, a.rows));
  const auto update = [&](int64_t first, int64_t middle, int64_t end) {
    const Matrix<T> known = a.columns_between(first, middle), next = a.columns_between(middle, end);
    substitute(known.rows_between(first, middle), true, next.rows_between(first, middle));
    add_product(next.from(middle, 0), -1, known.from(middle, 0), next.rows_between(first, middle));
  };
  eliminate(a.rows, kPanel, update, [&](int64_t first, int64_t end) {
    const Matrix<T> place = a.columns_between(first, end).from(first, 0),
                    panel = columns.block(0, 0, place.rows, place.columns);
    panel.read(place.plane());
    for (int64_t j = 0; j < panel.columns; ++j) {
      const std::span<T> column = panel.column(j).subspan(j);
      const T largest = largest_magnitude(column);
      const int64_t pivot =
          j +
          (std::ranges::find_if(column, [&](T x) { return std::abs(x) == largest || std::isnan(x); }) - column.begin());
      if (pivot != j) {
        for (int64_t k = 0; k < panel.columns; ++k) std::swap(panel(j, k), panel(pivot, k));
        std::ranges::swap_ranges(a.row(first + j), a.row(first + pivot));
        swapped(first + j, first + pivot);
      }
      if (largest != 0) divide(column.subspan(1), column[0]);
      add_product(panel.from(j + 1, j + 1), -1, panel.block(j + 1, j, panel.rows - j - 1, 1),
                  panel.block(j, j + 1, 1, panel.columns - j - 1));
    }
    panel.write(place.plane());
  });
}

void run(const prim::Inverse& /*inverse*/, Operands inputs, Operands outputs) {
  const int64_t n = inputs[0].shape[-1];
  for_each_matrix<2>({inputs.data(), outputs.data()}, [&]<typename T>(const auto& planes) {
    const Zeros<T> a(n, n, Zeros<T>::by_rows), x(n, n, Zeros<T>::by_rows);
    const Scratch memory(n * sizeof(int64_t));
    const std::span order(memory.as<int64_t>(), n);
    std::iota(order.begin(), order.end(), 0);
    a.read(planes[0]);
    factor_with_pivots<T>(a, [&](int64_t i, int64_t j) { std::swap(order[i], order[j]); });
    for (int64_t i = 0; i < n; ++i) x(i, order[i]) = 1;
    substitute<T>(a, true, x);
    substitute(a.upside_down().transposed().upside_down().transposed(), false, x.upside_down());
    x.write(planes[1]);
  });
}

void run(const prim::Determinant& /*determinant*/, Operands inputs, Operands outputs) {
  const int64_t n = inputs[0].shape[-1];
  for_each_matrix<3>({inputs.data(), outputs.data(), &outputs[1]}, [&]<typename T>(const auto& planes) {
    const Zeros<T> a(n, n, Zeros<T>::by_rows);
    a.read(planes[0]);
    double sign = 1, logarithm = 0;
    factor_with_pivots<T>(a, [&](int64_t /*i*/, int64_t /*j*/) { sign = -sign; });
    for (int64_t i = 0; i < n; ++i) {
      sign = a(i, i) > 0 ? sign : a(i, i) < 0 ? -sign : 0;
      logarithm += std::log(std::abs(a(i, i)));
    }
    store_run(planes[1].data, planes[1].dtype, planes[1].step, &sign, 1);
    store_run(planes[2].data, planes[2].dtype, planes[2].step, &logarithm, 1);
  });
}

void run(const prim::Cholesky& /*cholesky*/, Operands inputs, Operands outputs) {
  const int64_t n = inputs[0].shape[-1];
  for_each_matrix<2>({inputs.data(), outputs.data()}, [&]<typename T>(const auto& planes) {
    const Zeros<T> a(n, n, Zeros<T>::by_rows);
    a.read(planes[0]);
    eliminate(
        n, 1,
        [&](int64_t first, int64_t middle, int64_t end) {
          const Matrix<T> known = a.rows_between(first, middle).from(0, middle);
          add_product(a.rows_between(middle, end).from(0, middle), -1,
                      known.columns_between(0, end - middle).transposed(), known);
        },
        [&](int64_t i, int64_t /*end*/) {
          divide(a.row(i).subspan(i), a(i, i) > 0 ? std::sqrt(a(i, i)) : NAN);
          std::ranges::fill(a.row(i).first(i), 0);
        });
    a.write(planes[1]);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Inverse);
UNCANNY_IMPLEMENT(Determinant);
UNCANNY_IMPLEMENT(Cholesky);

}  // namespace uncanny::cpu::linalg
