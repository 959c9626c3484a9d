// Random choices among indices.
#include "ops/draws.h"
#include "primitives/sort.h"

namespace uncanny::ops {
namespace {

using Kind = prim::Random::Kind;

void multinomial(Plan& plan, const Tensor& self, int64_t count, bool replaces, const Draws& draws, const Tensor& out) {
  require_dtype(self, kReals);
  require_dtype(out, {Dtype::i64});
  require_rank(self, 1, 2);
  const int64_t columns = self.shape[-1];
  require(columns > 0, "self has the shape {}, so there is nothing to choose", self.shape);
  require(count > 0, "numsamples is {}; it must be positive", count);
  require(replaces || count <= columns, "numsamples is {}, but self has {} categories and none is replaced", count,
          columns);
  require_shape(out, self.shape.with(self.rank() - 1, count));
  const auto rows = [](const Tensor& tensor) { return tensor.rank() == 1 ? tensor.unsqueezed(0) : tensor; };
  const Tensor numbers = draws.temporary(plan, {.kind = Kind::uniform}, out.shape, Dtype::f64);
  plan.add(prim::Sample{replaces}, {rows(self), numbers}, {plan.contiguous_output(rows(out))});
}

}  // namespace

ACLNN(Multinomial, multinomial)(Plan& plan, const Tensor& self, int64_t numsamples, bool replacement, int64_t seed,
                                int64_t offset, const Out& out) {
  multinomial(plan, self, numsamples, replacement, Draws(seed, offset), out);
}

ACLNN(MultinomialTensor, multinomial)(Plan& plan, const Tensor& self, int64_t numsamples, bool replacement,
                                      const Tensor& seed_tensor, const Tensor& offset_tensor, int64_t offset,
                                      const Out& out) {
  multinomial(plan, self, numsamples, replacement, Draws(seed_tensor, offset_tensor, offset), out);
}

// The order of random keys, which are wide enough that ties are of no account.
ACLNN(Randperm, randperm)(Plan& plan, int64_t n, int64_t seed, int64_t offset, const Out& out) {
  require_dtype(out, kNumbers);
  require_shape(out, {n});
  require_implemented(n <= prim::Sort::kLongestRow, "a permutation of 2^32 elements or more");
  const Tensor keys = Draws(seed, offset).temporary(plan, {.kind = Kind::whole, .span = UINT64_MAX}, {n}, Dtype::i64);
  plan.add(prim::Sort{false}, {keys}, {Tensor{}, plan.contiguous_output(out, Dtype::i64)});
}

}  // namespace uncanny::ops
