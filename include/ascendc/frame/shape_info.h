#pragma once

#include "ascendc/frame/data_format.h"
#include "ascendc/isa/core.h"

namespace AscendC {

inline constexpr int32_t K_MAX_DIM = 8;

struct ShapeInfo {
  ShapeInfo() = default;
  UNCANNY_INLINE ShapeInfo(uint8_t rank, const uint32_t extents[], DataFormat format = DataFormat::ND)
      : ShapeInfo(rank, extents, rank, extents, format) {}
  UNCANNY_INLINE ShapeInfo(uint8_t rank, const uint32_t extents[], uint8_t original_rank,
                           const uint32_t original_extents[], DataFormat format)
      : shapeDim(rank), originalShapeDim(original_rank), dataFormat(format) {
    uncanny::isa::require_field(rank > original_rank ? rank : original_rank, 0, K_MAX_DIM,
                                "a ShapeInfo has {} dimensions; the limit is 8");
    for (uint8_t i = 0; i < rank; ++i) shape[i] = extents[i];
    for (uint8_t i = 0; i < original_rank; ++i) originalShape[i] = original_extents[i];
  }

  uint8_t shapeDim = 0;
  uint8_t originalShapeDim = 0;
  uint32_t shape[K_MAX_DIM] = {};
  uint32_t originalShape[K_MAX_DIM] = {};
  DataFormat dataFormat = DataFormat::ND;
};

inline int GetShapeSize(const ShapeInfo& info) {
  uint32_t size = 1;
  for (uint8_t i = 0; i < info.shapeDim; ++i) size *= info.shape[i];
  return static_cast<int>(size);
}

}  // namespace AscendC
