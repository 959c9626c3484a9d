// Products with quantised weights, in integers, at twice the rate of float.
//
// The weights are exact. Each run of 32 activations is rounded to 15 bits below its largest, which errs less than the
// device does when it rounds each dequantised weight to 11.
#if defined(UNCANNY_CPU_MATMUL_WHOLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_MATMUL_WHOLE_INL_H
#undef UNCANNY_CPU_MATMUL_WHOLE_INL_H
#else
#define UNCANNY_CPU_MATMUL_WHOLE_INL_H
#endif

#include <array>

#include "backends/cpu/matmul/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::matmul::HWY_NAMESPACE {

using Shorts = hn::ScalableTag<int16_t>;
using Ints = hn::ScalableTag<int32_t>;

inline constexpr int64_t kRun = WholeRows::kRun;
inline constexpr int64_t kRunWords = kRun / 2;
inline constexpr int kRunVectors = kRunWords / kLanes;

// One of a run's vectors. Nibbles come in the order 0, 4 ... 28, 1, 5 ..., which takes no shuffle.
template <int bits>
HWY_INLINE Words load_weights(const uint8_t* run, int64_t vector) {
  const Shorts d;
  if constexpr (bits == 8) {
    return as<uint32_t>(hn::PromoteTo(d, lanes::load(hn::Rebind<int8_t, Shorts>(), run, vector * 2 * kLanes)));
  } else {
    static constexpr auto kShifts = [] {
      std::array<int16_t, kRun> shifts{};
      for (int i = 0; i < kRun; ++i)
        shifts[i] = static_cast<int16_t>(kLanes == 16 ? 12 - i / 8 * 4 : 4096 >> (i / 8 * 4));
      return shifts;
    }();
    const auto nibbles = as<int16_t>(hn::LoadDup128(hn::ScalableTag<uint8_t>(), run));
    const auto shifts = hn::LoadU(d, kShifts.data() + vector * 2 * kLanes);
    return as<uint32_t>(hn::ShiftRight<12>(kLanes == 16 ? hn::Shl(nibbles, shifts) : hn::Mul(nibbles, shifts)));
  }
}

// Gives one column's scales or offsets for a vector of runs.
template <typename T>
class PerRun {
 public:
  PerRun(const Grid& grid, int64_t group, int64_t k)
      : grid_(grid), runs_(k / kRun), runs_per_group_(group / kRun), is_direct_(group == kRun && grid.row_step == 1) {}

  HWY_INLINE FloatVector at(int64_t column, int64_t run) const {
    const uint16_t* values = reinterpret_cast<const uint16_t*>(grid_.data) + column * grid_.column_step;
    if (is_direct_) return load_floats<T>(values + run, runs_ - run);
    if (runs_per_group_ >= runs_) return lanes::scalar_as<T>(Floats(), *values);
    return repeated(values, run);
  }

 private:
  HWY_NOINLINE FloatVector repeated(const uint16_t* values, int64_t run) const {
    const hn::Rebind<uint16_t, Floats> d;
    auto result = hn::Zero(d);
    for (int64_t group = run / runs_per_group_; group * runs_per_group_ < std::min(run + kLanes, runs_); ++group) {
      const auto earlier = hn::FirstN(d, std::max<int64_t>(group * runs_per_group_ - run, 0));
      result = hn::IfThenElse(earlier, result, hn::Set(d, values[group * grid_.row_step]));
    }
    return lanes::widen<T>(Floats(), result);
  }

  Grid grid_;
  int64_t runs_, runs_per_group_;
  bool is_direct_;
};

}  // namespace uncanny::cpu::matmul::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
