#pragma once

#include "ascendc/basic/map.h"

namespace AscendC {
// The last two are the Ascend 950's.
enum class RoundMode : uint8_t {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD,
  CAST_HYBRID,
  UNKNOWN
};
}  // namespace AscendC

namespace uncanny::basic {

// The modes that the chip has for a pair of types, a bit each.
template <typename To, typename From>
constexpr uint32_t cast_modes() {
  constexpr uint32_t none = 0b0000001;
  constexpr uint32_t rint = 0b0000010;
  constexpr uint32_t directed = 0b0111110;
  constexpr uint32_t odd = 0b1000000;
  if (isa::kIs310P) {
    if (is_one_of<From, float>) return is_one_of<To, half> ? none | odd : is_one_of<To, int32_t> ? directed : 0;
    if (is_one_of<From, half> && is_one_of<To, int16_t>) return rint;
    if (is_one_of<From, int16_t>) return is_one_of<To, half> ? none : 0;
    if (is_one_of<From, int32_t> && is_one_of<To, float>) return none;
    if (is_one_of<From, bfloat16_t, int4b_t, int64_t> || is_one_of<To, int64_t>) return 0;
  }
  if (is_one_of<From, float>) {
    if (is_one_of<To, half>) return none | directed | odd;
    if (is_one_of<To, float, bfloat16_t, int64_t, int32_t, int16_t>) return directed;
  } else if (is_one_of<From, half>) {
    if (is_one_of<To, float>) return none;
    if (is_one_of<To, int32_t, int16_t>) return directed;
    if (is_one_of<To, int8_t, uint8_t, int4b_t>) return none | directed;
  } else if (is_one_of<From, bfloat16_t>) {
    if (is_one_of<To, float>) return none;
    if (is_one_of<To, int32_t>) return directed;
  } else if (is_one_of<From, int4b_t, int8_t, uint8_t>) {
    if (is_one_of<To, half>) return none;
  } else if (is_one_of<From, int16_t>) {
    if (is_one_of<To, half>) return none | directed;
    if (is_one_of<To, float>) return none;
  } else if (is_one_of<From, int32_t>) {
    if (is_one_of<To, half>) return none | directed | odd;
    if (is_one_of<To, float>) return none | directed;
    if (is_one_of<To, int16_t, int64_t>) return none;
  } else if (is_one_of<From, int64_t>) {
    if (is_one_of<To, float>) return directed;
    if (is_one_of<To, int32_t>) return none;
  }
  return 0;
}

// A cast that the chip lacks compiles, as it does for the device, and faults if it is reached.
template <typename To, typename From>
UNCANNY_INLINE isa::Op cast_op(AscendC::RoundMode mode) {
  static_assert(isa::type_of<To> != isa::Type::other && isa::type_of<From> != isa::Type::other,
                "on this chip Cast does not take these types");
  const auto number = static_cast<uint32_t>(mode);
  if (number > 6 || (cast_modes<To, From>() >> number & 1) == 0) {
    uncanny_core_refuse_cast(isa::type_of<To>, isa::type_of<From>, number, cast_modes<To, From>());
  }
  if (is_one_of<To, half> && is_one_of<From, int32_t>) return isa::Op::cast_dequant;
  return static_cast<isa::Op>(static_cast<uint32_t>(isa::Op::cast_rint) + (number == 0 ? 0 : number - 1));
}

template <typename To, typename From>
UNCANNY_INLINE uint64_t cast_scalar() {
  return is_one_of<To, half> && is_one_of<From, int32_t> ? isa::registers().dequant_scale : 0;
}

// The scale keeps ten bits of its fraction, and the offset has nine bits.
UNCANNY_INLINE uint64_t dequant_word(float scale, int16_t offset, bool is_signed) {
  return (isa::scalar_bits(scale) & 0xffffe000U) | (static_cast<uint64_t>(offset) & 0x1ff) << 37 |
         uint64_t{is_signed} << 46;
}

template <typename T, typename U, bool per_lane, bool second_half>
UNCANNY_INLINE void dequantize(isa::Strided dst, isa::Strided src, isa::Lanes lanes) {
  static_assert(is_one_of<T, int8_t, uint8_t> && is_one_of<U, int16_t>, "CastDeq takes int16_t to int8_t or uint8_t");
  const uint64_t parameters = isa::registers().dequant_scale * (per_lane ? isa::kBlockBytes : 1);
  const isa::Dequantize instruction{dst, src, second_half, per_lane, parameters, lanes};
  uncanny_aiv_dequantize(&instruction);
}

}  // namespace uncanny::basic

