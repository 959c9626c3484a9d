#include "backends/cpu/image/blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/dots/blocks.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::blocks {
namespace {

using namespace matmul::HWY_NAMESPACE;

template <class Products, int rows, int vectors>
HWY_NOINLINE void multiply_tile(const BlockProduct& product, const uint32_t* left, const float* right,
                                const uint8_t* ahead, float* sums, bool adds) {
  const int64_t row_step = product.row_step, depth_step = product.depth_step, ahead_step = product.ahead_step;
  Wanted wanted = product.wanted != nullptr ? *product.wanted : Wanted();
  Tile<Products, rows, vectors> tile;
  HWY_UNROLL(1)
  for (int64_t steps = product.depth; steps > 0; --steps, left += depth_step, right += kBlock, ahead += ahead_step) {
    __builtin_prefetch(ahead, 0, 2);
    wanted.fetch_next();
    tile.multiply(left, row_step, 1, [right](int64_t /*step*/, int vector) HWY_ATTR {
      return hn::Load(Floats(), right + vector * kLanes);
    });
  }
  tile.store(sums, kBlock, adds);
  if (product.wanted != nullptr) {
    product.wanted->row = wanted.row, product.wanted->rows = wanted.rows, product.wanted->done = wanted.done;
  }
}

template <class Products>
void multiply(const BlockProduct& product, float* sums, bool adds) {
  const auto* ahead = static_cast<const uint8_t*>(product.ahead);
  for (int64_t column = 0; column < product.columns; column += kTileColumns) {
    for (int64_t row = 0, count = 0; row < product.rows; row += count, ahead += product.depth * product.ahead_step) {
      // The last two share evenly, since a tile of very few rows waits for its own sums.
      const int64_t left = product.rows - row;
      count = left <= kTileRows ? left : std::min<int64_t>(kTileRows, (left + 1) / 2);
      with_constant<kTileVectors>((product.columns - column + kLanes - 1) / kLanes, [&]<int vectors>() HWY_ATTR {
        with_constant<kTileRows>(count, [&]<int rows>() HWY_ATTR {
          multiply_tile<Products, rows, vectors>(
              product, static_cast<const uint32_t*>(product.left) + row * product.row_step,
              static_cast<const float*>(product.right) + column, ahead, sums + row * kBlock + column, adds);
        });
      });
    }
  }
}

MultiplyBlock of_floats() { return multiply<lanes::FloatProducts>; }

#if HWY_ARCH_X86 && HWY_NATIVE_DOT_BF16
MultiplyBlock of_pairs() { return multiply<lanes::Bfloat16Products>; }
#else
MultiplyBlock of_pairs() { return nullptr; }
#endif

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::blocks
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {

HWY_EXPORT_T(floats, blocks::of_floats);
HWY_EXPORT_T(pairs, blocks::of_pairs);
MultiplyBlock float_blocks() { return HWY_DYNAMIC_DISPATCH_T(floats)(); }
MultiplyBlock bfloat16_blocks() { return HWY_DYNAMIC_DISPATCH_T(pairs)(); }

}  // namespace uncanny::cpu
#endif
