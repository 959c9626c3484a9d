#include "ops/map.h"

#include "ops/complex.h"

namespace uncanny::ops {

Dtype compute_type(Dtype dtype) {
  if (kReals.has(dtype)) return dtype == Dtype::f64 ? dtype : Dtype::f32;
  return bits_of(dtype) < 32 || dtype == Dtype::i32 ? Dtype::i32 : Dtype::i64;
}

void map(Plan& plan, Formula formula, Dtype dtype, std::initializer_list<Term> terms, const Tensor& out) {
  for (const Term& term : terms) {
    if (term.tensor != nullptr && kComplex.has(term.tensor->dtype))
      return map_complex(plan, formula, terms, *term.tensor, out);
  }
  prim::Map step{.formula = formula, .compute = compute_type(dtype), .tensor_bits = 0, .scalars = {}};
  // A narrow integer wraps before it is widened.
  if (out.dtype != dtype && dtype != step.compute && !kReals.has(dtype)) {
    const Tensor narrow = plan.temporary(out.shape, dtype);
    map(plan, formula, dtype, terms, narrow);
    return plan.copy(narrow, out);
  }
  std::array<const Tensor*, 3> inputs{};
  std::optional<Tensor> views[3];
  int count = 0;
  for (int k = 0; const Term& term : terms) {
    if (term.tensor != nullptr) {
      inputs[count] =
          term.tensor->shape == out.shape ? term.tensor : &views[count].emplace(term.tensor->broadcast_to(out.shape));
      step.tensor_bits |= 1 << k;
      ++count;
    }
    step.scalars[k++] = term.scalar;
  }
  if (count == 1) return plan.add(step, {*inputs[0]}, {out});
  if (count == 2) return plan.add(step, {*inputs[0], *inputs[1]}, {out});
  plan.add(step, {*inputs[0], *inputs[1], *inputs[2]}, {out});
}

Dtype check_terms(std::initializer_list<Term> terms, Dtypes allowed, const Tensor& out) {
  const Tensor* first = nullptr;
  Dtype dtype = Dtype::undefined;
  bool all_have_outs_shape = true;
  for (const Term& term : terms) {
    if (term.tensor == nullptr) continue;
    require_dtype(*term.tensor, allowed);
    dtype = first == nullptr ? term.tensor->dtype : promoted(dtype, term.tensor->dtype);
    if (first == nullptr) first = term.tensor;
    all_have_outs_shape &= term.tensor->shape == out.shape;
  }
  for (const Term& term : terms) {
    if (term.tensor == nullptr) dtype = promoted(dtype, term.scalar);
  }
  if (!all_have_outs_shape) {
    Tensor all = *first;
    for (const Term& term : terms) {
      if (term.tensor != nullptr && term.tensor != first) all.shape = broadcast_shape(all, *term.tensor);
    }
    require_shape(out, all.shape);
  }
  require_dtype(out, kAnyDtype);
  return dtype;
}

void map_result(Plan& plan, Formula formula, Dtype dtype, std::initializer_list<Term> terms, const Tensor& out) {
  require_castable(dtype, out);
  map(plan, formula, dtype, terms, out);
}

void map_real_function(Plan& plan, Formula formula, std::initializer_list<Term> terms, const Tensor& out) {
  map_result(plan, formula, real_type(check_terms(terms, kNumbers | kBool | kComplex, out)), terms, out);
}

void require_alike(const Tensor& self, Dtypes allowed, const Tensor& out) {
  require_dtype(self, allowed);
  require_same_dtype(out, self);
  require_shape(out, self.shape);
}

}  // namespace uncanny::ops
