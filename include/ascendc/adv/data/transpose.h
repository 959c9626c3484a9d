// Changes of layout between ND and NZ tensors of attention heads.
#pragma once

#include "ascendc/adv/data/arguments.h"
#include "ascendc/basic/transpose.h"

namespace AscendC {

template <typename T>
UNCANNY_INLINE void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
                              TransposeType type, const tiling::ConfusionTransposeTiling& shape) {
  UNCANNY_TAKES(Transpose, T, int16_t, uint16_t, half, int32_t, uint32_t, float);
  using namespace uncanny;
  using Order = isa::RegroupHeads::Order;
  adv::require_argument(shape.columns != 0, "Transpose has an empty tiling");
  adv::require_argument(type >= TransposeType::TRANSPOSE_NZ2ND_0213 && type <= TransposeType::TRANSPOSE_ND2ND_ONLY,
                        "Transpose with a tiling does not take TransposeType {}", static_cast<int64_t>(type));
  if (type == TransposeType::TRANSPOSE_ND2ND_ONLY) {
    adv::reset_mask();
    const isa::Transpose transpose{sizeof(T), dst.operand(), src.operand(), 1, shape.rows, shape.columns};
    return uncanny_aiv_transpose(&transpose);
  }
  const Order to = type <= TransposeType::TRANSPOSE_NZ2NZ_0213         ? Order::rows_apart
                   : type <= TransposeType::TRANSPOSE_NZ2ND_012_WITH_N ? Order::heads_apart
                                                                       : Order::heads_joined;
  const bool to_fractals = type == TransposeType::TRANSPOSE_NZ2NZ_0213 ||
                           type == TransposeType::TRANSPOSE_NZ2NZ_012_WITH_N ||
                           type == TransposeType::TRANSPOSE_NZ2NZ_012_WITHOUT_N;
  const isa::RegroupHeads regroup{
      {"Transpose", scratch.operand()},
      sizeof(T),
      {dst.operand(), to, to_fractals},
      {src.operand(), to == Order::heads_apart ? Order::heads_joined : Order::heads_apart, true},
      shape.batches,
      shape.heads,
      shape.rows,
      shape.columns};
  uncanny_aiv_regroup_heads(&regroup);
}

template <typename T>
UNCANNY_INLINE void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, TransposeType type,
                              const tiling::ConfusionTransposeTiling& shape) {
  Transpose(dst, src, {}, type, shape);
}

// The older name.
template <typename T>
UNCANNY_INLINE void ConfusionTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                       const LocalTensor<uint8_t>& scratch, TransposeType type,
                                       const tiling::ConfusionTransposeTiling& shape) {
  Transpose(dst, src, scratch, type, shape);
}

template <typename T>
UNCANNY_INLINE void ConfusionTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src, TransposeType type,
                                       const tiling::ConfusionTransposeTiling& shape) {
  Transpose(dst, src, {}, type, shape);
}

}  // namespace AscendC
