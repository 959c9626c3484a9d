// The model's addresses and lanes, as a kernel that uses pointers says them.
#pragma once

#include "ascendc/lanewise.h"

namespace model {

template <typename T>
T* ub(uint32_t address) {
  return reinterpret_cast<T*>(local<uint8_t>(address).GetPhyAddr());
}

template <typename T>
T* gm(const Trial& trial, uint32_t address) {
  return reinterpret_cast<T*>(const_cast<uint8_t*>(trial.device.at<uint8_t>(address).GetPhyAddr()));
}

// Returns the number of repeats to pass.
inline uint8_t set_mask(const Lanes& lanes) {
  if (lanes.kind == Lanes::Kind::counter) {
    set_mask_count();
    set_vector_mask(0, lanes.count);
    return 1;
  }
  uint64_t bits[2] = {};
  for (uint32_t lane = 0; lane < 128; ++lane)
    bits[lane / 64] |= uint64_t{lanes.is_on(0, lane % lanes.per_repeat)} << lane % 64;
  set_mask_norm();
  set_vector_mask(bits[1], bits[0]);
  return lanes.repeats;
}

// With 1 to 24 repeats, none of them counted.
inline Lanes masked_lanes(Trial& trial, uint32_t per_repeat) {
  for (;;) {
    const Lanes lanes = Lanes::random(trial, per_repeat, {.count = false});
    if (lanes.kind != Lanes::Kind::counter && lanes.repeats != 0 && !lanes.is_long()) return lanes;
  }
}

inline Operand any_operand(Trial& trial, const Dtype& type, const Lanes& lanes, Values kind) {
  return placed(trial, random_operand(trial, type, lanes), lanes, kind);
}

}  // namespace model

#define UNARY_STRIDES(dst, src) (dst).block_stride, (src).block_stride, (dst).repeat_stride, (src).repeat_stride
#define BINARY_STRIDES(dst, a, b) \
  (dst).block_stride, (a).block_stride, (b).block_stride, (dst).repeat_stride, (a).repeat_stride, (b).repeat_stride
