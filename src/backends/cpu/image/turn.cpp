#include "backends/cpu/image/turn.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/turn.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/float_rows-inl.h"
#include "backends/cpu/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::turning {
namespace {

using namespace float_rows;
using lanes::as;
using lanes::Words;
using matmul::HWY_NAMESPACE::transpose;

void in(const ChannelRows& given, float* vectors) {
  const ChannelRows rows = given;
  with_float(rows.dtype, [&]<typename T>(T) HWY_ATTR {
    for_vectors(rows.length, [&](auto at) UNCANNY_IN_LOOP {
      Words square[kLanes];
      uint8_t* row = rows.data;
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i) {
        __builtin_prefetch(row + (at.index + rows.ahead) * sizeof(T), 0, 2);
        square[i] = as<uint32_t>(Row<T>(row).get(at));
        row += i + 1 < rows.channels ? rows.step * sizeof(T) : 0;
      }
      transpose(square);
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i) store(as<float>(square[i]), vectors + (at.index + i) * kLanes);
    });
  });
}

void out(const float* vectors, const ChannelRows& given, bool adds) {
  const ChannelRows rows = given;
  with_float(rows.dtype, [&]<typename T>(T) HWY_ATTR {
    for_vectors(rows.length, [&](auto at) UNCANNY_IN_LOOP {
      Words square[kLanes];
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i) square[i] = as<uint32_t>(load(vectors + (at.index + i) * kLanes));
      transpose(square);
      uint8_t* row = rows.data;
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kLanes; ++i, row += rows.step * sizeof(T)) {
        if (i >= rows.channels) continue;
        __builtin_prefetch(row + (at.index + rows.ahead) * sizeof(T), 0, 2);
        Row<T>(row).put(at, adds ? hn::Add(as<float>(square[i]), Row<T>(row).get(at)) : as<float>(square[i]));
      }
    });
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::turning
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {

HWY_EXPORT_T(inward, turning::in);
HWY_EXPORT_T(outward, turning::out);
void turn_in(const ChannelRows& rows, float* vectors) { HWY_DYNAMIC_DISPATCH_T(inward)(rows, vectors); }
void turn_out(const float* vectors, const ChannelRows& rows, bool adds) {
  HWY_DYNAMIC_DISPATCH_T(outward)(vectors, rows, adds);
}

}  // namespace uncanny::cpu
#endif
