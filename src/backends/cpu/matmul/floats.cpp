// Products of many rows, whose factors are widened to float.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matmul/floats.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/matmul/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {
namespace {

struct FloatPacking {
  using Products = lanes::FloatProducts;
  static constexpr int64_t kPerWord = 1;
  static void left(const Product& product, const Block& block, float* to, int64_t pitch) {
    expand(product.left, block, to, pitch);
  }
  static constexpr auto right = expand_right;
};

void multiply_float_panels(const Product& product, const Block& block) {
  multiply_panels<CopiedWords<FloatPacking>>(product, block);
}

}  // namespace
}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::matmul {
HWY_EXPORT(multiply_float_panels);
void multiply_float_panels(const Product& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_float_panels)(product, block);
}
}  // namespace uncanny::cpu::matmul
#endif
