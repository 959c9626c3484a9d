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

// For factors of floats that are small enough to stay in L2 as they lie, where copying them would not pay.
class FloatsInPlace {
 public:
  static constexpr int64_t kDepthUnit = CopiedWords<FloatPacking>::kDepthUnit;
  static constexpr int64_t kDepth = CopiedWords<FloatPacking>::kDepth;
  static constexpr int64_t kColumns = CopiedWords<FloatPacking>::kColumns;
  static constexpr bool kCopiesLeft = false;
  static constexpr int64_t kRoomWords = 0;

  static bool takes(const Product& product) {
    const auto is_plain = [](const Factor& factor) {
      return factor.dtype == Dtype::f32 && !factor.lines_are_columns && factor.has_whole_lines() && factor.pitch <= 512;
    };
    const Factor& right = product.right;
    return is_plain(product.left) && is_plain(right) && product.k <= kDepth && product.n % kLanes == 0 &&
           right.pitch % kLanes == 0 && reinterpret_cast<uintptr_t>(right.data) % sizeof(FloatVector) == 0;
  }

  FloatsInPlace(const Product& product, float* /*room*/) : product_(product) {}

  void take_left(const Block& block) { left_ = reinterpret_cast<const float*>(product_.left.at(block.row, 0)); }
  void take_right(const Block& block) { panel_ = reinterpret_cast<const float*>(product_.right.at(0, block.column)); }

  template <int rows, int vectors>
  HWY_NOINLINE void multiply(int64_t row, float* sums, int64_t pitch, bool adds, Prefetcher& /*prefetcher*/) const {
    Tile<lanes::FloatProducts, rows, vectors> tile;
    tile.multiply(left_ + row * product_.left.pitch, product_.left.pitch, product_.k,
                  [panel = panel_, pitch = product_.right.pitch](int64_t step, int vector)
                      HWY_ATTR { return hn::Load(Floats(), panel + step * pitch + vector * kLanes); });
    tile.store(sums, pitch, adds);
  }

 private:
  const Product& product_;
  const float *left_ = nullptr, *panel_ = nullptr;
};

void multiply_float_panels(const Product& product, const Block& block) {
  if (FloatsInPlace::takes(product)) return multiply_panels<FloatsInPlace>(product, block);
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
