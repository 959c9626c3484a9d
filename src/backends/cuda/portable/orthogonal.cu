// QR by Householder's reflections, and singular values by Jacobi's rotations of one side. Their lines are columns.
#include "backends/cuda/portable/fold.cuh"
#include "backends/cuda/portable/matrices.cuh"
#include "primitives/linalg.h"
#include "primitives/sort.h"

namespace uncanny::cuda::portable::orthogonal {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// Divides the first rows of each matrix by a power of two, so that no sum of squares overflows. Returns those powers,
// with NaN for a matrix that is not finite.
const double* normalise(Step& step, const Matrices& a, int64_t rows) {
  double* units = scratch<double>(step, a.count);
  fold(
      step, {a.count, a.lines * rows}, 0.0,
      [=] __device__(int64_t matrix, int64_t i) {
        const double element = a.line(matrix, i / rows)[i % rows];
        return isnan(element) ? INFINITY : fabs(element);
      },
      [] __device__(double x, double y) { return fmax(x, y); },
      [=] __device__(int64_t matrix, double largest) {
        units[matrix] = isinf(largest) ? NAN : largest == 0 ? 1 : ldexp(1.0, ilogb(largest));
      });
  for_each(step, a.count * a.lines * rows, [=] __device__(int64_t index) {
    const double unit = units[index / rows / a.lines];
    if (!isnan(unit)) a.line(0, index / rows)[index % rows] /= unit;
  });
  return units;
}

// Each is I - tau v v^T. A matrix keeps each v below its diagonal, on which a 1 is implied.
struct Reflections {
  Matrices vectors;
  int64_t count;
  double* taus;
};

// Applies reflection j to the columns of c from `first` on.
void reflect(Step& step, const Reflections& reflections, int64_t j, const Matrices& c, int64_t first) {
  const int64_t columns = c.lines - first, length = c.length - j;
  for_each_team(step, c.count * columns, team_size(length), [=] __device__(const Team& team, int64_t item) {
    const int64_t matrix = item / columns;
    const double tau = reflections.taus[matrix * reflections.count + j], *v = reflections.vectors.line(matrix, j) + j;
    if (tau == 0) return;
    double* column = c.line(matrix, first + item % columns) + j;
    const double share = tau * team.sum(length, [&](int64_t i) { return i == 0 ? column[0] : v[i] * column[i]; });
    team.each(length, [&](int64_t i) { column[i] = fma(-share, i == 0 ? 1 : v[i], column[i]); });
  });
}

// Leaves r in the upper triangle.
Reflections factor(Step& step, const Matrices& a) {
  const int64_t count = std::min(a.lines, a.length);
  const Reflections reflections = {a, count, scratch<double>(step, a.count * count)};
  for (int64_t j = 0; j < count; ++j) {
    const int64_t below = a.length - j - 1;
    for_each_team(step, a.count, team_size(below), [=] __device__(const Team& team, int64_t matrix) {
      double* tail = a.line(matrix, j) + j + 1;
      const double head = tail[-1], squares = team.sum(below, [&](int64_t i) { return tail[i] * tail[i]; });
      // Smaller squares have lost digits, and are nothing beside a normalised matrix.
      const bool is_done = squares < std::numeric_limits<double>::min() / kEpsilon;
      const double image = is_done ? head : -copysign(sqrt(head * head + squares), head);
      if (!is_done) team.each(below, [&](int64_t i) { tail[i] /= head - image; });
      if (!team.leads()) return;
      reflections.taus[matrix * count + j] = is_done ? 0 : (image - head) / image;
      tail[-1] = image;
    });
    reflect(step, reflections, j, a, j + 1);
  }
  return reflections;
}

// The first columns of q, as many as the model has.
Tensor form(Step& step, const Reflections& reflections, const Tensor& model) {
  const Tensor q = room_like(step, model, model.shape[-1], model.shape[-2]);
  set_identity(step, matrices_in(q));
  for (int64_t j = reflections.count - 1; j >= 0; --j) reflect(step, reflections, j, matrices_in(q), j);
  return q;
}

void run(Step& step, const prim::Qr& /*qr*/, Operands inputs, Operands outputs) {
  const int64_t m = inputs[0].shape[-2], n = inputs[0].shape[-1];
  const Tensor room = room_like(step, inputs[0], n, m);
  const Matrices a = matrices_in(room);
  copy(step, inputs[0], room.transposed(-1, -2));
  const double* units = normalise(step, a, m);
  const Reflections reflections = factor(step, a);
  if (outputs[0]) copy(step, form(step, reflections, outputs[0]).transposed(-1, -2), outputs[0]);
  for_each(step, a.count * n * m, [=] __device__(int64_t index) {
    const double unit = units[index / m / n];
    a.data[index] = index % m > index / m % n ? 0 : a.data[index] * (isnan(unit) ? 1 : unit);
  });
  copy(step, room.transposed(-1, -2).sliced(-2, 0, outputs[1].shape[-2]), outputs[1]);
}

struct Gram {
  __device__ Gram operator+(const Gram& other) const { return {xx + other.xx, yy + other.yy, xy + other.xy}; }

