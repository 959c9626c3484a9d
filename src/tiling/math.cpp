#include <algorithm>

#include "ascendc/isa/types.h"
#include "tiling/math_tiling.h"
#include "tiling/refusal.h"

namespace uncanny::tiling {
namespace {

bool is_type_size(const char* function, uint32_t type_size) {
  if (type_size == 2 || type_size == 4) return true;
  report(function, "typeSize is {}; it must be 2 or 4", type_size);
  return false;
}

// Both sizes are 0 for bad input.
bool find_sizes(const char* function, const ge::Shape& shape, uint32_t type_size, uint32_t& most, uint32_t& least) {
  most = least = 0;
  if (!is_type_size(function, type_size)) return false;
  const int64_t elements = shape.GetShapeSize();
  if (elements < 0) {
    report(function, "the shape has an unknown dimension");
    return false;
  }
  const int64_t repeats = elements == 0 ? 1 : (elements - 1) / (isa::kRepeatBytes / type_size) + 1;
  least = isa::kRepeatBytes;
  most = std::min<int64_t>(repeats, UINT32_MAX / isa::kRepeatBytes) * isa::kRepeatBytes;
  return true;
}

// The factor is never 0, since callers divide by it.
void find_factor(const char* function, uint32_t type_size, uint32_t& factor, uint32_t& extra) {
  is_type_size(function, type_size);
  factor = 1;
  extra = 0;
}

}  // namespace
}  // namespace uncanny::tiling

using uncanny::tiling::find_factor;
using uncanny::tiling::find_sizes;

namespace AscendC {

#define UNCANNY_DEFINE_SIZES(name)                                                                                   \
  void Get##name##MaxMinTmpSize(const ge::Shape& shape, uint32_t type_size, bool, uint32_t& most, uint32_t& least) { \
    find_sizes(__func__, shape, type_size, most, least);                                                             \
  }                                                                                                                  \
  void Get##name##TmpBufferFactorSize(uint32_t type_size, uint32_t& factor, uint32_t& extra) {                       \
    find_factor(__func__, type_size, factor, extra);                                                                 \
  }
UNCANNY_FOR_MATH_NAMES(UNCANNY_DEFINE_SIZES)

bool GetExpMaxMinTmpSize(const ge::Shape& shape, uint32_t type_size, bool, uint32_t& most, uint32_t& least) {
  return find_sizes(__func__, shape, type_size, most, least);
}

void GetExpTmpBufferFactorSize(uint32_t type_size, uint32_t& factor, uint32_t& extra) {
  find_factor(__func__, type_size, factor, extra);
}

void GetRoundMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& shape, uint32_t type_size, bool,
                           uint32_t& most, uint32_t& least) {
  find_sizes(__func__, shape, type_size, most, least);
}

void GetRoundTmpBufferFactorSize(const platform_ascendc::PlatformAscendC&, uint32_t type_size, uint32_t& factor,
                                 uint32_t& extra) {
  find_factor(__func__, type_size, factor, extra);
}

void GetPowerMaxMinTmpSize(const ge::Shape& base, const ge::Shape& exponent, bool, uint32_t type_size, bool,
                           uint32_t& most, uint32_t& least) {
  // An unknown size is negative, and so the larger here.
  const bool is_base_larger =
      static_cast<uint64_t>(base.GetShapeSize()) > static_cast<uint64_t>(exponent.GetShapeSize());
  find_sizes(__func__, is_base_larger ? base : exponent, type_size, most, least);
}

void GetPowerTmpBufferFactorSize(bool, bool, bool, uint32_t type_size, uint32_t& factor, uint32_t& extra) {
  find_factor(__func__, type_size, factor, extra);
}

uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t type_size) {
  uint32_t most = 0;
  uint32_t least = 0;
  find_sizes(__func__, shape, type_size, most, least);
  return most;
}

uint32_t GetGeluMinTmpSize(const ge::Shape& shape, uint32_t type_size) {
  uint32_t most = 0;
  uint32_t least = 0;
  find_sizes(__func__, shape, type_size, most, least);
  return least;
}

void GetGeluMaxMinTmpSize(const ge::Shape& shape, uint32_t type_size, uint32_t& most, uint32_t& least) {
  find_sizes(__func__, shape, type_size, most, least);
}

void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t type_size, uint32_t& most, uint32_t& least, bool) {
  find_sizes(__func__, shape, type_size, most, least);
}

void GetSwiGLUTmpBufferFactorSize(uint32_t type_size, uint32_t& factor, uint32_t& extra) {
  find_factor(__func__, type_size, factor, extra);
}

void GetSiluTmpSize(const ge::Shape& shape, uint32_t type_size, bool, uint32_t& most, uint32_t& least) {
  find_sizes(__func__, shape, type_size, most, least);
}

void GetSwishTmpSize(const ge::Shape& shape, uint32_t type_size, bool, uint32_t& most, uint32_t& least) {
  find_sizes(__func__, shape, type_size, most, least);
}

}  // namespace AscendC
