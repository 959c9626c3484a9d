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

// A few columns at once, prefetched in the order of their addresses.
void multiply_row_in_pairs(const Product& product, const Block& block) {
  constexpr int64_t kColumns = 4, kStep = 2 * kLanes, kAheadBytes = 8192;
  const hn::ScalableTag<uint16_t> d;
  const auto* left = reinterpret_cast<const uint16_t*>(product.left.data);
  for (int64_t column = block.column, end = column + block.columns; column < end; column += kColumnUnit) {
    HWY_ALIGN float sums[kColumnUnit] = {};
    const int64_t columns = std::min(kColumnUnit, end - column);
    for (int64_t done = 0; done < columns; done += kColumns) {
      const uint16_t* lines[kColumns];
      FloatVector parts[kColumns];
      for (int64_t i = 0; i < kColumns; ++i) {
        lines[i] = reinterpret_cast<const uint16_t*>(product.right.at(column + std::min(done + i, columns - 1), 0));
        parts[i] = hn::Zero(Floats());
      }
      const uint8_t* ahead =
          product.right.at(column + done, 0) + std::max(kAheadBytes, 2 * kColumns * product.right.pitch);
      const auto add = [&](const auto& load) HWY_ATTR {
        const Words values = hn::BitCast(WordTag(), load(left));
        for (int64_t i = 0; i < kColumns; ++i, ahead += 2 * kStep) {
          __builtin_prefetch(ahead);
          parts[i] = lanes::Bfloat16Products::add(values, hn::BitCast(WordTag(), load(lines[i])), parts[i]);
        }
      };
      int64_t k = 0;
      for (; k + kStep <= product.k; k += kStep)
        add([&](const uint16_t* line) HWY_ATTR { return hn::LoadU(d, line + k); });
      if (k < product.k) add([&](const uint16_t* line) HWY_ATTR { return hn::LoadN(d, line + k, product.k - k); });
      for (int64_t i = 0; i < kColumns; ++i) sums[done + i] = hn::ReduceSum(Floats(), parts[i]);
    }
    write_out(product, {0, 1, column, columns}, sums, 0);
  }
}

Method bfloat16_row() { return multiply_row_in_pairs; }

#else

Method bfloat16_panels() { return nullptr; }
Method bfloat16_row() { return nullptr; }

#endif

}  // namespace
}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::matmul {
HWY_EXPORT(bfloat16_panels);
HWY_EXPORT(bfloat16_row);
Method bfloat16_row() { return HWY_DYNAMIC_DISPATCH(bfloat16_row)(); }
Method bfloat16_panels() { return HWY_DYNAMIC_DISPATCH(bfloat16_panels)(); }
}  // namespace uncanny::cpu::matmul
#endif
