// Calls that fill a tensor: with copies of a row or column, or with a progression.
#pragma once

#include "ascendc/adv/data/arguments.h"

namespace uncanny::adv {

template <int32_t dim, int32_t axis, typename T>
UNCANNY_INLINE void broadcast(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                              const uint32_t* dst_shape, const uint32_t* src_shape, const Scratch& scratch) {
  UNCANNY_TAKES(Broadcast, T, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float);
  static_assert((dim == 1 || dim == 2) && (axis == 0 || axis == 1), "Broadcast takes dim 1 or 2, and axis 0 or 1");
  bool is_one_element = true;
  for (int32_t i = 0; i < dim; ++i) is_one_element = is_one_element && src_shape[i] == 1;
  for (int32_t i = 0; i < dim && !is_one_element; ++i) {
    require_argument(src_shape[i] == dst_shape[i] || (src_shape[i] == 1 && i == axis),
                     "Broadcast cannot take dimension {} from {} to {}; only its axis may grow, and only from 1", i,
                     src_shape[i], dst_shape[i]);
  }
  const uint32_t rows = dim == 2 ? dst_shape[0] : 1;
  const uint32_t pitch = dim == 2 && src_shape[0] != 1 ? src_shape[dim - 1] : 0;
  const isa::CopyMatrix copy{{"Broadcast", scratch.operand()}, sizeof(T), dst.operand(),
                             {src.operand(), pitch},           rows,      dst_shape[dim - 1],
                             src_shape[dim - 1] == 1};
  uncanny_aiv_copy_matrix(&copy);
}

}  // namespace uncanny::adv

namespace AscendC {

#define UNCANNY_BROADCAST(name)                                                                             \
  template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>                              \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dst_shape, \
                           const uint32_t* src_shape, const LocalTensor<uint8_t>& scratch = {}) {           \
    uncanny::adv::broadcast<dim, axis>(dst, src, dst_shape, src_shape, scratch);                            \
  }

UNCANNY_BROADCAST(Broadcast)
UNCANNY_BROADCAST(BroadCast)
#undef UNCANNY_BROADCAST

template <typename T>
UNCANNY_INLINE void Arange(const LocalTensor<T>& dst, T first, T step, int32_t count) {
  UNCANNY_TAKES(Arange, T, half, float, int16_t, int32_t);
  using namespace uncanny::isa;
  const Progression progression{{"Arange", {}},     type_of<T>,        dst.operand(),
                                scalar_bits(first), scalar_bits(step), static_cast<uint32_t>(count)};
  uncanny_aiv_progression(&progression);
}

template <typename T>
UNCANNY_INLINE void ArithProgression(const LocalTensor<T>& dst, T first, T step, int32_t count) {
  Arange(dst, first, step, count);
}

}  // namespace AscendC
