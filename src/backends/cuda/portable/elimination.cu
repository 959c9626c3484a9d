// Inverses, determinants and Cholesky factors. Their matrices' lines are rows.
#include "backends/cuda/portable/matrices.cuh"
#include "primitives/linalg.h"

namespace uncanny::cuda::portable::elimination {
namespace {

struct Pivot {
  double size;
  int64_t row;
};

// Swaps row j with the one that has the largest element in column j, and finds what multiple of it each row loses.
// One of the two changes its sign, which keeps the determinant's.
void choose_pivots(Step& step, const Matrices& a, int64_t j, bool keeps_zeros, double* multiples) {
  const int64_t n = a.lines;
  for_each_team(step, a.count, team_size(a.length), [=] __device__(const Team& team, int64_t matrix) {
    const Pivot pivot = team.fold(
        n - j, Pivot{-1, j},
        [&](int64_t i) {
          const double element = a.line(matrix, j + i)[j];
          return Pivot{isnan(element) ? INFINITY : fabs(element), j + i};
        },
        [](Pivot x, Pivot y) { return x.size > y.size || (x.size == y.size && x.row < y.row) ? x : y; });
    double *upper = a.line(matrix, j) + j, *lower = a.line(matrix, pivot.row) + j;
    if (pivot.row != j) team.each(a.length - j, [&](int64_t i) { lower[i] = -std::exchange(upper[i], lower[i]); });
    team.sync();
    team.each(n, [&](int64_t i) {
      multiples[matrix * n + i] = keeps_zeros && pivot.size == 0 ? 0 : a.line(matrix, i)[j] / upper[0];
    });
  });
}

// Leaves the pivots on the diagonal. With `clears_above`, it is Gauss and Jordan's.
void eliminate(Step& step, const Matrices& a, bool clears_above) {
  const int64_t n = a.lines;
  double* multiples = scratch<double>(step, a.count * n);
  for (int64_t j = 0; j < n; ++j) {
    choose_pivots(step, a, j, !clears_above, multiples);
    const int64_t top = clears_above ? 0 : j + 1, rows = n - top, columns = a.length - j - 1;
    const Divisor by_rows = divisor_of(rows), by_columns = divisor_of(columns);
    for_each(step, a.count * rows * columns, [=] __device__(int64_t index) {
      const Split across(index, by_columns), down(across.outer, by_rows);
      const int64_t matrix = down.outer, row = top + down.inner, column = j + 1 + across.inner;
      double& element = a.line(matrix, row)[column];
      if (row != j) element = fma(-multiples[matrix * n + row], a.line(matrix, j)[column], element);
    });
  }
}

void run(Step& step, const prim::Inverse& /*inverse*/, Operands inputs, Operands outputs) {
  const int64_t n = inputs[0].shape[-1];
  const Tensor room = room_like(step, inputs[0], n, 2 * n);
  const Matrices a = matrices_in(room);
  copy(step, inputs[0], room.sliced(-1, 0, n));
  set_identity(step, a, n);
  eliminate(step, a, true);
  for_each(step, a.count * n * n, [=] __device__(int64_t index) {
    double* row = a.line(0, index / n);
    row[n + index % n] /= row[index / n % n];
  });
  copy(step, room.sliced(-1, n, n), outputs[0]);
}

void run(Step& step, const prim::Determinant& /*determinant*/, Operands inputs, Operands outputs) {
  const int64_t n = inputs[0].shape[-1];
  const Tensor room = room_like(step, inputs[0], n, n);
  const Matrices a = matrices_in(room);
  copy(step, inputs[0], room);
  eliminate(step, a, false);
  const Layout<2> layout = layout_of<2>({&outputs[0], &outputs[1]}, room.rank() - 2);
  const Doubles signs(outputs[0]), logarithms(outputs[1]);
  for_each_team(step, a.count, team_size(n), [=] __device__(const Team& team, int64_t matrix) {
    const auto pivot = [&](int64_t i) { return a.line(matrix, i)[i]; };
    const double sign = team.fold(
        n, 1.0, [&](int64_t i) { return pivot(i) > 0   ? 1.0
                                        : pivot(i) < 0 ? -1.0
                                                       : 0.0; }, std::multiplies<double>());
    const double logarithm = team.sum(n, [&](int64_t i) { return log(fabs(pivot(i))); });
    if (!team.leads()) return;
    const auto offsets = layout.offsets(matrix);
    signs.after(offsets[0]).put(0, sign == 0 ? 0 : sign);
    logarithms.after(offsets[1]).put(0, logarithm);
  });
}

// Rows are divided by the roots of their pivots only in the end, so that a step is one launch.
void run(Step& step, const prim::Cholesky& /*cholesky*/, Operands inputs, Operands outputs) {
  const int64_t n = inputs[0].shape[-1];
  const Tensor room = room_like(step, inputs[0], n, n), factors = room_like(step, inputs[0], n, n);
  const Matrices a = matrices_in(room), u = matrices_in(factors);
  copy(step, inputs[0], room);
  for (int64_t j = 0; j + 1 < n; ++j) {
    const Divisor by_rest(n - j - 1);
    for_each(step, a.count * by_rest.value() * by_rest.value(), [=] __device__(int64_t index) {
      const Split across(index, by_rest), down(across.outer, by_rest);
      const int64_t row = j + 1 + down.inner, column = j + 1 + across.inner;
      if (column < row) return;
      const double* known = a.line(down.outer, j);
      double& element = a.line(down.outer, row)[column];
      element = known[j] > 0 ? fma(-known[row] / known[j], known[column], element) : NAN;
    });
  }
  for_each(step, a.count * n * n, [=] __device__(int64_t index) {
    const int64_t row = index / n % n;
    const double pivot = a.line(0, index / n)[row];
    u.data[index] = index % n < row ? 0 : pivot > 0 ? a.data[index] / sqrt(pivot) : NAN;
  });
  copy(step, factors, outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(Inverse);
UNCANNY_IMPLEMENT(Determinant);
UNCANNY_IMPLEMENT(Cholesky);

}  // namespace uncanny::cuda::portable::elimination
