// Softmax of attention's scores, with their scale, biases and mask.
#include "primitives/masked_softmax.h"

#include "ops/contiguous_rows.h"
#include "ops/map.h"

namespace uncanny::ops {
namespace {

// A masked score is finite, so a row that is wholly masked has equal weights.
constexpr float kMaskedScore = -10000;

// Only its rows are expanded in memory.
Tensor spread_over(Plan& plan, const Tensor& tensor, const Dims& shape) {
  if (!tensor) return tensor;
  require_broadcasts_to(tensor, shape);
  const Tensor rows = tensor.rank() == 0 ? tensor.unsqueezed(0) : tensor;
  return with_contiguous_rows(plan, rows.broadcast_to(rows.shape.with(-1, shape[-1]))).broadcast_to(shape);
}

Tensor mask_over(Plan& plan, const Tensor& mask, bool is_triangle, const Tensor& scores) {
  require(!is_triangle, "fixedTriuMask is true; it must be false");
  require_rank(scores, 1, kMostDimensions);
  require_dtype(mask, {Dtype::boolean, Dtype::u8});
  return spread_over(plan, mask, scores.shape);
}

}  // namespace

ACLNN(ScaledMaskedSoftmax, scaled_masked_softmax)
(Plan& plan, const Tensor& x, const Optional& mask, double scale, bool fixed_triu_mask, const Out& y) {
  require_alike(x, kFloats, y);
  const Tensor none;
  plan.add(prim::MaskedSoftmax{static_cast<float>(scale), kMaskedScore},
           {with_contiguous_rows(plan, x), none, none, mask_over(plan, mask, fixed_triu_mask, x)},
           {output_with_contiguous_rows(plan, y), none, none});
}

ACLNN(ScaledMaskedSoftmaxBackward, scaled_masked_softmax_backward)
(Plan& plan, const Tensor& grad_output, const Tensor& y, const Optional& mask, double scale, bool fixed_triu_mask,
 const Out& out) {
  require_alike(grad_output, kFloats, out);
  require_alike(grad_output, kFloats, y);
  plan.add(prim::MaskedSoftmaxGradient{static_cast<float>(scale)},
           {with_contiguous_rows(plan, grad_output), with_contiguous_rows(plan, y),
            mask_over(plan, mask, fixed_triu_mask, y)},
           {output_with_contiguous_rows(plan, out)});
}

// The scores are [batch, windows, heads, queries, keys], where the first two may be one dimension.
ACLNN(MaskedSoftmaxWithRelPosBias, masked_softmax_with_rel_pos_bias)
(Plan& plan, const Tensor& x, const Optional& atten_mask, const Tensor& relative_pos_bias, double scale_value,
 int64_t /*inner_precision_mode*/, const Out& out) {
  require_alike(x, kFloats, out);
  require_rank(x, 4, 5);
  for (const Tensor* bias : {&atten_mask, &relative_pos_bias}) {
    require_same_dtype(*bias, x);
    require_rank(*bias, 3, 5);
  }
  const Tensor mask = atten_mask.rank() == 3 ? atten_mask.unsqueezed(1) : atten_mask, none;
  const int64_t windows = mask ? mask.shape[-4] : 1;
  require(x.rank() == 5 || (windows > 0 && x.shape[0] % windows == 0),
          "x has the shape {}, whose first length must be a multiple of attenMask's {} windows", x.shape, windows);
  const auto by_windows = [&](const Tensor& scores) {
    return x.rank() == 5 ? scores : *scores.viewed_as(Dims{scores.shape[0] / windows, windows} + scores.shape.last(3));
  };
  const Tensor scores = by_windows(with_contiguous_rows(plan, x));
  plan.add(prim::MaskedSoftmax{static_cast<float>(scale_value)},
           {scores, spread_over(plan, mask, scores.shape), spread_over(plan, relative_pos_bias, scores.shape), none},
           {by_windows(output_with_contiguous_rows(plan, out)), none, none});
}

}  // namespace uncanny::ops