  double xx, yy, xy;
};

// Turns pairs of columns until their first rows are orthogonal. Pairs meet as the players of a round robin do.
void orthogonalise(Step& step, const Matrices& a, int64_t rows, double tolerance) {
  constexpr int kMostSweeps = 100;
  const int64_t pairs = (a.lines + 1) / 2, rounds = 2 * pairs - 1;
  const Tensor flag = step.temporary({}, Dtype::i32);
  int32_t* has_turned = flag.as<int32_t>();
  for (int32_t sweep = 0, is_unfinished = a.lines > 1; is_unfinished != 0; ++sweep) {
    require(sweep < kMostSweeps, Status::vector_exception, "the singular values did not converge");
    fill(step, flag, 0);
    for (int64_t round = 0; round < rounds; ++round) {
      for_each_team(step, a.count * pairs, team_size(rows / 4), [=] __device__(const Team& team, int64_t item) {
        const int64_t pair = item % pairs, first = (round + pair) % rounds;
        const int64_t second = pair == 0 ? rounds : (round + rounds - pair) % rounds;
        if (second >= a.lines) return;
        double *x = a.line(item / pairs, first), *y = a.line(item / pairs, second);
        const Gram gram = team.sum(rows, [&](int64_t i) { return Gram{x[i] * x[i], y[i] * y[i], x[i] * y[i]}; });
        // A column that is only rounding errors would never settle.
        if (!(fabs(gram.xy) > tolerance * sqrt(gram.xx * gram.yy)) || fmin(gram.xx, gram.yy) < kEpsilon * kEpsilon)
          return;
        const double cotangent = (gram.yy - gram.xx) / (2 * gram.xy);  // of twice the angle
        const double tangent = copysign(1.0, cotangent) / (fabs(cotangent) + sqrt(1 + cotangent * cotangent));
        const double secant = sqrt(1 + tangent * tangent), sine = tangent / secant, half = tangent / (1 + secant);
        // Rutishauser's form, in which many small turns do not lengthen the columns.
        team.each(a.length, [&](int64_t i) {
          const double p = x[i], q = y[i];
          x[i] = fma(-sine, fma(half, p, q), p);
          y[i] = fma(sine, fma(-half, q, p), q);
        });
        if (team.leads()) *has_turned = 1;
      });
    }
    step.read_back(&is_unfinished, has_turned, sizeof is_unfinished);
  }
}

// Of each matrix's columns in their sorted order, `to.length` rows from `first` on.
void gather_columns(Step& step, const Matrices& from, const int64_t* order, int64_t first, const double* units,
                    const Matrices& to) {
  for_each(step, to.count * to.lines * to.length, [=] __device__(int64_t index) {
    const int64_t line = index / to.length, matrix = line / to.lines;
    to.data[index] = isnan(units[matrix]) ? NAN : from.line(matrix, order[line])[first + index % to.length];
  });
}

// The columns are orthogonal, but some may be nothing. Their QR has the directions of the others, and completes them.
void find_left_vectors(Step& step, const Matrices& columns, const Tensor& out) {
  const Tensor room = form(step, factor(step, columns), out);
  const Matrices u = matrices_in(room);
  for_each(step, u.count * columns.lines * u.length, [=] __device__(int64_t index) {
    const int64_t matrix = index / u.length / columns.lines, j = index / u.length % columns.lines;
    const double diagonal = columns.line(matrix, j)[j];
    u.line(matrix, j)[index % u.length] *= isnan(diagonal) ? NAN : copysign(1.0, diagonal);
  });
  copy(step, room.transposed(-1, -2), out);
}

void run(Step& step, const prim::Svd& /*svd*/, Operands inputs, Operands outputs) {
  const Tensor& given = inputs[0];
  const int64_t m = given.shape[-2], n = given.shape[-1];
  // Below each matrix, the same turns make v.
  const Tensor room = room_like(step, given, n, outputs[1] ? m + n : m);
  const Matrices a = matrices_in(room);
  copy(step, given, room.sliced(-1, 0, m).transposed(-1, -2));
  set_identity(step, a, m);
  const double* units = normalise(step, a, m);
  orthogonalise(step, a, m, given.dtype == Dtype::f64 ? kEpsilon * std::sqrt(static_cast<double>(m)) : 0x1p-32);

  const Tensor lengths = room_like(step, given, 1, n), sorted = room_like(step, given, 1, n);
  const Tensor order = step.temporary(lengths.shape, Dtype::i64);
  double* values = lengths.as<double>();
  for_each_team(step, a.count * n, team_size(m), [=] __device__(const Team& team, int64_t line) {
    const double* column = a.line(0, line);
    const double squares = team.sum(m, [&](int64_t i) { return column[i] * column[i]; });
    if (team.leads()) values[line] = sqrt(squares) * units[line / n];
  });
  if (n != 0) step.run(prim::Sort{true}, {lengths}, {sorted, order});
  copy(step, sorted.transposed(-1, -2), outputs[0]);
  if (!outputs[1]) return;
  const Tensor columns = room_like(step, given, n, m), v = room_like(step, given, n, n);
  gather_columns(step, a, order.as<int64_t>(), 0, units, matrices_in(columns));
  gather_columns(step, a, order.as<int64_t>(), m, units, matrices_in(v));
  find_left_vectors(step, matrices_in(columns), outputs[1]);
  copy(step, v.transposed(-1, -2), outputs[2]);
}

}  // namespace

UNCANNY_IMPLEMENT(Qr);
UNCANNY_IMPLEMENT(Svd);

}  // namespace uncanny::cuda::portable::orthogonal
