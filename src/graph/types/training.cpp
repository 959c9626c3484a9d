// Operator types for training: optimisers, dropout, and the compression of gradients to their signs.
#include <atomic>

#include "graph/node.h"
#include "ops/declared/math/arithmetic.h"
#include "ops/declared/nn/softmax.h"
#include "ops/declared/optim/optimizers.h"
#include "ops/declared/random/distributions.h"
#include "ops/declared/random/dropout.h"
#include "ops/expression.h"
#include "ops/packed_bits.h"

namespace uncanny::graph {
namespace {

using namespace ops;

InOut state(Node& n, int index) { return {n.in(index), n.out_as(n.in(index).shape, index)}; }

void adam(Node& n) {
  ApplyAdam(n.plan, state(n, 0), state(n, 1), state(n, 2), n.in(3), n.in(4), n.in(5), n.in(6), n.in(7), n.in(8),
            n.in(9), n.flag("use_locking"), n.flag("use_nesterov"));
}

void adam_w(Node& n) {
  ApplyAdamW(n.plan, state(n, 0), state(n, 1), state(n, 2), n.in(3), n.in(4), n.in(5), n.in(6), n.in(7), n.in(8),
             n.in(9), n.in(10), n.optional(11), n.flag("amsgrad"), n.flag("maximize"));
}

// BERT's Adam clips by the global norm and does not correct its averages. mBART's has a step size of its own.
void bert_adam(Node& n) {
  const auto number = [&](int index) { return n.scalar_in(index).real; };
  const auto tensor = [&](int index) { return Expression(n.plan, n.in(index)); };
  const double rate = number(3);
  const double step = n.text("adam_mode", "adam") == "adam" ? rate : number(11);
  const Expression grad = tensor(7) / (number(8) > 0 ? std::max(number(9) / number(8), 1.0) : 1);
  const Expression mean = tensor(1) * number(4) + grad * (1 - number(4));
  const Expression square = tensor(2) * number(5) + grad * grad * (1 - number(5));
  (tensor(0) * (1 - rate * number(10)) - mean / (Expression::of(Formula::sqrt, square) + number(6)) * step)
      .store(n.out());
  mean.store(n.out(1));
  square.store(n.out(2));
}

// Masks of bits. These types take the probability of keeping an element.
void make_mask(Node& n) {
  const std::vector<int64_t> offset = n.ints_in(4);
  require(!offset.empty(), "the offset is empty");
  DropoutGenMask(n.plan, n.ints_in(0), 1 - n.scalar_in(1).real, n.scalar_in(2).integer, offset.back(), n.out());
}

void use_mask(Node& n) { DropoutDoMask(n.plan, n.in(0), n.in(1), 1 - n.scalar_in(2).real, n.out()); }

// Masks of bytes. The type has no offset, so each use goes on from where the last one ended.
void make_byte_mask(Node& n) {
  static std::atomic<int64_t> offset = 0;
  const Tensor& mask = n.out();
  InplaceBernoulli(n.plan, {mask, mask}, n.scalar_in(1), n.integer("seed", 0) + n.integer("seed2", 0),
                   offset.fetch_add((mask.count() + 3) / 4 * 4));
}

void apply_byte_mask(Node& n, const Tensor& x, const Tensor& mask, double scale, const Tensor& out) {
  require(mask.count() >= x.count(), "the mask has {} bytes, for {} elements", mask.count(), x.count());
  MaskedScale(n.plan, x, mask.restrided(x.shape, dense_strides(x.shape)), scale, out);
}

double inverse(double keeping) { return keeping > 0 ? 1 / keeping : 0; }

void softmax_with_dropout(Node& n) {
  Add(n.plan, n.in(0), n.in(1), n.real("alpha"), n.out(1));
  Softmax(n.plan, n.out(1), n.axis("axis"), n.out());
  apply_byte_mask(n, n.out(), n.in(2), inverse(n.real("input_keep_prob")), n.out(1));
}

void softmax_with_dropout_gradient(Node& n) {
  const Tensor grad = n.plan.temporary(n.in(0).shape, n.in(0).dtype);
  apply_byte_mask(n, n.in(0), n.in(1), n.real("alpha") * inverse(n.real("input_keep_prob")), grad);
  SoftmaxBackward(n.plan, grad, n.in(2), n.axis("axes"), n.out());
}

// A sign's bit is set unless the number is negative.
void pack_signs(Node& n) {
  require_rank(n.in(0), 1, 1);
  const Tensor signs = n.plan.temporary(n.in(0).shape, Dtype::boolean);
  map(n.plan, Formula::less_equal, Dtype::f32, {0, n.in(0)}, signs);
  pack_bits(n.plan, signs, false, n.out_as({n.out().count()}));
}

void unpack_signs(Node& n) {
  const Tensor signs = unpacked_bits(n.plan, n.in(0));
  map(n.plan, Formula::select, Dtype::f32, {signs, 1, -1}, n.out_as(signs.shape));
}

}  // namespace

// clang-format off
UNCANNY_OP_TYPES(
    {"ApplyAdamD", adam}, {"ApplyAdamW", adam_w}, {"ApplyAdamV2", bert_adam},
    {"StatelessDropOutGenMask", make_mask}, {"DropOutDoMask", use_mask}, {"DropOutGenMaskV3", make_byte_mask},
    {"DropOutDoMaskV3", [](Node& n) { apply_byte_mask(n, n.in(0), n.in(1), inverse(n.scalar_in(2).real), n.out()); }},
    {"AxpyWithSoftmaxAndDropOutDoMask", softmax_with_dropout},
    {"DropoutWithMulsAndSoftmaxGrad", softmax_with_dropout_gradient},
    {"SignBitsPack", pack_signs}, {"SignBitsUnpack", unpack_signs},
    {"NPUAllocFloatStatus", [](Node& n) { fill(n.plan, n.out(), 0); }});
// clang-format on

}  // namespace uncanny::graph
