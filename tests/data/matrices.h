#pragma once

#include <gtest/gtest.h>

#include "ascendc/trial.h"
#include "tiling/data_tiling.h"

namespace model {

// Short and long sides alike, with at most `most` elements in all.
struct Sides {
  uint32_t rows, columns;

  Sides(Trial& trial, uint32_t most, uint32_t column_unit = 1)
      : rows(trial.among({1U, trial.between(1, 6), trial.between(1, 70)})),
        columns(divide_up(trial.between(1, std::min(most / rows, trial.among({8U, 70U, 700U}))), column_unit) *
                column_unit) {
    trial.note("rows, columns:", {rows, columns});
  }
};

inline uint32_t per_block(const Dtype& type) { return kBlock * 8 / type.bits; }
inline uint32_t padded(const Dtype& type, uint32_t count) {
  return divide_up(count, per_block(type)) * per_block(type);
}

// A tensor that knows its size.
template <typename T>
AscendC::LocalTensor<T> sized(uint32_t address, uint32_t count) {
  return {AscendC::TPosition::VECCALC, address, count};
}

inline ge::Shape shape_of(const std::vector<int64_t>& dims) { return ge::Shape(dims); }
inline const platform_ascendc::PlatformAscendC& platform() {
  return *platform_ascendc::PlatformAscendCManager::GetInstance();
}

}  // namespace model
