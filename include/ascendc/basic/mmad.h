// The matrix product.
#pragma once

#include "ascendc/basic/map.h"
#include "ascendc/basic/side.h"
#include "ascendc/isa/cube.h"

namespace AscendC {

struct MmadParams {
  constexpr MmadParams() = default;
  constexpr MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, bool accumulates, int32_t offset, bool sparse,
                       bool winograd_a, bool winograd_b)
      : m(rows),
        n(columns),
        k(depth),
        isBias(accumulates),
        fmOffset(offset),
        enSsparse(sparse),
        enWinogradA(winograd_a),
        enWinogradB(winograd_b) {}
  constexpr MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, uint8_t unit_flag, bool from_bias_table,
                       bool from_zero)
      : m(rows), n(columns), k(depth), unitFlag(unit_flag), cmatrixSource(from_bias_table), cmatrixInitVal(from_zero) {}

  uint16_t m = 0;
  uint16_t n = 0;
  uint16_t k = 0;
  bool isBias = false;  // the older way to say that cmatrixInitVal is false
  int32_t fmOffset = 0;
  bool enSsparse = false;
  bool enWinogradA = false;
  bool enWinogradB = false;
  uint8_t unitFlag = 0;
  bool cmatrixSource = false;
  bool cmatrixInitVal = true;
  bool kDirectionAlign = false;
};

enum class HF32Mode : uint8_t { DISABLE, ENABLE };
enum class HF32TransMode : uint8_t { NEAREST_EVEN, NEAREST_ZERO };

}  // namespace AscendC

namespace uncanny::basic {

template <typename C, typename A, typename B>
constexpr bool multiplies() {
  constexpr bool alike = isa::type_of<A> == isa::type_of<B>;
  if (alike && is_one_of<A, int4b_t, int8_t>) return is_one_of<C, int32_t>;
  if (!isa::kIs310P) return alike && is_one_of<A, half, bfloat16_t, float> && is_one_of<C, float>;
  if (is_one_of<A, uint8_t>) return is_one_of<B, int8_t, uint8_t> && is_one_of<C, int32_t, uint32_t>;
  return alike && is_one_of<A, half> && is_one_of<C, half, float>;
}

// `initial` is what the sums start from unless they start from zero: a row in the bias table, or a matrix in L0C.
template <typename C, typename A, typename B>
UNCANNY_INLINE void mmad(const isa::Move::Side& dst, const isa::Move::Side& a, const isa::Move::Side& b,
                         const isa::Move::Side& initial, const AscendC::MmadParams& params) {
  static_assert(multiplies<C, A, B>(), "on this chip Mmad does not take these three types");
  using Start = isa::Mmad::Start;
  const isa::CubeRegisters& registers = isa::registers().cube;
  const bool has_bias = initial.memory == isa::Memory::bias_table;
  const Start start = has_bias ? Start::bias_table : Start::l0c;
  const isa::Hf32 ties = registers.hf32_ties_to_zero ? isa::Hf32::to_zero : isa::Hf32::to_even;
  const isa::Mmad instruction{
      isa::type_of<C>,
      isa::type_of<A>,
      isa::type_of<B>,
      params.cmatrixInitVal && !params.isBias ? Start::zero : start,
      local_in(isa::Memory::l0c, dst, "Mmad's result must be in CO1"),
      local_in(isa::Memory::l0a, a, "Mmad's left matrix must be in A2"),
      local_in(isa::Memory::l0b, b, "Mmad's right matrix must be in B2"),
      local_in(has_bias ? isa::Memory::bias_table : isa::Memory::l0c, initial, "Mmad's bias must be in C2 or CO1"),
      params.m,
      params.k,
      params.n,
      params.kDirectionAlign && is_one_of<A, float>,
      registers.hf32 ? ties : isa::Hf32::off,
      params.unitFlag};
  uncanny_aic_mmad(&instruction);
}

}  // namespace uncanny::basic

namespace AscendC {

template <typename T, typename U, typename S>
UNCANNY_INLINE void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<S>& b,
                         const MmadParams& params) {
  using namespace uncanny;
  constexpr isa::Move::Side table{isa::Memory::bias_table, 0, isa::kUnknownLocalExtent, 0};
  basic::mmad<T, U, S>(basic::side(dst), basic::side(a), basic::side(b),
                       params.cmatrixSource ? table : basic::side(dst), params);
}

template <typename T, typename U, typename S, typename V>
UNCANNY_NOT_ON_310P UNCANNY_INLINE void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& a,
                                             const LocalTensor<S>& b, const LocalTensor<V>& bias,
                                             const MmadParams& params) {
  using namespace uncanny;
  static_assert(isa::type_of<T> == isa::type_of<V>, "Mmad's bias must have the type of its result");
  basic::mmad<T, U, S>(basic::side(dst), basic::side(a), basic::side(b), basic::side(bias), params);
}

UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetHF32Mode(bool enabled) { uncanny::isa::registers().cube.hf32 = enabled; }
UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetHF32Mode(HF32Mode mode) {
  uncanny::isa::registers().cube.hf32 = mode == HF32Mode::ENABLE;
}
UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetHF32TransMode(bool ties_to_zero) {
  uncanny::isa::registers().cube.hf32_ties_to_zero = ties_to_zero;
}
UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetHF32TransMode(HF32TransMode mode) {
  uncanny::isa::registers().cube.hf32_ties_to_zero = mode == HF32TransMode::NEAREST_ZERO;
}

// These choose the order in which the device computes a result's fractals, which changes no value.
UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetMMLayoutTransform(bool /*rows_first*/) {}
UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetMMRowMajor() {}
UNCANNY_NOT_ON_310P UNCANNY_INLINE void SetMMColumnMajor() {}

// Copies each 16 elements of `src` to all rows of a fractal. The gaps count in 16 elements and in fractals.
template <typename T, typename U>
UNCANNY_ONLY_ON_310P UNCANNY_INLINE void BroadCastVecToMM(const LocalTensor<T>& dst, const LocalTensor<U>& src,
                                                          int32_t bursts, uint8_t length, uint8_t src_gap,
                                                          uint8_t dst_gap) {
  using namespace uncanny;
  UNCANNY_TAKES(BroadCastVecToMM, T, half, float, int32_t);
  static_assert(isa::type_of<T> == isa::type_of<U>, "BroadCastVecToMM does not convert");
  isa::require_field(bursts, 0, 255, "BroadCastVecToMM's blockCount is {}; it must be 0 to 255");
  constexpr uint32_t row = isa::kFractalRows;
  for (uint32_t burst = 0; burst < static_cast<uint32_t>(bursts); ++burst) {
    for (uint32_t i = 0; i < length; ++i) {
      const isa::Move move{basic::side(dst[(burst * (length + dst_gap) + i) * row * row], row * sizeof(T)),
                           basic::side(src[(burst * (length + src_gap) + i) * row]),
                           row,
                           row * sizeof(T),
                           {1, 0, 0, 0}};
      uncanny_core_move(&move);
    }
  }
}

}  // namespace AscendC
