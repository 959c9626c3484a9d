#pragma once

#include "ascendc/adv/data/arguments.h"

namespace AscendC {

struct PadParams {
  constexpr PadParams() = default;
  constexpr PadParams(uint16_t left, uint16_t right, int32_t value) : leftPad(left), rightPad(right), padValue(value) {}

  uint16_t leftPad = 0;
  uint16_t rightPad = 0;
  int32_t padValue = 0;
};

struct UnPadParams {
  constexpr UnPadParams() = default;
  constexpr UnPadParams(uint16_t left, uint16_t right) : leftPad(left), rightPad(right) {}

  uint16_t leftPad = 0;
  uint16_t rightPad = 0;
};

// Rows that are already whole blocks keep their width, and the padding replaces their last columns.
template <typename T>
UNCANNY_INLINE void Pad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const PadParams& params,
                        const LocalTensor<uint8_t>& scratch, const tiling::PadTiling& shape) {
  UNCANNY_TAKES(Pad, T, int16_t, uint16_t, half, int32_t, uint32_t, float);
  using namespace uncanny;
  const uint32_t width = shape.srcWidth;
  const bool grows = adv::padded_count<T>(width) != width;
  const uint32_t padded = params.leftPad + width + params.rightPad;
  adv::require_argument(width != 0, "Pad has an empty tiling");
  adv::require_argument(
      grows ? adv::padded_count<T>(padded) == padded : params.leftPad == 0 && params.rightPad <= width,
      "Pad cannot put {} and {} columns on rows of {}: it widens rows to a multiple of 32 bytes, or "
      "fills the last columns of such rows",
      params.leftPad, params.rightPad, width);
  isa::CopyMatrix copy{{"Pad", scratch.operand()}, sizeof(T),       dst.operand(),
                       {src.operand(), width},     shape.srcHeight, grows ? width : width - params.rightPad};
  copy.left = params.leftPad;
  copy.right = params.rightPad;
  copy.filler = isa::scalar_bits(static_cast<T>(params.padValue));
  uncanny_aiv_copy_matrix(&copy);
}

template <typename T>
UNCANNY_INLINE void Pad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const PadParams& params,
                        const tiling::PadTiling& shape) {
  Pad(dst, src, params, {}, shape);
}

template <typename T>
UNCANNY_INLINE void UnPad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const UnPadParams& params,
                          const LocalTensor<uint8_t>& scratch, const tiling::UnPadTiling& shape) {
  UNCANNY_TAKES(UnPad, T, int16_t, uint16_t, half, int32_t, uint32_t, float);
  using namespace uncanny;
  const uint32_t width = shape.srcWidth;
  const uint32_t dropped = uint32_t{params.leftPad} + params.rightPad;
  adv::require_argument(width != 0, "UnPad has an empty tiling");
  adv::require_argument(dropped <= width, "UnPad cannot drop {} columns from rows of {}", dropped, width);
  isa::CopyMatrix copy{{"UnPad", scratch.operand()}, sizeof(T),       dst.operand(),
                       {src.operand(), width},       shape.srcHeight, width - dropped};
  copy.first_column = params.leftPad;
  uncanny_aiv_copy_matrix(&copy);
}

template <typename T>
UNCANNY_INLINE void UnPad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const UnPadParams& params,
                          const tiling::UnPadTiling& shape) {
  UnPad(dst, src, params, {}, shape);
}

}  // namespace AscendC
