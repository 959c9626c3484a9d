// Functions of each tensor of a list.
#include "ops/declared/math/reduce.h"
#include "ops/fill.h"
#include "ops/members.h"

namespace uncanny::ops {

ACLNN(ForeachAbs, foreach_abs)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::abs, kListed, {x}, out);
}

ACLNN(ForeachNeg, foreach_neg)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::negate, kNumbers, {x}, out);
}

ACLNN(ForeachSign, foreach_sign)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::sign, kListed, {x}, out);
}

ACLNN(ForeachReciprocal, foreach_reciprocal)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::divide, kReals, {1, x}, out);
}

ACLNN(ForeachSqrt, foreach_sqrt)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::sqrt, kReals, {x}, out);
}

ACLNN(ForeachExp, foreach_exp)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::exp, kReals, {x}, out);
}

ACLNN(ForeachExpm1, foreach_expm1)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::expm1, kReals, {x}, out);
}

ACLNN(ForeachLog, foreach_log)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::log, kReals, {x}, out);
}

ACLNN(ForeachLog2, foreach_log2)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::log2, kReals, {x}, out);
}

ACLNN(ForeachLog10, foreach_log10)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::log10, kReals, {x}, out);
}

ACLNN(ForeachLog1p, foreach_log1p)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::log1p, kReals, {x}, out);
}

ACLNN(ForeachSin, foreach_sin)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::sin, kReals, {x}, out);
}

ACLNN(ForeachCos, foreach_cos)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::cos, kReals, {x}, out);
}

ACLNN(ForeachTan, foreach_tan)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::tan, kReals, {x}, out);
}

ACLNN(ForeachAsin, foreach_asin)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::asin, kReals, {x}, out);
}

ACLNN(ForeachAcos, foreach_acos)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::acos, kReals, {x}, out);
}

ACLNN(ForeachAtan, foreach_atan)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::atan, kReals, {x}, out);
}

ACLNN(ForeachSinh, foreach_sinh)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::sinh, kReals, {x}, out);
}

ACLNN(ForeachCosh, foreach_cosh)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::cosh, kReals, {x}, out);
}

ACLNN(ForeachTanh, foreach_tanh)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::tanh, kReals, {x}, out);
}

ACLNN(ForeachSigmoid, foreach_sigmoid)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::sigmoid, kReals, {x}, out);
}

ACLNN(ForeachErf, foreach_erf)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::erf, kReals, {x}, out);
}

ACLNN(ForeachErfc, foreach_erfc)(Plan& plan, Tensors x, OutTensors out) {
  map_members(plan, Formula::erfc, kReals, {x}, out);
}

ACLNN(ForeachRoundOffNumber, foreach_round_off_number)(Plan& plan, Tensors x, const Tensor& round_mode,
                                                       OutTensors out) {
  require_dtype(round_mode, kIntegers);
  map_members(plan, Formula::round_in_mode, kReals, {x, round_mode}, out);
}

ACLNN(ForeachRoundOffNumberV2, foreach_round_off_number_v2)(Plan& plan, Tensors x, const Scalar& round_mode,
                                                            OutTensors out) {
  constexpr std::pair<int64_t, Formula> kQuicker[] = {
      {1, Formula::round}, {2, Formula::floor}, {3, Formula::ceil}, {5, Formula::trunc}, {7, Formula::frac}};
  for (const auto& [mode, formula] : kQuicker) {
    if (mode == round_mode.integer) return map_members(plan, formula, kReals, {x}, out);
  }
  map_members(plan, Formula::round_in_mode, kReals, {x, round_mode}, out);
}

ACLNN(ForeachNorm, foreach_norm)(Plan& plan, Tensors x, const Scalar& scalar, OutTensors out) {
  require_length("out", out.size(), x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    require_present(x[i]);
    Norm(plan, x[i], scalar, {}, false, single_number(out[i], kReals));
  }
}

ACLNN(ForeachCopy, foreach_copy)(Plan& plan, Tensors x, OutTensors out) {
  require_length("out", out.size(), x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    require_present(x[i]);
    require_dtype(x[i], kAnyDtype);
    require_dtype(out[i], kAnyDtype);
    require_shape(out[i], x[i].shape);
    plan.copy(x[i], out[i]);
  }
}

ACLNN(ForeachZeroInplace, foreach_zero_inplace)(Plan& plan, InOutTensors x) {
  for (const InOut& member : x) {
    require_dtype(member.out, kAnyDtype);
    fill(plan, member.out, 0);
  }
}

}  // namespace uncanny::ops
