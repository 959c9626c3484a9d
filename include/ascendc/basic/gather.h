// Calls that pick or place elements: by offset, or by a pattern of bits.
#pragma once

#include "ascendc/basic/fill.h"

namespace AscendC {

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
inline constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;
inline constexpr GatherMaskMode defaultGahterMaskMode = defaultGatherMaskMode;  // as older manuals spell it

struct GatherMaskParams {
  constexpr GatherMaskParams() = default;
  constexpr GatherMaskParams(uint8_t src0_block, uint16_t repeats, uint16_t src0_repeat, uint8_t src1_repeat)
      : src0BlockStride(src0_block),
        repeatTimes(repeats),
        src0RepeatStride(src0_repeat),
        src1RepeatStride(src1_repeat) {}

  uint8_t src0BlockStride = 1;
  uint16_t repeatTimes = 0;
  uint16_t src0RepeatStride = DEFAULT_REPEAT_STRIDE;
  uint8_t src1RepeatStride = DEFAULT_REPEAT_STRIDE;
};

struct GatherRepeatParams {
  constexpr GatherRepeatParams() = default;
  constexpr GatherRepeatParams(uint8_t dst_block, uint8_t dst_repeat)
      : dstBlkStride(dst_block), dstRepStride(dst_repeat) {}

  uint8_t dstBlkStride = 1;
  uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE;
};

}  // namespace AscendC

namespace uncanny::basic {

template <typename T>
UNCANNY_INLINE void gather(isa::Strided dst, const AscendC::LocalTensor<T>& src,
                           const AscendC::LocalTensor<uint32_t>& offsets, uint32_t base, isa::Lanes lanes) {
  UNCANNY_TAKES_WORDS(Gather, T);
  const isa::Gather instruction{sizeof(T), dst, src.template ReinterpretCast<uint8_t>()[base].operand(),
                                offsets.operand(), lanes};
  uncanny_aiv_gather(&instruction);
}

template <typename T>
UNCANNY_INLINE void scatter(const AscendC::LocalTensor<T>& dst, isa::Strided src,
                            const AscendC::LocalTensor<uint32_t>& offsets, uint32_t base, isa::Lanes lanes) {
  UNCANNY_TAKES(Scatter, T, half, float, uint16_t, uint32_t);
  const isa::Scatter instruction{sizeof(T), dst.template ReinterpretCast<uint8_t>()[base].operand(), offsets.operand(),
                                 src, lanes};
  uncanny_aiv_scatter(&instruction);
}

template <typename T>
UNCANNY_INLINE uint64_t compress(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                                 uint8_t fixed_pattern, isa::Local pattern, bool counted, uint32_t count,
                                 const AscendC::GatherMaskParams& params) {
  UNCANNY_TAKES_WORDS(GatherMask, T);
  if (counted) counted_lanes(count);
  const isa::Compress instruction{sizeof(T),
                                  fixed_pattern,
                                  dst.operand(),
                                  strided(src, params.src0BlockStride, params.src0RepeatStride),
                                  {pattern, 1, params.src1RepeatStride},
                                  params.repeatTimes,
                                  counted ? count : isa::kRepeatBytes / static_cast<uint32_t>(sizeof(T))};
  uncanny_aiv_compress(&instruction);
  return uncanny_core_result(isa::Result::kept_count);
}

}  // namespace uncanny::basic

namespace AscendC {

template <typename T>
UNCANNY_INLINE void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
                           uint32_t base, uint32_t count) {
  uncanny::basic::gather(uncanny::basic::dense(dst), src, offsets, base, uncanny::basic::counted_lanes(count));
}

template <typename T>
UNCANNY_INLINE void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
                           uint32_t base, uncanny::basic::Mask mask, uint8_t repeats, uint16_t dst_repeat_stride) {
  uncanny::basic::gather(uncanny::basic::strided(dst, 1, dst_repeat_stride), src, offsets, base,
                         uncanny::basic::masked_lanes<true, T>(mask, repeats));
}

template <typename T>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                const LocalTensor<uint32_t>& offsets, uint8_t repeats,
                                                const GatherRepeatParams& strides) {
  UNCANNY_TAKES_WORDS(Gatherb, T);
  const uncanny::isa::Gather instruction{uncanny::isa::kBlockBytes,
                                         uncanny::basic::strided(dst, strides.dstBlkStride, strides.dstRepStride),
                                         src.operand(), offsets.operand(), uncanny::isa::Lanes::whole(repeats)};
  uncanny_aiv_gather(&instruction);
}

// With `counted`, each repeat covers `count` elements; otherwise 256 bytes.
template <typename T, typename U, GatherMaskMode mode = defaultGatherMaskMode>
UNCANNY_INLINE void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& pattern,
                               bool counted, uint32_t count, const GatherMaskParams& params, uint64_t& kept) {
  kept = uncanny::basic::compress(dst, src, 0, pattern.operand(), counted, count, params);
}

template <typename T, GatherMaskMode mode = defaultGatherMaskMode>
UNCANNY_INLINE void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern, bool counted,
                               uint32_t count, const GatherMaskParams& params, uint64_t& kept) {
  uncanny::isa::require_field(pattern, 1, 7, "GatherMask has no pattern {}; they run from 1 to 7");
  kept = uncanny::basic::compress(dst, src, pattern, {}, counted, count, params);
}

template <typename T>
UNCANNY_INLINE UNCANNY_ONLY_ON_310P void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                 const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count) {
  uncanny::basic::scatter(dst, uncanny::basic::dense(src), offsets, base, uncanny::basic::counted_lanes(count));
}

template <typename T>
UNCANNY_INLINE UNCANNY_ONLY_ON_310P void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                                 const LocalTensor<uint32_t>& offsets, uint32_t base,
                                                 uncanny::basic::Mask mask, uint8_t repeats,
                                                 uint8_t src_repeat_stride) {
  uncanny::basic::scatter(dst, uncanny::basic::strided(src, 1, src_repeat_stride), offsets, base,
                          uncanny::basic::masked_lanes<true, T>(mask, repeats));
}

}  // namespace AscendC
