// Multiplies many rows of integers by panels of quantised weights.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matmul/dots/whole_panels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/matmul/dots/whole-inl.h"
#include "backends/cpu/matmul/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {
namespace {

struct ShortProducts {
  using Sums = Ints;
  static HWY_INLINE hn::Vec<Ints> add(Words a, Words b, hn::Vec<Ints> sums) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    // The compiler would split it in two, and run out of registers.
    asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
#else
    return lanes::Int16Products::add(a, b, sums);
#endif
  }
};

// With AVX-512 it scales through the exponent, which leaves the multipliers to the dot products.
class PowerOfTwo {
 public:
  PowerOfTwo() = default;
  HWY_INLINE explicit PowerOfTwo(float value)
      : held_(kLanes == 16 ? hn::GetExponent(hn::Set(Floats(), value)) : hn::Set(Floats(), value)) {}
  HWY_INLINE FloatVector times(FloatVector values) const {
    return kLanes == 16 ? hn::MulByFloorPow2(values, held_) : hn::Mul(values, held_);
  }

 private:
  FloatVector held_;
};

// Integer sums stay in registers for a run, and are then scaled and added to those in L1.
class WholePanels {
 public:
  static constexpr int64_t kRuns = 20;
  static constexpr int64_t kDepthUnit = kRun;
  static constexpr int64_t kDepth = kRuns * kRun;
  static constexpr int64_t kColumns = 256;
  static constexpr bool kCopiesLeft = false;
  static constexpr int64_t kRoomWords = kRuns * (kRunWords + 2) * kTileColumns;

  WholePanels(const Product& product, float* room)
      : product_(product),
        scales_(room),
        offsets_(room + kRuns * kTileColumns),
        panel_(room + 2 * kRuns * kTileColumns) {}

  void take_left(const Block& block) {
    left_ = reinterpret_cast<const float*>(product_.whole_left.words) + block.row * product_.whole_left.pitch;
    first_run_ = block.column / kRun;
    runs_ = block.columns / kRun;
  }

  void take_right(const Block& block) {
    product_.right.dtype == Dtype::i8 ? take_weights<8>(block) : take_weights<4>(block);
    const auto take =
        product_.scales.dtype == Dtype::f16 ? &WholePanels::take_per_run<F16> : &WholePanels::take_per_run<BF16>;
    (this->*take)(product_.scales, block, scales_);
    if (product_.offsets.data == nullptr) return;
    (this->*take)(product_.offsets, block, offsets_);
    for (int64_t i = 0; i < runs_ * kTileColumns; i += kLanes) {
      hn::Store(hn::Mul(hn::Load(Floats(), offsets_ + i), hn::Load(Floats(), scales_ + i)), Floats(), offsets_ + i);
    }
  }

  // The output is never FLOAT, so the sums are always the loop's own.
  template <int rows, int vectors>
  HWY_NOINLINE void multiply(int64_t first_row, float* sums, int64_t /*pitch*/, bool adds,
                             Prefetcher& prefetcher) const {
    const Floats d;
    const int64_t pitch = product_.whole_left.pitch;
    const float* const left = left_ + first_row * pitch;
    const auto in = [](const float* panel) HWY_ATTR {
      return [=](int64_t step, int vector)
                 HWY_ATTR { return hn::Load(Floats(), panel + step * kTileColumns + vector * kLanes); };
    };
    if (const bool has_offsets = product_.offsets.data != nullptr; has_offsets || !adds) {
      Tile<lanes::FloatProducts, rows, vectors> start;
      start.multiply(left + product_.whole_left.sums_at + first_run_, pitch, has_offsets ? runs_ : 0, in(offsets_));
      start.store(sums, kTileColumns, adds);
    }
    const float *words = left + first_run_ * kRunWords,
                *left_scales = left + product_.whole_left.scales_at + first_run_;
    const float *panel = panel_, *scales = scales_;
    HWY_UNROLL(1)
    for (int64_t run = 0, runs = runs_; run < runs; ++run) {
      for (int i = 0; i < 16 && !prefetcher.is_done(); ++i) prefetcher.fetch_next();
      Tile<ShortProducts, rows, vectors> tile;
      tile.multiply(words + run * kRunWords, pitch, kRunWords, in(panel + run * kRunWords * kTileColumns));
      FloatVector right_scales[vectors];
      PowerOfTwo left_scale[rows];
      for (int vector = 0; vector < vectors; ++vector) right_scales[vector] = in(scales)(run, vector);
      tile.for_each([&](hn::Vec<Ints> dots, int row, int vector) HWY_ATTR {
        if (vector == 0) left_scale[row] = PowerOfTwo(left_scales[row * pitch + run]);
        float* const sum = sums + row * kTileColumns + vector * kLanes;
        hn::Store(hn::MulAdd(left_scale[row].times(hn::ConvertTo(d, dots)), right_scales[vector], hn::Load(d, sum)), d,
                  sum);
      });
    }
  }

 private:
  template <int bits>
  void take_weights(const Block& block) {
    const uint8_t* first = product_.right.at(block.column, block.row);
    const int64_t pitch = product_.right.pitch * bits / 8;
    pack(block.columns, runs_ * kRunWords, true, panel_, kTileColumns, [=](int64_t line, uint64_t word) HWY_ATTR {
      return load_weights<bits>(first + line * pitch + word / kRunWords * (kRun * bits / 8), word % kRunWords / kLanes);
    });
  }

  template <typename T>
  void take_per_run(const Grid& grid, const Block& block, float* to) const {
    const PerRun<T> values(grid, product_.group, product_.k);
    pack(block.columns, runs_, true, to, kTileColumns,
         [&](int64_t line, int64_t run) HWY_ATTR { return values.at(block.column + line, first_run_ + run); });
  }

  const Product& product_;
  float *scales_, *offsets_, *panel_;
  const float* left_ = nullptr;
  int64_t first_run_ = 0, runs_ = 0;
};

void multiply_whole_panels(const Product& product, const Block& block) { multiply_panels<WholePanels>(product, block); }

}  // namespace
}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::matmul {

HWY_EXPORT(multiply_whole_panels);

void multiply_whole_panels(const Product& product, const Block& block) {
  HWY_DYNAMIC_DISPATCH(multiply_whole_panels)(product, block);
}

}  // namespace uncanny::cpu::matmul
#endif