namespace AscendC {

template <typename T, typename U>
UNCANNY_INLINE void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count) {
  uncanny::basic::map_count(uncanny::basic::cast_op<T, U>(mode), dst, src, src, uncanny::basic::cast_scalar<T, U>(),
                            count);
}

template <typename T, typename U, bool isSetMask = true>
UNCANNY_INLINE void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode,
                         uncanny::basic::Mask mask, uint8_t repeats, const UnaryRepeatParams& strides) {
  uncanny::basic::map_masked<isSetMask>(uncanny::basic::cast_op<T, U>(mode), dst, src,
                                        uncanny::basic::cast_scalar<T, U>(), mask, repeats, strides);
}

// The same over pointers.
template <typename T, typename U>
UNCANNY_INLINE void CastImpl(__ubuf__ T* dst, __ubuf__ U* src, RoundMode mode, uint32_t count) {
  Cast(uncanny::frame::tensor_at(dst), uncanny::frame::tensor_at(src), mode, count);
}

template <typename T, typename U, bool isSetMask = true>
UNCANNY_INLINE void CastImpl(__ubuf__ T* dst, __ubuf__ U* src, RoundMode mode, uncanny::basic::Mask mask,
                             uint8_t repeats, const UnaryRepeatParams& strides) {
  Cast<T, U, isSetMask>(uncanny::frame::tensor_at(dst), uncanny::frame::tensor_at(src), mode, mask, repeats, strides);
}

struct VdeqInfo {
  VdeqInfo() = default;
  VdeqInfo(const float scales[], const int16_t offsets[], const bool sign_modes[]) {
    for (uint32_t i = 0; i < VDEQ_TENSOR_SIZE; ++i) {
      vdeqScale[i] = scales[i];
      vdeqOffset[i] = offsets[i];
      vdeqSignMode[i] = sign_modes[i];
    }
  }

  float vdeqScale[VDEQ_TENSOR_SIZE] = {};
  int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
  bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
};

UNCANNY_INLINE void SetDeqScale(half scale) {
  uncanny::isa::registers().dequant_scale = uncanny::isa::scalar_bits(scale);
}

UNCANNY_INLINE void SetDeqScale(float scale, int16_t offset, bool is_signed) {
  uncanny::isa::registers().dequant_scale = uncanny::basic::dequant_word(scale, offset, is_signed);
}

template <typename T>
UNCANNY_INLINE void SetDeqScale(const LocalTensor<T>& words, const VdeqInfo& info) {
  UNCANNY_TAKES(SetDeqScale, T, uint64_t);
  for (uint32_t i = 0; i < VDEQ_TENSOR_SIZE; ++i) {
    words.SetValue(i, uncanny::basic::dequant_word(info.vdeqScale[i], info.vdeqOffset[i], info.vdeqSignMode[i]));
  }
  uncanny::isa::hand_over(uncanny::isa::Pipe::s, uncanny::isa::Pipe::v);
  uncanny::isa::registers().dequant_scale = words.operand().offset / uncanny::isa::kBlockBytes;
}

#define UNCANNY_CAST_DEQ(name)                                                                                      \
  template <typename T, typename U, bool isVecDeq = true, bool halfBlock = true>                                    \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<U>& src, uint32_t count) {                  \
    if constexpr (uncanny::basic::is_one_of<U, int32_t>) {                                                          \
      Cast(dst, src, RoundMode::CAST_NONE, count);                                                                  \
    } else {                                                                                                        \
      uncanny::basic::dequantize<T, U, isVecDeq, halfBlock>(uncanny::basic::dense(dst), uncanny::basic::dense(src), \
                                                            uncanny::basic::counted_lanes(count));                  \
    }                                                                                                               \
  }                                                                                                                 \
  template <typename T, typename U, bool isSetMask = true, bool isVecDeq = true, bool halfBlock = true>             \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<U>& src, uncanny::basic::Mask mask,         \
                           uint8_t repeats, const UnaryRepeatParams& strides) {                                     \
    if constexpr (uncanny::basic::is_one_of<U, int32_t>) {                                                          \
      Cast<T, U, isSetMask>(dst, src, RoundMode::CAST_NONE, mask, repeats, strides);                                \
    } else {                                                                                                        \
      uncanny::basic::dequantize<T, U, isVecDeq, halfBlock>(                                                        \
          uncanny::basic::strided(dst, strides.dstBlkStride, strides.dstRepStride),                                 \
          uncanny::basic::strided(src, strides.srcBlkStride, strides.srcRepStride),                                 \
          uncanny::basic::masked_lanes<isSetMask, U>(mask, repeats));                                               \
    }                                                                                                               \
  }

UNCANNY_CAST_DEQ(CastDeq)
UNCANNY_CAST_DEQ(CastDequant)
#undef UNCANNY_CAST_DEQ

}  // namespace AscendC
