// Arithmetic on lists of tensors. A scalar comes in device memory, from the host (V2), or in a list of one per tensor.
#include "ops/declared/math/arithmetic.h"

#include "ops/members.h"

namespace uncanny::ops {
namespace {

// x1 + scale (x2 op x3), with the scales in device memory. A formula has too few tensors to do it in one step.
void add_scaled(Plan& plan, Formula formula, Dtypes allowed, Tensors x1, Tensors x2, Tensors x3, const Tensor& scales,
                OutTensors out) {
  check_members({x1, x2, x3}, allowed, out);
  require_dtype(scales, kNumbers);
  if (out.empty()) return;
  const Tensor each = plan.reshaped(scales, {scales.count()}).broadcast_to({std::ssize(out)});
  const Dtype dtype = compute_type(out[0].dtype);
  const Tensor room = plan.temporary({std::ranges::max(out, {}, &Tensor::count).count()}, dtype);
  for (int64_t i = 0; i < std::ssize(out); ++i) {
    require_same_dtype(out[i], out[0]);
    const Tensor term = room.restrided(out[i].shape, dense_strides(out[i].shape));
    map(plan, formula, dtype, {x2[i], x3[i]}, term);
    map(plan, Formula::add_product, out[i].dtype, {x1[i], term, each.selected(0, i), 1}, out[i]);
  }
}

void raise(Plan& plan, Tensors x, const Across& exponents, OutTensors out) {
  check_members({x, exponents}, kNumbers, out);
  for (size_t i = 0; i < out.size(); ++i) PowTensorScalar(plan, x[i], exponents[i].scalar, out[i]);
}

}  // namespace

ACLNN(ForeachAddList, foreach_add_list)(Plan& plan, Tensors x1, Tensors x2, const Tensor& alpha, OutTensors out) {
  map_members(plan, Formula::add_product, kListed, {x1, x2, alpha, 1}, out);
}

ACLNN(ForeachAddListV2, foreach_add_list_v2)(Plan& plan, Tensors x1, Tensors x2, const Scalar& alpha, OutTensors out) {
  map_members(plan, Formula::add, kListed, {x1, x2, alpha}, out);
}

ACLNN(ForeachAddScalar, foreach_add_scalar)(Plan& plan, Tensors x, const Tensor& scalar, OutTensors out) {
  map_members(plan, Formula::add, kListed, {x, scalar, 1}, out);
}

ACLNN(ForeachAddScalarV2, foreach_add_scalar_v2)(Plan& plan, Tensors x, const Scalar& scalar, OutTensors out) {
  map_members(plan, Formula::add, kListed, {x, scalar, 1}, out);
}

ACLNN(ForeachAddScalarList, foreach_add_scalar_list)(Plan& plan, Tensors x, Scalars scalars, OutTensors out) {
  map_members(plan, Formula::add, kListed, {x, scalars, 1}, out);
}

ACLNN(ForeachSubList, foreach_sub_list)(Plan& plan, Tensors x1, Tensors x2, const Tensor& alpha, OutTensors out) {
  map_members(plan, Formula::add_product, kNumbers, {x1, x2, alpha, -1}, out);
}

ACLNN(ForeachSubListV2, foreach_sub_list_v2)(Plan& plan, Tensors x1, Tensors x2, const Scalar& alpha, OutTensors out) {
  check_members({x1, x2, alpha}, kNumbers, out);
  for (size_t i = 0; i < out.size(); ++i) Sub(plan, x1[i], x2[i], alpha, out[i]);
}

ACLNN(ForeachSubScalar, foreach_sub_scalar)(Plan& plan, Tensors x, const Tensor& scalar, OutTensors out) {
  map_members(plan, Formula::add, kNumbers, {x, scalar, -1}, out);
}

ACLNN(ForeachSubScalarV2, foreach_sub_scalar_v2)(Plan& plan, Tensors x, const Scalar& scalar, OutTensors out) {
  map_members(plan, Formula::add, kNumbers, {x, scalar, -1}, out);
}

ACLNN(ForeachSubScalarList, foreach_sub_scalar_list)(Plan& plan, Tensors x, Scalars scalars, OutTensors out) {
  map_members(plan, Formula::add, kNumbers, {x, scalars, -1}, out);
}

ACLNN(ForeachMulList, foreach_mul_list)(Plan& plan, Tensors x1, Tensors x2, OutTensors out) {
  map_members(plan, Formula::multiply, kListed, {x1, x2}, out);
}

ACLNN(ForeachMulScalar, foreach_mul_scalar)(Plan& plan, Tensors x, const Tensor& scalar, OutTensors out) {
  map_members(plan, Formula::multiply, kListed, {x, scalar}, out);
}

ACLNN(ForeachMulScalarV2, foreach_mul_scalar_v2)(Plan& plan, Tensors x, const Scalar& scalar, OutTensors out) {
  map_members(plan, Formula::multiply, kListed, {x, scalar}, out);
}

ACLNN(ForeachMulScalarList, foreach_mul_scalar_list)(Plan& plan, Tensors x, Scalars scalars, OutTensors out) {
  map_members(plan, Formula::multiply, kListed, {x, scalars}, out);
}

ACLNN(ForeachDivList, foreach_div_list)(Plan& plan, Tensors x1, Tensors x2, OutTensors out) {
  map_members(plan, Formula::divide, kReals, {x1, x2}, out);
}

ACLNN(ForeachDivScalar, foreach_div_scalar)(Plan& plan, Tensors x, const Tensor& scalar, OutTensors out) {
  map_members(plan, Formula::divide, kReals, {x, scalar}, out);
}

ACLNN(ForeachDivScalarV2, foreach_div_scalar_v2)(Plan& plan, Tensors x, const Scalar& scalar, OutTensors out) {
  map_members(plan, Formula::divide, kReals, {x, scalar}, out);
}

ACLNN(ForeachDivScalarList, foreach_div_scalar_list)(Plan& plan, Tensors x, Scalars scalars, OutTensors out) {
  map_members(plan, Formula::divide, kReals, {x, scalars}, out);
}

ACLNN(ForeachMaximumList, foreach_maximum_list)(Plan& plan, Tensors x1, Tensors x2, OutTensors out) {
  map_members(plan, Formula::maximum, kListed, {x1, x2}, out);
}

ACLNN(ForeachMaximumScalar, foreach_maximum_scalar)(Plan& plan, Tensors x, const Tensor& scalar, OutTensors out) {
  map_members(plan, Formula::maximum, kListed, {x, scalar}, out);
}

ACLNN(ForeachMaximumScalarV2, foreach_maximum_scalar_v2)(Plan& plan, Tensors x, const Scalar& scalar, OutTensors out) {
  map_members(plan, Formula::maximum, kListed, {x, scalar}, out);
}

ACLNN(ForeachMaximumScalarList, foreach_maximum_scalar_list)(Plan& plan, Tensors x, Scalars scalars, OutTensors out) {
  map_members(plan, Formula::maximum, kListed, {x, scalars}, out);
}

ACLNN(ForeachMinimumList, foreach_minimum_list)(Plan& plan, Tensors x1, Tensors x2, OutTensors out) {
  map_members(plan, Formula::minimum, kListed, {x1, x2}, out);
}

ACLNN(ForeachMinimumScalar, foreach_minimum_scalar)(Plan& plan, Tensors x, const Tensor& scalar, OutTensors out) {
  map_members(plan, Formula::minimum, kListed, {x, scalar}, out);
}

ACLNN(ForeachMinimumScalarV2, foreach_minimum_scalar_v2)(Plan& plan, Tensors x, const Scalar& scalar, OutTensors out) {
  map_members(plan, Formula::minimum, kListed, {x, scalar}, out);
}

ACLNN(ForeachMinimumScalarList, foreach_minimum_scalar_list)(Plan& plan, Tensors x, Scalars scalars, OutTensors out) {
  map_members(plan, Formula::minimum, kListed, {x, scalars}, out);
}

ACLNN(ForeachPowList, foreach_pow_list)(Plan& plan, Tensors x1, Tensors x2, OutTensors out) {
  map_members(plan, Formula::power, kNumbers, {x1, x2}, out);
}

ACLNN(ForeachPowScalar, foreach_pow_scalar)(Plan& plan, Tensors x, const Tensor& scalar, OutTensors out) {
  map_members(plan, Formula::power, kNumbers, {x, scalar}, out);
}

ACLNN(ForeachPowScalarV2, foreach_pow_scalar_v2)(Plan& plan, Tensors x, const Scalar& scalar, OutTensors out) {
  raise(plan, x, scalar, out);
}

ACLNN(ForeachPowScalarList, foreach_pow_scalar_list)(Plan& plan, Tensors x, Scalars scalars, OutTensors out) {
  raise(plan, x, scalars, out);
}

ACLNN(ForeachPowScalarAndTensor, foreach_pow_scalar_and_tensor)(Plan& plan, const Scalar& scalar, Tensors x,
                                                                OutTensors out) {
  map_members(plan, Formula::power, kNumbers, {scalar, x}, out);
}

ACLNN(ForeachLerpList, foreach_lerp_list)(Plan& plan, Tensors x1, Tensors x2, Tensors weight, OutTensors out) {
  map_members(plan, Formula::lerp, kReals, {x1, x2, weight}, out);
}

ACLNN(ForeachLerpScalar, foreach_lerp_scalar)(Plan& plan, Tensors x1, Tensors x2, const Scalar& weight,
                                              OutTensors out) {
  map_members(plan, Formula::lerp, kReals, {x1, x2, weight}, out);
}

ACLNN(ForeachAddcmulScalar, foreach_addcmul_scalar)(Plan& plan, Tensors x1, Tensors x2, Tensors x3,
                                                    const Tensor& scalar, OutTensors out) {
  add_scaled(plan, Formula::multiply, kNumbers, x1, x2, x3, single_number(scalar, kNumbers), out);
}

ACLNN(ForeachAddcmulScalarV2, foreach_addcmul_scalar_v2)(Plan& plan, Tensors x1, Tensors x2, Tensors x3,
                                                         const Scalar& scalar, OutTensors out) {
  map_members(plan, Formula::add_product, kNumbers, {x1, x2, x3, scalar}, out);
}

ACLNN(ForeachAddcmulScalarList, foreach_addcmul_scalar_list)(Plan& plan, Tensors x1, Tensors x2, Tensors x3,
                                                             const Tensor& scalars, OutTensors out) {
  require_length("scalars", scalars.count(), out.size());
  add_scaled(plan, Formula::multiply, kNumbers, x1, x2, x3, scalars, out);
}

ACLNN(ForeachAddcdivScalar, foreach_addcdiv_scalar)(Plan& plan, Tensors x1, Tensors x2, Tensors x3,
                                                    const Tensor& scalar, OutTensors out) {
  add_scaled(plan, Formula::divide, kReals, x1, x2, x3, single_number(scalar, kNumbers), out);
}

ACLNN(ForeachAddcdivScalarV2, foreach_addcdiv_scalar_v2)(Plan& plan, Tensors x1, Tensors x2, Tensors x3,
                                                         const Scalar& scalar, OutTensors out) {
  map_members(plan, Formula::add_quotient, kReals, {x1, x2, x3, scalar}, out);
}

ACLNN(ForeachAddcdivScalarList, foreach_addcdiv_scalar_list)(Plan& plan, Tensors x1, Tensors x2, Tensors x3,
                                                             const Tensor& scalars, OutTensors out) {
  require_length("scalars", scalars.count(), out.size());
  add_scaled(plan, Formula::divide, kReals, x1, x2, x3, scalars, out);
}

}  // namespace uncanny::ops
