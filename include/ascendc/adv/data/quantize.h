// Quantisation to int8, and the ways back from int32, int8 and int4.
#pragma once

#include "ascendc/adv/data/arguments.h"

namespace AscendC {

// Counts that are known at compile time, and take the place of the arguments unless they are 0.
struct AscendQuantConfig {
  constexpr AscendQuantConfig(uint32_t count, uint32_t offsets, uint32_t scales, uint32_t scratch_bytes)
      : calcCount(count), offsetCount(offsets), scaleCount(scales), workLocalSize(scratch_bytes) {}

  uint32_t calcCount, offsetCount, scaleCount, workLocalSize;
};

inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG{0, 0, 0, 0};

enum class DeQuantMode { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };

struct DequantParams {
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t calCount = 0;
};

struct AntiQuantShapeInfo {
  uint32_t offsetHeight = 0;
  uint32_t offsetWidth = 0;
  uint32_t scaleHeight = 0;
  uint32_t scaleWidth = 0;
};

enum class AntiQuantMode { INPUT_INTLV };

struct AntiQuantConfig {
  AntiQuantMode mode;
};

}  // namespace AscendC

namespace uncanny::adv {

using Parameter = isa::Rescale::Parameter;

template <typename T>
UNCANNY_INLINE Parameter parameter_of(T constant) {
  return {isa::Type::other, {}, static_cast<float>(constant)};
}

template <typename T>
UNCANNY_INLINE Parameter parameter_of(const AscendC::LocalTensor<T>& tensor) {
  return {isa::type_of<T>, tensor.operand(), 0};
}

// `count` consecutive elements, in rows of `channels` that all have the same parameters.
template <typename To, typename From>
UNCANNY_INLINE isa::Rescale by_channel(isa::Caller caller, const AscendC::LocalTensor<To>& dst,
                                       const AscendC::LocalTensor<From>& src, Parameter scale, Parameter offset,
                                       uint32_t count, uint32_t channels) {
  const uint32_t rows = channels == 0 ? 0 : count / channels;
  require_argument(rows * channels == count, "{} elements cannot be rescaled in rows of {}", count, channels);
  return {caller,
          isa::type_of<To>,
          isa::type_of<From>,
          {dst.operand(), channels},
          {src.operand(), channels},
          scale,
          offset,
          rows,
          channels,
          scale.type == isa::Type::other ? 0 : rows};
}

template <const AscendC::AscendQuantConfig& config, typename T>
UNCANNY_INLINE void quantize(const AscendC::LocalTensor<int8_t>& dst, const AscendC::LocalTensor<T>& src,
                             const Scratch& scratch, Parameter scale, Parameter offset, uint32_t scales,
                             uint32_t offsets, uint32_t count) {
  UNCANNY_TAKES(AscendQuant, T, half, float);
  if (config.calcCount != 0) count = config.calcCount;
  if (config.scaleCount != 0) scales = config.scaleCount;
  if (config.offsetCount != 0) offsets = config.offsetCount;
  require_argument(offset.type == isa::Type::other || offsets == scales,
                   "AscendQuant has {} scales and {} offsets; it needs as many of each", scales, offsets);
  const isa::Rescale rescale = by_channel({"AscendQuant", scratch.operand()}, dst, src, scale, offset, count,
                                          scale.type == isa::Type::other ? count : scales);
  uncanny_aiv_rescale(&rescale);
}

template <typename To, typename Scale, AscendC::DeQuantMode mode>
UNCANNY_INLINE void dequantize(const AscendC::LocalTensor<To>& dst, const AscendC::LocalTensor<int32_t>& src,
                               Parameter scale, const Scratch& scratch, AscendC::DequantParams shape) {
  UNCANNY_TAKES(AscendDequant, To, half, bfloat16_t, float);
  UNCANNY_TAKES(the scale of AscendDequant, Scale, uint64_t, bfloat16_t, float);
  const uint32_t columns = shape.calCount;
  if (mode == AscendC::DeQuantMode::DEQUANT_WITH_SINGLE_ROW && shape.m == 1 && columns != 0 &&
      padded_count<To>(columns) == columns && shape.n % columns == 0) {
    shape = {shape.n / columns, columns, columns};
  }
  require_argument(columns <= shape.n && (shape.m <= 1 || padded_count<int32_t>(shape.n) == shape.n),
                   "AscendDequant has n = {} and calCount = {}; n must be a multiple of 8, and no less than calCount",
                   shape.n, columns);
  const isa::Rescale rescale{{"AscendDequant", scratch.operand()},
                             isa::type_of<To>,
                             isa::Type::i32,
                             {dst.operand(), padded_count<To>(shape.n)},
                             {src.operand(), shape.n},
                             scale,
                             parameter_of(0),
                             shape.m,
                             columns,
                             shape.m};
  uncanny_aiv_rescale(&rescale);
}

// The older form, whose rows are as long as the tensor of scales.
template <typename To, typename Scale, AscendC::DeQuantMode mode>
UNCANNY_INLINE void dequantize_count(const AscendC::LocalTensor<To>& dst, const AscendC::LocalTensor<int32_t>& src,
                                     const AscendC::LocalTensor<Scale>& scales, const Scratch& scratch,
                                     uint32_t count) {
  UNCANNY_TAKES(AscendDequant, To, half, bfloat16_t, float);
  UNCANNY_TAKES(the scale of AscendDequant, Scale, uint64_t, bfloat16_t, float);
  const isa::Rescale rescale = by_channel({"AscendDequant", scratch.operand()}, dst, src, parameter_of(scales),
                                          parameter_of(0), count, scales.GetSize());
  uncanny_aiv_rescale(&rescale);
}

template <bool transposed, typename From, typename To>
UNCANNY_INLINE void antiquantize(const AscendC::LocalTensor<To>& dst, const AscendC::LocalTensor<From>& src,
                                 Parameter offset, To scale, const Scratch& scratch, uint32_t /*k*/,
                                 const AscendC::AntiQuantShapeInfo& /*shape*/) {
  const isa::Rescale rescale = by_channel({"AscendAntiQuant", scratch.operand()}, dst, src, parameter_of(scale), offset,
                                          src.GetSize(), src.GetSize());
  uncanny_aiv_rescale(&rescale);
}

// src is k x n, or n x k if transposed, and its k axis is shared evenly among groups. The shape of the scales comes
// from the argument, or else from their tensor's ShapeInfo, or else from the tensors' sizes.
template <bool transposed, typename From, typename To>
UNCANNY_INLINE void antiquantize(const AscendC::LocalTensor<To>& dst, const AscendC::LocalTensor<From>& src,
                                 Parameter offset, const AscendC::LocalTensor<To>& scales, const Scratch& scratch,
                                 uint32_t k, const AscendC::AntiQuantShapeInfo& shape) {
  uint32_t n = transposed ? shape.scaleHeight : shape.scaleWidth;
  uint32_t groups = transposed ? shape.scaleWidth : shape.scaleHeight;
  if (const AscendC::ShapeInfo own = scales.GetShapeInfo(); n == 0 && own.shapeDim == 2) {
    n = own.shape[!transposed];
    groups = own.shape[transposed];
  } else if (n == 0 && k != 0 && src.GetSize() >= k) {
    n = src.GetSize() / k;
    groups = scales.GetSize() / n;
  }
  const uint32_t group = groups == 0 ? 0 : k / groups;
  require_argument(group != 0 && group * groups == k && uint64_t{n} * k <= INT32_MAX,
                   "AscendAntiQuant cannot share K = {} among {} groups of scales for {} channels", k, groups, n);
  require_argument(offset.type == isa::Type::other || shape.offsetHeight == 0 || shape.scaleHeight == 0 ||
                       (shape.offsetHeight == shape.scaleHeight && shape.offsetWidth == shape.scaleWidth),
                   "AscendAntiQuant's offsets are {} x {}, which is not the shape of its scales", shape.offsetHeight,
                   shape.offsetWidth);
  isa::Rescale rescale = by_channel({"AscendAntiQuant", scratch.operand()}, dst, src, parameter_of(scales), offset,
                                    n * k, transposed ? group : n);
  rescale.group_rows = transposed ? 0 : group;
  uncanny_aiv_rescale(&rescale);
}

}  // namespace uncanny::adv

