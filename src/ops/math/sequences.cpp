// Operators that make a pattern from a few numbers.
#include <cmath>
#include <numeric>

#include "ops/fill.h"
#include "ops/map.h"
#include "ops/places.h"
#include "primitives/patterns.h"

namespace uncanny::ops {
namespace {

bool are_whole(const Scalar& start, const Scalar& end, const Scalar& step) {
  return !kReals.has(start.dtype) && !kReals.has(end.dtype) && !kReals.has(step.dtype);
}

// Callers work the length out in the scalars' own types, which need not round as doubles do.
bool is_length_of(int64_t count, const Scalar& start, const Scalar& end, const Scalar& step, bool reaches_end) {
  if (are_whole(start, end, step)) {
    const __int128 span = __int128{end.integer} - start.integer;
    if (count == (span + step.integer - (reaches_end ? 0 : step.integer > 0 ? 1 : -1)) / step.integer) return true;
    if (!reaches_end) return false;
  }
  const auto fits = [&]<typename T>(T) {
    const T steps = (static_cast<T>(end.real) - static_cast<T>(start.real)) / static_cast<T>(step.real);
    return static_cast<double>(count) == (reaches_end ? std::floor(steps + 1) : std::ceil(steps));
  };
  return fits(double{}) || fits(float{});
}

Tensor row_for(Plan& plan, const Tensor& out) {
  const Dims row = {out.count()};
  const std::optional<Tensor> view = out.viewed_as(row);
  return view ? *view : plan.contiguous_output(out).restrided(row, {1});
}

void step_through(Plan& plan, const Scalar& start, const Scalar& end, const Scalar& step, bool reaches_end,
                  const Tensor& out) {
  require_dtype(out, kNumbers);
  require(step.real != 0, "step is 0");
  require(step.real > 0 ? start.real <= end.real : start.real >= end.real,
          "a step of {} does not lead from start {} to end {}", step.real, start.real, end.real);
  require(is_length_of(out.count(), start, end, step, reaches_end),
          "out has the shape {}, which does not hold the steps of {} from {} to {}", out.shape, step.real, start.real,
          end.real);
  plan.add(prim::Ramp{start, step}, {}, {row_for(plan, out)});
}

// Both ends are exact.
void space_evenly(Plan& plan, double start, double end, const Tensor& row) {
  const int64_t count = row.count();
  if (count <= 1) return fill(plan, row, start);
  plan.add(prim::Ramp{start, (end - start) / static_cast<double>(count - 1)}, {}, {row.sliced(0, 0, count - 1)});
  fill(plan, row.selected(0, count - 1), end);
}

void require_steps(int64_t steps, const Tensor& out) {
  require_implemented(!kComplex.has(out.dtype), "a sequence of complex numbers");
  require_dtype(out, kNumbers);
  require(out.count() == steps, "out has the shape {}; it must have {} elements, as steps says", out.shape, steps);
}

}  // namespace

ACLNN(Arange, arange)(Plan& plan, const Scalar& start, const Scalar& end, const Scalar& step, const Out& out) {
  step_through(plan, start, end, step, false, out);
}

// It takes in the end.
ACLNN(Range, range)(Plan& plan, const Scalar& start, const Scalar& end, const Scalar& step, const Out& out) {
  if (kReals.has(out.dtype) || are_whole(start, end, step)) return step_through(plan, start, end, step, true, out);
  step_through(plan, Scalar::whole(start.integer), Scalar::whole(end.integer), Scalar::whole(step.integer), true, out);
}

ACLNN(Linspace, linspace)(Plan& plan, const Scalar& start, const Scalar& end, int64_t steps, const Out& out) {
  require_steps(steps, out);
  const Tensor row = row_for(plan, out);
  if (kReals.has(out.dtype)) return space_evenly(plan, start.real, end.real, row);
  if (steps <= 1) return fill(plan, row, start);
  // Truncation shows every rounding, so each half goes from its own end, as in PyTorch.
  const double first = std::trunc(start.real), last = std::trunc(end.real);
  const double step = (last - first) / static_cast<double>(steps - 1);
  const int64_t half = steps / 2, rest = steps - half;
  const Tensor counts = plan.temporary({rest}, Dtype::f64);
  plan.add(prim::Ramp{0, 1}, {}, {counts});
  map(plan, Formula::add, Dtype::f64, {first, counts.sliced(0, 0, half), step}, row.sliced(0, 0, half));
  plan.add(prim::Ramp{Scalar::whole(rest - 1), -1}, {}, {counts});
  map(plan, Formula::add, Dtype::f64, {last, counts, -step}, row.sliced(0, half, rest));
}

ACLNN(LogSpace, logspace)(Plan& plan, const Scalar& start, const Scalar& end, int64_t steps, double base,
                          const Out& result) {
  require_steps(steps, result);
  const Tensor exponents = plan.temporary({steps}, Dtype::f64);
  space_evenly(plan, start.real, end.real, exponents);
  map(plan, Formula::power, Dtype::f64, {base, exponents}, row_for(plan, result));
}

// With `wrap`, the diagonal of a tall matrix starts again after each gap of a row.
ACLNN(InplaceFillDiagonal, fill_diagonal)(Plan& plan, const InOut& self_ref, const Scalar& fill_value, bool wrap) {
  const Tensor& out = self_ref.out;
  require_dtype(out, kAnyDtype);
  require_rank(out, 2, kMostDimensions);
  require(out.rank() == 2 || out.shape == Dims::filled(out.rank(), out.shape[0]),
          "{} has the shape {}; with more than two dimensions, all must be equal", out.name, out.shape);
  if (out.is_empty()) return;
  const int64_t rows = out.shape[0], columns = out.shape[1],
                step = std::accumulate(out.strides.begin(), out.strides.end(), int64_t{0});
  const int64_t rounds = wrap ? rows / (columns + 1) : 0, done = rounds * (columns + 1);
  fill(plan, out.restrided({rounds, columns}, {(columns + 1) * out.strides[0], step}), fill_value);
  fill(plan, out.sliced(0, done, rows - done).restrided({std::min(rows - done, columns)}, {step}), fill_value);
}

ACLNN(Eye, eye)(Plan& plan, int64_t n, int64_t m, const Out& out) {
  require_dtype(out, kAnyDtype);
  require_shape(out, {n, m});
  fill(plan, out, 0);
  InplaceFillDiagonal(plan, {out, out}, 1, false);
}

// A class that is out of range turns nothing on.
ACLNN(OneHot, one_hot)(Plan& plan, const Tensor& self, int num_classes, const Tensor& on_value, const Tensor& off_value,
                       int64_t axis, const Out& out) {
  require_dtype(self, kIntegers);
  require_dtype(out, kNumbers | kBool);
  for (const Tensor* value : {&on_value, &off_value}) {
    require_dtype(*value, kNumbers | kBool);
    require(value->count() == 1, "{} has the shape {}; it must have one element", value->name, value->shape);
  }
  require_rank(out, self.rank() + 1, self.rank() + 1);
  const int along = axis_of(axis, out, "axis");
  require_shape(out, self.shape.inserted(along, num_classes));
  if (out.is_empty()) return;
  const Tensor on = on_value.restrided({}, {}), off = off_value.restrided({}, {}), given = self.unsqueezed(along);
  const Tensor classes = plan.temporary(given.shape, Dtype::i64),
               is_class = plan.temporary(given.shape, Dtype::boolean);
  const Tensor values = plan.temporary(given.shape, out.dtype);
  map(plan, Formula::clamp, Dtype::i64, {given, 0, Scalar::whole(num_classes - 1)}, classes);
  map(plan, Formula::equal, Dtype::i64, {given, classes}, is_class);
  map(plan, Formula::select, out.dtype, {is_class, on, off}, values);
  plan.copy(off, out);
  Places::of_elements(out, along, classes).scatter(plan, Update::assign, values);
}

}  // namespace uncanny::ops
