#include <cmath>

#include "ops/contiguous_rows.h"
#include "ops/map.h"

namespace uncanny::ops {

ACLNN(TransformBiasRescaleQkv, transform_bias_rescale_qkv)
(Plan& plan, const Tensor& qkv, const Tensor& qkv_bias, int64_t num_heads, const Out& q_out, const Out& k_out,
 const Out& v_out) {
  require_dtype(qkv, kFloats);
  require_same_dtype(qkv_bias, qkv);
  require_rank(qkv, 3, 3);
  require_shape(qkv_bias, qkv.shape.last(1));
  require(num_heads > 0 && qkv.shape[2] % 3 == 0 && qkv.shape[2] / 3 % num_heads == 0,
          "qkv has the shape {}, whose rows are not three times {} heads", qkv.shape, num_heads);
  const Tensor parts = with_split_rows(with_split_rows(qkv, 3), num_heads).transposed(1, 3);
  const Tensor biases = with_split_rows(with_split_rows(qkv_bias, 3), num_heads).unsqueezed(2);
  for (const Tensor* out : {&q_out, &k_out, &v_out}) {
    require_same_dtype(*out, qkv);
    require_shape(*out, parts.shape.without(2));
  }
  const double scale = 1 / std::sqrt(static_cast<double>(parts.shape[-1]));
  const Tensor scaled_bias = plan.temporary(biases.shape.without(0), Dtype::f32);
  map(plan, Formula::multiply, Dtype::f32, {biases.selected(0, 0), scale}, scaled_bias);
  map(plan, Formula::add, Dtype::f32, {scaled_bias, parts.selected(2, 0), scale}, q_out);
  map(plan, Formula::add, Dtype::f32, {parts.selected(2, 1), biases.selected(0, 1), 1.0}, k_out);
  map(plan, Formula::add, Dtype::f32, {parts.selected(2, 2), biases.selected(0, 2), 1.0}, v_out);
}

}  // namespace uncanny::ops