// Expands a family's macro with and without the scratch parameter, and gives it the value to pass on.
#define UNCANNY_NO_SCRATCH()
#define UNCANNY_SCRATCH() const uncanny::adv::Scratch &scratch,
#define UNCANNY_BOTH_FORMS(family, ...) \
  family(UNCANNY_SCRATCH, scratch, __VA_ARGS__) family(UNCANNY_NO_SCRATCH, {}, __VA_ARGS__)

namespace AscendC {

// clang-format off
#define UNCANNY_QUANT(scratch_parameter, scratch, scales, offsets, count, ...)                                         \
  template <typename T, bool isReuseSource = false, const AscendQuantConfig& config = ASCEND_QUANT_DEFAULT_CFG>        \
  UNCANNY_INLINE void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src,                           \
                                  scratch_parameter() __VA_ARGS__) {                                                   \
    using namespace uncanny::adv;                                                                                      \
    quantize<config>(dst, src, scratch, parameter_of(scale), parameter_of(offset), scales, offsets, count);            \
  }
UNCANNY_BOTH_FORMS(UNCANNY_QUANT, 0, 0, count, float scale, float offset, uint32_t count)
UNCANNY_BOTH_FORMS(UNCANNY_QUANT, 0, 0, src.GetSize(), float scale, float offset)
UNCANNY_BOTH_FORMS(UNCANNY_QUANT, scales, 0, count, const LocalTensor<T>& scale, T offset, uint32_t scales, uint32_t count)
UNCANNY_BOTH_FORMS(UNCANNY_QUANT, scale.GetSize(), 0, src.GetSize(), const LocalTensor<T>& scale, T offset)
UNCANNY_BOTH_FORMS(UNCANNY_QUANT, scales, offsets, count,
                   const LocalTensor<T>& scale, const LocalTensor<T>& offset, uint32_t scales, uint32_t offsets, uint32_t count)
