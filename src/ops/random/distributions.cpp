// Tensors of independent random numbers.
#include <bit>
#include <cmath>

#include "ops/draws.h"
#include "ops/map.h"

namespace uncanny::ops {
namespace {

using Kind = prim::Random::Kind;

// The bits of a real type's significand, or of the magnitude of another's highest value.
int digits_of(Dtype dtype) {
  if (dtype == Dtype::boolean) return 1;
  if (kReals.has(dtype)) return dtype == Dtype::f64 ? 53 : dtype == Dtype::f32 ? 24 : dtype == Dtype::f16 ? 11 : 8;
  return static_cast<int>(bits_of(dtype)) - (dtype == Dtype::u8 ? 0 : 1);
}

// The highest value of a real type that is under `bound`.
double highest_below(double bound, Dtype dtype) {
  const double below = std::nextafter(bound, -INFINITY);
  if (dtype == Dtype::f64) return below;
  const int exponent = std::max(std::ilogb(below), dtype == Dtype::f16 ? -14 : -126);
  const double unit = std::ldexp(1, exponent + 1 - digits_of(dtype));
  return std::floor(below / unit) * unit;
}

// The highest whole number that a real type holds, up to `bound`.
__int128 held_up_to(__int128 bound, Dtype dtype) {
  const int spare = std::bit_width(static_cast<uint64_t>(bound < 0 ? -bound : bound)) - digits_of(dtype);
  return spare > 0 ? bound >> spare << spare : bound;
}

void uniform(Plan& plan, const Tensor& out, double from, double to, const Draws& draws) {
  require_dtype(out, kNumbers);
  require(from <= to && std::isfinite(to - from), "from is {} and to is {}, which make no finite range", from, to);
  const double highest = from == to ? to : highest_below(to, real_type(out.dtype));
  draws.fill(plan, {.kind = Kind::uniform, .shift = from, .scale = to - from, .highest = highest}, out);
}

// A real type's range is narrowed to values that it holds, so that none is rounded out of it.
void whole_numbers(Plan& plan, const Tensor& out, int64_t from, int64_t to, const Draws& draws) {
  require_dtype(out, kNumbers | kBool);
  __int128 least = from, last = __int128{to} - 1;
  if (kReals.has(out.dtype)) {
    least = -held_up_to(-least, out.dtype);
    last = held_up_to(last, out.dtype);
  }
  require(least <= last, "from is {} and to is {}, so the range has no value of {}", from, to, out.dtype);
  draws.fill(
      plan,
      {.kind = Kind::whole, .least = static_cast<int64_t>(least), .span = static_cast<uint64_t>(last - least + 1)},
      out);
}

// From 0 for as far as the type holds every whole number.
void natural_numbers(Plan& plan, const Tensor& out, const Draws& draws) {
  require_dtype(out, kNumbers | kBool);
  const uint64_t span = (uint64_t{1} << digits_of(out.dtype)) + (kReals.has(out.dtype) ? 1 : 0);
  draws.fill(plan, {.kind = Kind::whole, .span = span}, out);
}

prim::Random normal(float mean, float std) {
  require(std >= 0, "std is {}; it must not be negative", std);
  return {.kind = Kind::normal, .shift = mean, .scale = std};
}

void fill_normal(Plan& plan, const Tensor& out, float mean, float std, const Draws& draws) {
  require_dtype(out, kNumbers | kBool);
  draws.fill(plan, normal(mean, std), out);
}

void normal_around(Plan& plan, const Term& mean, const Tensor& std, const Draws& draws, const Tensor& out) {
  check_terms({mean, std}, kReals, out);
  require_dtype(out, kReals);
  const Tensor noise = draws.temporary(plan, normal(0, 1), out.shape, compute_type(out.dtype));
  map(plan, Formula::add_product, out.dtype, {mean, std, noise, 1}, out);
}

}  // namespace

ACLNN(InplaceUniform, uniform)(Plan& plan, const InOut& self_ref, double from, double to, uint64_t seed,
                               uint64_t offset) {
  uniform(plan, self_ref.out, from, to, Draws(seed, offset));
}

ACLNN(InplaceUniformTensor, uniform)(Plan& plan, const InOut& self_ref, double from, double to,
                                     const Tensor& seed_tensor, const Tensor& offset_tensor, uint64_t offset) {
  uniform(plan, self_ref.out, from, to, Draws(seed_tensor, offset_tensor, offset));
}

ACLNN(InplaceRandom, random)(Plan& plan, const InOut& self_ref, int64_t from, int64_t to, int64_t seed,
                             int64_t offset) {
  whole_numbers(plan, self_ref.out, from, to, Draws(seed, offset));
}

ACLNN(InplaceRandomTensor, random)(Plan& plan, const InOut& self_ref, int64_t from, int64_t to,
                                   const Tensor& seed_tensor, const Tensor& offset_tensor, int64_t offset) {
  whole_numbers(plan, self_ref.out, from, to, Draws(seed_tensor, offset_tensor, offset));
}

ACLNN(InplaceRandomWithoutFromTo, random)(Plan& plan, const InOut& self_ref, int64_t seed, int64_t offset) {
  natural_numbers(plan, self_ref.out, Draws(seed, offset));
}

ACLNN(InplaceRandomWithoutFromToTensor, random)(Plan& plan, const InOut& self_ref, const Tensor& seed_tensor,
                                                const Tensor& offset_tensor, int64_t offset) {
  natural_numbers(plan, self_ref.out, Draws(seed_tensor, offset_tensor, offset));
}

ACLNN(InplaceNormal, normal)(Plan& plan, const InOut& self_ref, float mean, float std, int64_t seed, int64_t offset) {
  fill_normal(plan, self_ref.out, mean, std, Draws(seed, offset));
}

ACLNN(InplaceNormalTensor, normal)(Plan& plan, const InOut& self_ref, float mean, float std, const Tensor& seed_tensor,
                                   const Tensor& offset_tensor, int64_t offset) {
  fill_normal(plan, self_ref.out, mean, std, Draws(seed_tensor, offset_tensor, offset));
}

ACLNN(NormalFloatFloat, normal_out)(Plan& plan, float mean, float std, int64_t seed, int64_t offset, const Out& out) {
  fill_normal(plan, out, mean, std, Draws(seed, offset));
}

ACLNN(NormalTensorFloat, normal_out)(Plan& plan, const Tensor& mean, float std, int64_t seed, int64_t offset,
                                     const Out& out) {
  check_terms({mean}, kReals, out);
  require_dtype(out, kReals);
  const Tensor noise = Draws(seed, offset).temporary(plan, normal(0, std), out.shape, compute_type(out.dtype));
  map(plan, Formula::add, out.dtype, {mean, noise, 1}, out);
}

ACLNN(NormalFloatTensor, normal_out)(Plan& plan, float mean, const Tensor& std, int64_t seed, int64_t offset,
                                     const Out& out) {
  normal_around(plan, mean, std, Draws(seed, offset), out);
}

ACLNN(NormalTensorTensor, normal_out)(Plan& plan, const Tensor& mean, const Tensor& std, int64_t seed, int64_t offset,
                                      const Out& out) {
  normal_around(plan, mean, std, Draws(seed, offset), out);
}

ACLNN(SimThreadExponential, sim_thread_exponential)(Plan& plan, const InOut& self_ref, int64_t count, double lambd,
                                                    int64_t seed, int64_t offset) {
  const Tensor& out = self_ref.out;
  require_dtype(out, kReals);
  require(count == out.count(), "count is {}, but selfRef has {} elements", count, out.count());
  require(lambd > 0, "lambd is {}; it must be positive", lambd);
  Draws(seed, offset).fill(plan, {.kind = Kind::exponential, .scale = 1 / lambd}, out);
}

ACLNN(InplaceBernoulli, bernoulli)(Plan& plan, const InOut& self_ref, const Scalar& prob, int64_t seed,
                                   int64_t offset) {
  require_dtype(self_ref.out, kNumbers | kBool);
  require_probability("prob", prob.real);
  Draws(seed, offset).fill(plan, {.kind = Kind::trials, .chance = prob.real}, self_ref.out);
}

ACLNN(InplaceBernoulliTensor, bernoulli)(Plan& plan, const InOut& self_ref, const Tensor& prob, int64_t seed,
                                         int64_t offset) {
  const Tensor& out = self_ref.out;
  require_dtype(out, kNumbers | kBool);
  require_dtype(prob, kReals);
  require_broadcasts_to(prob, out.shape);
  const Dtype dtype = compute_type(prob.dtype);
  const Tensor numbers = Draws(seed, offset).temporary(plan, {.kind = Kind::uniform}, out.shape, dtype);
  map(plan, Formula::less, dtype, {numbers, prob}, out);
}

}  // namespace uncanny::ops
