// Intrinsics that fold pairs, blocks or repeats. The destination's stride counts one repeat's results.
#pragma once

#include "ascendc/cce/operands.h"

enum Order_t { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX };

namespace uncanny::cce {

template <typename T>
UNCANNY_INLINE void reduce(isa::Fold fold, isa::Reduce::Group group, Order_t order, __ubuf__ T* dst,
                           const __ubuf__ T* src, uint8_t repeats, uint16_t dst_repeat, Steps steps) {
  UNCANNY_TAKES(a reduction, T, half, float);
  const isa::Reduce instruction{isa::type_of<T>,
                                fold,
                                group,
                                static_cast<isa::Reduce::Output>(order),
                                at(dst),
                                dst_repeat,
                                strided(src, steps),
                                basic::current_lanes(repeats)};
  uncanny_aiv_reduce(&instruction);
}

}  // namespace uncanny::cce

#define UNCANNY_REDUCE_GROUPS(name, fold, group)                                                                      \
  template <typename T>                                                                                               \
  UNCANNY_INLINE void name(__ubuf__ T* dst, const __ubuf__ T* src, uint8_t repeats, uint16_t dst_repeat,              \
                           uint16_t src_block, uint16_t src_repeat) {                                                 \
    uncanny::cce::reduce(uncanny::isa::Fold::fold, uncanny::isa::Reduce::Group::group, ONLY_VALUE, dst, src, repeats, \
                         dst_repeat, {src_block, src_repeat});                                                        \
  }

#define UNCANNY_REDUCE_EXTREME(name, fold)                                                                        \
  template <typename T>                                                                                           \
  UNCANNY_INLINE void name(__ubuf__ T* dst, const __ubuf__ T* src, uint8_t repeats, uint16_t dst_repeat,          \
                           uint16_t src_block, uint16_t src_repeat, Order_t order = VALUE_INDEX) {                \
    uncanny::cce::reduce(uncanny::isa::Fold::fold, uncanny::isa::Reduce::Group::repeat, order, dst, src, repeats, \
                         dst_repeat, {src_block, src_repeat});                                                    \
  }

UNCANNY_REDUCE_GROUPS(vcpadd, sum, pair)
UNCANNY_REDUCE_GROUPS(vcgadd, sum, block)
UNCANNY_REDUCE_GROUPS(vcgmax, max, block)
UNCANNY_REDUCE_GROUPS(vcgmin, min, block)
UNCANNY_REDUCE_GROUPS(vcadd, sum, repeat)
UNCANNY_REDUCE_EXTREME(vcmax, max)
UNCANNY_REDUCE_EXTREME(vcmin, min)

#undef UNCANNY_REDUCE_GROUPS
#undef UNCANNY_REDUCE_EXTREME

// With `accumulates`, the sum of all repeats goes to get_acc_val and nothing to dst.
template <typename T>
UNCANNY_INLINE void vcadd(__ubuf__ T* dst, const __ubuf__ T* src, uint8_t repeats, uint16_t dst_repeat,
                          uint16_t src_block, uint16_t src_repeat, bool accumulates) {
  if (!accumulates) return vcadd(dst, src, repeats, dst_repeat, src_block, src_repeat);
  const uncanny::isa::ReduceAll instruction{uncanny::isa::type_of<T>,
                                            uncanny::isa::Fold::sum,
                                            false,
                                            {},
                                            {},
                                            uncanny::cce::strided(src, {src_block, src_repeat}),
                                            uncanny::basic::current_lanes(repeats),
                                            true};
  uncanny_aiv_reduce_all(&instruction);
}

UNCANNY_INLINE int64_t get_acc_val() { return static_cast<int64_t>(uncanny_core_result(uncanny::isa::Result::sum)); }

// The bits of the last vcmax or vcmin's extreme over all repeats, and from bit 32 its index.
UNCANNY_INLINE int64_t get_max_min_cnt() {
  return static_cast<int64_t>(uncanny_core_result(uncanny::isa::Result::extreme));
}