UNCANNY_BOTH_FORMS(UNCANNY_QUANT, scale.GetSize(), offset.GetSize(), src.GetSize(),
                   const LocalTensor<T>& scale, const LocalTensor<T>& offset)

#define UNCANNY_DEQUANT(scratch_parameter, scratch, ScaleParameter, LastParameter, body, argument)                     \
  template <typename To, typename Scale, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW>                      \
  UNCANNY_INLINE void AscendDequant(const LocalTensor<To>& dst, const LocalTensor<int32_t>& src, ScaleParameter scale, \
                                    scratch_parameter() LastParameter last) {                                          \
    uncanny::adv::body<To, Scale, mode>(dst, src, argument, scratch, last);                                            \
  }
UNCANNY_BOTH_FORMS(UNCANNY_DEQUANT, const LocalTensor<Scale>&, DequantParams, dequantize, uncanny::adv::parameter_of(scale))
UNCANNY_BOTH_FORMS(UNCANNY_DEQUANT, Scale, DequantParams, dequantize, uncanny::adv::parameter_of(scale))
UNCANNY_BOTH_FORMS(UNCANNY_DEQUANT, const LocalTensor<Scale>&, uint32_t, dequantize_count, scale)

#define UNCANNY_ANTIQUANT(scratch_parameter, scratch, offset, ...)                                                     \
  template <typename From, typename To, bool isTranspose>                                                              \
  UNCANNY_INLINE void AscendAntiQuant(const LocalTensor<To>& dst, const LocalTensor<From>& src, __VA_ARGS__,           \
                                      scratch_parameter() uint32_t k, const AntiQuantShapeInfo& shape = {}) {          \
    UNCANNY_TAKES(AscendAntiQuant, From, int8_t, int4b_t);                                                             \
    UNCANNY_TAKES(AscendAntiQuant, To, half, bfloat16_t);                                                              \
    uncanny::adv::antiquantize<isTranspose>(dst, src, uncanny::adv::parameter_of(offset), scale, scratch, k, shape);   \
  }
UNCANNY_BOTH_FORMS(UNCANNY_ANTIQUANT, offset, const LocalTensor<To>& offset, const LocalTensor<To>& scale)
UNCANNY_BOTH_FORMS(UNCANNY_ANTIQUANT, 0, const LocalTensor<To>& scale)
UNCANNY_BOTH_FORMS(UNCANNY_ANTIQUANT, offset, To offset, To scale)
UNCANNY_BOTH_FORMS(UNCANNY_ANTIQUANT, 0, To scale)
// clang-format on

template <typename To, typename Scale, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW>
UNCANNY_INLINE void AscendDequant(const LocalTensor<To>& dst, const LocalTensor<int32_t>& src,
                                  const LocalTensor<Scale>& scales, const LocalTensor<uint8_t>& scratch = {}) {
  uncanny::adv::dequantize_count<To, Scale, mode>(dst, src, scales, scratch, src.GetSize());
}

template <typename From, typename To, bool isTranspose, const AntiQuantConfig& config, typename... Operands>
__attribute__((unavailable("only Kirin chips take an AntiQuantConfig, and they are not modelled"))) void
AscendAntiQuant(const Operands&... operands);

}  // namespace AscendC

#undef UNCANNY_NO_SCRATCH
#undef UNCANNY_SCRATCH
#undef UNCANNY_BOTH_FORMS
#undef UNCANNY_QUANT
#undef UNCANNY_DEQUANT
#undef UNCANNY_ANTIQUANT
