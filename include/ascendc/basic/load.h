// Loads whole fractals into L1, L0A and L0B, and fills them.
#pragma once

#include "ascendc/basic/map.h"
#include "ascendc/basic/side.h"
#include "ascendc/isa/cube.h"

enum addr_cal_mode_t : uint8_t { inc, dec };

namespace AscendC {

// All count in fractals. A stride runs from start to start, and a gap from an end to the next start.
struct LoadData2DParams {
  constexpr LoadData2DParams() = default;
  constexpr LoadData2DParams(uint16_t start, uint8_t repeats, uint16_t src_stride, uint8_t reserved, uint16_t dst_gap,
                             bool transposes, uint8_t descends)
      : startIndex(start),
        dstGap(dst_gap),
        srcStride(src_stride),
        ifTranspose(transposes),
        repeatTimes(repeats),
        sid(reserved),
        addrMode(descends) {}

  uint16_t startIndex = 0;
  uint16_t dstGap = 0;
  uint16_t srcStride = 0;
  bool ifTranspose = false;
  uint8_t repeatTimes = 0;
  uint8_t sid = 0;
  uint8_t addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

// The source counts in squares, and the destination in fractals.
struct LoadData2dTransposeParams {
  constexpr LoadData2dTransposeParams() = default;
  constexpr LoadData2dTransposeParams(uint16_t start, uint8_t repeats, uint16_t src_stride, uint16_t dst_gap,
                                      uint16_t dst_fractal_gap, uint8_t descends = 0)
      : startIndex(start),
        repeatTimes(repeats),
        srcStride(src_stride),
        dstGap(dst_gap),
        dstFracGap(dst_fractal_gap),
        addrMode(descends) {}

  uint16_t startIndex = 0;
  uint8_t repeatTimes = 0;
  uint16_t srcStride = 0;
  uint16_t dstGap = 0;
  uint16_t dstFracGap = 0;
  uint8_t addrMode = 0;
};

// Counts in blocks for L1, and in fractals for L0A and L0B.
template <typename T>
struct InitConstValueParams {
  constexpr InitConstValueParams() = default;
  constexpr InitConstValueParams(uint16_t repeats, uint16_t blocks, uint16_t gap, T value)
      : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}
  constexpr InitConstValueParams(uint16_t repeats, T value) : repeatTimes(repeats), blockNum(1), initValue(value) {}

  uint16_t repeatTimes = 0;
  uint16_t blockNum = 0;
  uint16_t dstGap = 0;
  T initValue = {};
};

}  // namespace AscendC

namespace uncanny::basic {

// `transposed_bits` is the size of an element, or 0 for a plain copy.
UNCANNY_INLINE void load_squares(const isa::Move::Side& dst, const isa::Move::Side& src, uint32_t transposed_bits,
                                 const AscendC::LoadData2dTransposeParams& params) {
  isa::LoadFractals load{with_pitch(dst, (params.dstGap + uint64_t{1}) * isa::kFractalBytes), src, params.repeatTimes,
                         transposed_bits, (params.dstFracGap + 1U) * isa::kFractalBytes};
  const int64_t square_bytes = int64_t{load.fractals()} * isa::kFractalBytes;
  const int64_t src_pitch = params.srcStride * square_bytes;
  load.src = with_pitch(advanced(src, params.startIndex * square_bytes), static_cast<uint64_t>(src_pitch));
  if (params.addrMode == inc) return uncanny_aic_load_fractals(&load);
  load.repeats = 1;
  for (uint32_t repeat = 0; repeat < params.repeatTimes; ++repeat) {
    uncanny_aic_load_fractals(&load);
    load.dst = advanced(load.dst, static_cast<int64_t>(load.dst.pitch));
    load.src = advanced(load.src, -src_pitch);
  }
}

UNCANNY_INLINE void load_fractals(const isa::Move::Side& dst, const isa::Move::Side& src, uint32_t element_bits,
                                  const AscendC::LoadData2DParams& params) {
  if (params.ifTranspose && element_bits != 16) {
    uncanny_core_fault(isa::Fault::exception, "ifTranspose needs elements of 16 bits, not {}", element_bits);
  }
  load_squares(dst, src, params.ifTranspose ? element_bits : 0,
               {params.startIndex, params.repeatTimes, params.srcStride, params.dstGap, 0, params.addrMode});
}

// The value over and over, in 32 bits.
template <typename T>
UNCANNY_INLINE uint32_t pattern_of(T value) {
  return static_cast<uint32_t>(isa::scalar_bits(value) * (0xffffffffU / (~uint32_t{0} >> (32 - isa::element_bits<T>))));
}

UNCANNY_INLINE void fill_bursts(const isa::Move::Side& dst, uint32_t bursts, uint32_t length, uint32_t gap,
                                uint32_t pattern) {
  const uint32_t unit = dst.memory == isa::Memory::l1 && !isa::kIs310P ? isa::kBlockBytes : isa::kFractalBytes;
  const isa::FillBursts fill{with_pitch(dst, uint64_t{length + gap} * unit), bursts, length * unit, pattern};
  uncanny_aic_fill(&fill);
}

}  // namespace uncanny::basic

namespace AscendC {

template <typename T>
UNCANNY_INLINE void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParams& params) {
  using namespace uncanny;
  basic::load_fractals(basic::side(dst), basic::side(src), isa::element_bits<T>, params);
}

template <typename T>
UNCANNY_INLINE void LoadData(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const LoadData2DParams& params) {
  using namespace uncanny;
  basic::load_fractals(basic::side(dst), basic::side(src), isa::element_bits<T>, params);
}

template <typename T>
UNCANNY_NOT_ON_310P UNCANNY_INLINE void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                              const LoadData2dTransposeParams& params) {
  using namespace uncanny;
  UNCANNY_TAKES(LoadDataWithTranspose, T, int4b_t, int8_t, uint8_t, half, bfloat16_t, float, int32_t, uint32_t);
  basic::load_squares(basic::side(dst), basic::side(src), isa::element_bits<T>, params);
}

// The 310P fills `repeatTimes` consecutive fractals.
template <typename T, typename U = T>
UNCANNY_INLINE void InitConstValue(const LocalTensor<T>& dst, const InitConstValueParams<U>& params) {
  using namespace uncanny;
  UNCANNY_TAKES(InitConstValue, U, half, bfloat16_t, float, int16_t, uint16_t, int32_t, uint32_t);
  basic::fill_bursts(basic::side(dst), params.repeatTimes, isa::kIs310P ? 1 : params.blockNum,
                     isa::kIs310P ? 0 : params.dstGap, basic::pattern_of(params.initValue));
}

template <typename T, typename U = T>
UNCANNY_INLINE void Fill(const LocalTensor<T>& dst, const InitConstValueParams<U>& params) {
  InitConstValue(dst, params);
}

}  // namespace AscendC
