// Products of bfloat16, two steps along K in an instruction.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matmul/dots/bfloat16.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/matmul/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86 && HWY_NATIVE_DOT_BF16

// A word is two neighbours along K, which either follow each other in a line or lie in two lines.
void pack_pairs(const Factor factor, const Block& block, bool lines_follow_k, float* to, int64_t pitch) {
  const hn::Rebind<uint16_t, WordTag> half;
  const Block stored = factor.lines_are_columns ? block.transposed() : block;
  const auto load = [=](int64_t line, int64_t i, int64_t end) HWY_ATTR {
    return load_first(half, factor.data + 2 * factor.index_of(stored.row + line, stored.column + i),
                      std::max<int64_t>(end - i, 0));
  };
  if (lines_follow_k) {
    pack(stored.rows, pieces_of(stored.columns, 2), factor.lines_are_columns, to, pitch,
         [=](int64_t line, int64_t word) HWY_ATTR {
           return hn::Combine(hn::Twice<decltype(half)>(), load(line, 2 * word + kLanes, stored.columns),
                              load(line, 2 * word, stored.columns));
         });
  } else {
    pack(pieces_of(stored.rows, 2), stored.columns, factor.lines_are_columns, to, pitch,
         [=](int64_t pair, int64_t word) HWY_ATTR {
           const Words odd =
               hn::PromoteTo(WordTag(), load(2 * pair + 1, word, 2 * pair + 1 < stored.rows ? stored.columns : 0));
           return hn::Or(hn::PromoteTo(WordTag(), load(2 * pair, word, stored.columns)), hn::ShiftLeft<16>(odd));
         });
  }
}

struct PairPacking {
  using Products = lanes::Bfloat16Products;
  static constexpr int64_t kPerWord = 2;
  static void left(const Product& product, const Block& block, float* to, int64_t pitch) {
    pack_pairs(product.left, block, !product.left.lines_are_columns, to, pitch);
  }
  static void right(const Product& product, const Block& block, float* to, int64_t pitch) {
    pack_pairs(product.right, block, product.right.lines_are_columns, to, pitch);
  }
};

Method bfloat16_panels() { return multiply_panels<CopiedWords<PairPacking>>; }

#else

Method bfloat16_panels() { return nullptr; }

#endif

}  // namespace
}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::matmul {
HWY_EXPORT(bfloat16_panels);
Method bfloat16_panels() { return HWY_DYNAMIC_DISPATCH(bfloat16_panels)(); }
}  // namespace uncanny::cpu::matmul
#endif
