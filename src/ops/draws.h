// What the operators that draw random numbers share.
#pragma once

#include "ops/lists.h"
#include "primitives/random.h"

namespace uncanny::ops {

// Where in the generator's output a call begins. A captured graph keeps the seed and a part of the offset in tensors.
class Draws {
 public:
  Draws(uint64_t seed, uint64_t offset) : seed_(seed), offset_(offset) {}
  Draws(const Tensor& seed, const Tensor& offset_tensor, uint64_t offset)
      : offset_(offset), seed_tensor_(seed), offset_tensor_(offset_tensor) {
    for (const Tensor* part : {&seed, &offset_tensor}) require_single(*part, {Dtype::i64, Dtype::u64});
  }

  // In row-major order, whatever the strides.
  void fill(Plan& plan, prim::Random random, const Tensor& out) const {
    random.seed = seed_;
    random.offset = offset_;
    plan.add(random, {seed_tensor_, offset_tensor_}, {plan.contiguous_output(out)});
  }

  Tensor temporary(Plan& plan, const prim::Random& random, const Dims& shape, Dtype dtype) const {
    const Tensor numbers = plan.temporary(shape, dtype);
    fill(plan, random, numbers);
    return numbers;
  }

 private:
  uint64_t seed_ = 0, offset_;
  Tensor seed_tensor_, offset_tensor_;
};

inline void require_probability(const char* name, double value) {
  require(value >= 0 && value <= 1, "{} is {}; it must be 0 to 1", name, value);
}

}  // namespace uncanny::ops
