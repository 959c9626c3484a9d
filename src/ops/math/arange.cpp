#include <cmath>

#include "ops/checks.h"
#include "primitives/patterns.h"

namespace uncanny::ops {
namespace {

// Callers work the length out in the scalars' own types, which need not round as doubles do.
bool is_length_of(int64_t count, const Scalar& start, const Scalar& end, const Scalar& step) {
  if (!kReals.has(start.dtype) && !kReals.has(end.dtype) && !kReals.has(step.dtype)) {
    const __int128 span = __int128{end.integer} - start.integer;
    return count == (span + step.integer - (step.integer > 0 ? 1 : -1)) / step.integer;
  }
  const float single = (static_cast<float>(end.real) - static_cast<float>(start.real)) / static_cast<float>(step.real);
  const auto length = static_cast<double>(count);
  return length == std::ceil((end.real - start.real) / step.real) || length == std::ceil(single);
}

}  // namespace

ACLNN(Arange, arange)(Plan& plan, const Scalar& start, const Scalar& end, const Scalar& step, const Out& out) {
  require_dtype(out, kReals | kIndices);
  require(step.real != 0, "step is 0");
  require(step.real > 0 ? start.real <= end.real : start.real >= end.real,
          "a step of {} does not lead from start {} to end {}", step.real, start.real, end.real);
  require(is_length_of(out.count(), start, end, step),
          "out has the shape {}, which does not hold the steps of {} from {} to {}", out.shape, step.real, start.real,
          end.real);
  const Dims row = {out.count()};
  const std::optional<Tensor> view = out.viewed_as(row);
  plan.add(prim::Ramp{start, step}, {}, {view ? *view : plan.contiguous_output(out).restrided(row, {1})});
}

}  // namespace uncanny::ops
