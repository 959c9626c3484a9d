#pragma once

#include <string_view>

#include "base/chip.h"

namespace uncanny::tiling {

// The chips that share an operator's binaries.
inline const char* series_of(const Chip& chip) {
  if (chip.family == isa::Family::ascend310p) return "Ascend310P";
  return std::string_view(chip.name).starts_with("Ascend910_93") ? "Ascend910_93" : "Ascend910B";
}

}  // namespace uncanny::tiling
