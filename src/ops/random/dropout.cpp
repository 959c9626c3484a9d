// Layers that add noise in training. A dropout mask has a bit for each element in row-major order, set if it is kept.
#include "ops/draws.h"
#include "ops/map.h"

namespace uncanny::ops {
namespace {

using Kind = prim::Random::Kind;

void require_mask(const Tensor& mask, int64_t elements) {
  require_dtype(mask, {Dtype::u8});
  require(8 * mask.count() >= elements, "{} has {} bytes, too few for a bit for each of {} elements", mask.name,
          mask.count(), elements);
}

void make_mask(Plan& plan, Ints shape, double prob, const Draws& draws, const Tensor& out) {
  int64_t elements = 1;
  for (const int64_t length : shape) {
    require(length >= 0 && !__builtin_mul_overflow(elements, length, &elements), "shape is {}, which no tensor has",
            shape);
  }
  require_mask(out, elements);
  require_probability("prob", prob);
  draws.fill(plan, {.kind = Kind::bits, .chance = 1 - prob}, out);
}

}  // namespace

ACLNN(DropoutGenMask, dropout_gen_mask)(Plan& plan, Ints shape, double prob, int64_t seed, int64_t offset,
                                        const Out& out) {
  make_mask(plan, shape, prob, Draws(seed, offset), out);
}

// The probability is not rounded to its type, so masks are the same for all of them.
ACLNN(DropoutGenMaskV2, dropout_gen_mask)(Plan& plan, Ints shape, double prob, int64_t seed, int64_t offset,
                                          Dtype prob_data_type, const Out& out) {
  require_dtype("probDataType", prob_data_type, kFloats);
  make_mask(plan, shape, prob, Draws(seed, offset), out);
}

ACLNN(DropoutGenMaskV2Tensor, dropout_gen_mask)(Plan& plan, Ints shape, double prob, const Tensor& seed_tensor,
                                                const Tensor& offset_tensor, int64_t offset, Dtype prob_data_type,
                                                const Out& out) {
  require_dtype("probDataType", prob_data_type, kFloats);
  make_mask(plan, shape, prob, Draws(seed_tensor, offset_tensor, offset), out);
}

ACLNN(DropoutDoMask, dropout_do_mask)(Plan& plan, const Tensor& self, const Tensor& mask, double prob, const Out& out) {
  require_alike(self, kFloats, out);
  require_mask(mask, self.count());
  require_probability("prob", prob);
  const prim::DropOut drop{prob == 1 ? 0 : static_cast<float>(1 / (1 - prob))};
  plan.add(drop, {plan.contiguous(self), plan.contiguous(mask)}, {plan.contiguous_output(out)});
}

ACLNN(DropoutV3, dropout_v3)(Plan& plan, const Tensor& input, const Optional& optional_noise_shape, double p,
                             int64_t seed, int64_t offset, const Out& out, const Out& mask_out) {
  require_implemented(!optional_noise_shape, "dropout with optionalNoiseShape");
  require_probability("p", p);
  DropoutGenMask(plan, input.shape, p, seed, offset, mask_out);
  DropoutDoMask(plan, input, mask_out, p, out);
}

// Its mask has an element, not a bit, for each element.
ACLNN(MaskedScale, masked_scale)(Plan& plan, const Tensor& self, const Tensor& mask, double scale, const Out& out) {
  require_alike(self, kFloats, out);
  require_dtype(mask, kFloats | kBool | Dtypes{Dtype::u8, Dtype::i8});
  require_shape(mask, self.shape);
  map(plan, Formula::add_product, self.dtype, {-0.0, mask, self, scale}, out);
}

ACLNN(RReluWithNoise, rrelu_with_noise)(Plan& plan, const Tensor& self, const Out& noise, const Scalar& lower,
                                        const Scalar& upper, bool training, int64_t seed, int64_t offset,
                                        const Out& out) {
  require_alike(self, kReals, out);
  require(lower.real <= upper.real, "lower is {}, which is above upper, {}", lower.real, upper.real);
  if (!training) return map(plan, Formula::leaky_relu, self.dtype, {self, (lower.real + upper.real) / 2}, out);
  require_alike(self, kReals, noise);
  const prim::Random slope{
      .kind = Kind::uniform, .shift = lower.real, .scale = upper.real - lower.real, .highest = upper.real};
  const Tensor slopes = Draws(seed, offset).temporary(plan, slope, self.shape, self.dtype);
  const Tensor leaks = plan.temporary(self.shape, Dtype::boolean);
  map(plan, Formula::less_equal, self.dtype, {self, 0}, leaks);
  map(plan, Formula::select, self.dtype, {leaks, slopes, 1}, noise);
  map(plan, Formula::multiply, self.dtype, {self, noise}, out);
}

ACLNN(InplaceRReluWithNoise, rrelu_with_noise)(Plan& plan, const InOut& self, const Out& noise, const Scalar& lower,
                                               const Scalar& upper, bool training, int64_t seed, int64_t offset) {
  RReluWithNoise(plan, self.in, noise, lower, upper, training, seed, offset, self.out);
}

}  // namespace uncanny::ops
