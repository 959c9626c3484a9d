#pragma once

#include "ascendc/basic/map.h"

namespace AscendC {
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
}

namespace uncanny::basic {

template <bool sets_mask, typename T>
UNCANNY_INLINE void reduce(isa::Fold fold, isa::Reduce::Group group, const AscendC::LocalTensor<T>& dst,
                           const AscendC::LocalTensor<T>& src, Mask mask, int32_t repeats, int32_t dst_repeat_stride,
                           int32_t src_block_stride, int32_t src_repeat_stride,
                           AscendC::ReduceOrder order = AscendC::ReduceOrder::ORDER_ONLY_VALUE) {
  UNCANNY_TAKES(a reduction, T, half, float);
  const isa::Reduce instruction{isa::type_of<T>,
                                fold,
                                group,
                                static_cast<isa::Reduce::Output>(order),
                                dst.operand(),
                                static_cast<uint32_t>(dst_repeat_stride),
                                strided(src, src_block_stride, src_repeat_stride),
                                masked_lanes<sets_mask, T>(mask, repeats)};
  uncanny_aiv_reduce(&instruction);
}

template <typename T>
UNCANNY_INLINE void reduce_all(isa::Fold fold, bool with_index, const AscendC::LocalTensor<T>& dst, isa::Strided src,
                               const AscendC::LocalTensor<T>& work, isa::Lanes lanes) {
  UNCANNY_TAKES(a reduction, T, half, float);
  if (lanes.counted && !with_index && src.repeat_stride == isa::kRepeatBlocks && !isa::registers().mask.counted) {
    uncanny_aiv_reduce_count(dst.operand(), src.at, work.operand(), static_cast<uint32_t>(lanes.mask[0]), fold,
                             isa::type_of<T>);
    return;
  }
  const isa::ReduceAll instruction{isa::type_of<T>, fold, with_index, dst.operand(), work.operand(), src, lanes};
  uncanny_aiv_reduce_all(&instruction);
}

}  // namespace uncanny::basic

#define UNCANNY_REDUCE_GROUPS(name, fold, group)                                                                    \
  template <typename T, bool isSetMask = true>                                                                      \
  UNCANNY_INLINE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats,                   \
                           uncanny::basic::Mask mask, int32_t dst_repeat_stride, int32_t src_block_stride,          \
                           int32_t src_repeat_stride) {                                                             \
    uncanny::basic::reduce<isSetMask>(uncanny::isa::Fold::fold, uncanny::isa::Reduce::Group::group, dst, src, mask, \
                                      repeats, dst_repeat_stride, src_block_stride, src_repeat_stride);             \
  }

#define UNCANNY_REDUCE_EXTREME(suffix, fold)                                                                           \
  template <typename T, bool isSetMask = true>                                                                         \
  UNCANNY_INLINE void WholeReduce##suffix(const LocalTensor<T>& dst, const LocalTensor<T>& src,                        \
                                          uncanny::basic::Mask mask, int32_t repeats, int32_t dst_repeat_stride,       \
                                          int32_t src_block_stride, int32_t src_repeat_stride,                         \
                                          ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                        \
    uncanny::basic::reduce<isSetMask>(uncanny::isa::Fold::fold, uncanny::isa::Reduce::Group::repeat, dst, src, mask,   \
                                      repeats, dst_repeat_stride, src_block_stride, src_repeat_stride, order);         \
  }                                                                                                                    \
  template <typename T>                                                                                                \
  UNCANNY_INLINE void Reduce##suffix(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work, \
                                     int32_t count, bool with_index = false) {                                         \
    uncanny::basic::reduce_all(uncanny::isa::Fold::fold, with_index, dst, uncanny::basic::dense(src), work,            \
                               uncanny::basic::counted_lanes(count));                                                  \
  }                                                                                                                    \
  template <typename T>                                                                                                \
  UNCANNY_INLINE void Reduce##suffix(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work, \
                                     uncanny::basic::Mask mask, int32_t repeats, int32_t src_repeat_stride,            \
                                     bool with_index = false) {                                                        \
    uncanny::basic::reduce_all(uncanny::isa::Fold::fold, with_index, dst,                                              \
                               uncanny::basic::strided(src, 1, src_repeat_stride), work,                               \
                               uncanny::basic::masked_lanes<true, T>(mask, repeats));                                  \
  }

namespace AscendC {

UNCANNY_REDUCE_GROUPS(BlockReduceSum, sum, block)
UNCANNY_REDUCE_GROUPS(BlockReduceMax, max, block)
UNCANNY_REDUCE_GROUPS(BlockReduceMin, min, block)
UNCANNY_REDUCE_GROUPS(PairReduceSum, sum, pair)
UNCANNY_REDUCE_EXTREME(Max, max)
UNCANNY_REDUCE_EXTREME(Min, min)

template <typename T, bool isSetMask = true>
UNCANNY_INLINE void WholeReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, uncanny::basic::Mask mask,
                                   int32_t repeats, int32_t dst_repeat_stride, int32_t src_block_stride,
                                   int32_t src_repeat_stride) {
  uncanny::basic::reduce<isSetMask>(uncanny::isa::Fold::sum, uncanny::isa::Reduce::Group::repeat, dst, src, mask,
                                    repeats, dst_repeat_stride, src_block_stride, src_repeat_stride);
}

template <typename T, bool isSetMask = true>
UNCANNY_INLINE void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, int32_t mask,
                                    int32_t /*dst_block_stride*/, int32_t src_block_stride, int32_t dst_repeat_stride,
                                    int32_t src_repeat_stride) {
  WholeReduceSum<T, isSetMask>(dst, src, mask, repeats, dst_repeat_stride, src_block_stride, src_repeat_stride);
}

template <typename T, bool isSetMask = true>
UNCANNY_INLINE void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work,
                              int32_t count) {
  uncanny::basic::reduce_all(uncanny::isa::Fold::sum, false, dst, uncanny::basic::dense(src), work,
                             uncanny::basic::counted_lanes<isSetMask>(count));
}

template <typename T>
UNCANNY_INLINE void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work,
                              uncanny::basic::Mask mask, int32_t repeats, int32_t src_repeat_stride) {
  uncanny::basic::reduce_all(uncanny::isa::Fold::sum, false, dst, uncanny::basic::strided(src, 1, src_repeat_stride),
                             work, uncanny::basic::masked_lanes<true, T>(mask, repeats));
}

// What the last ReduceSum gave.
template <typename T>
UNCANNY_INLINE T GetAccVal() {
  return uncanny::isa::from_scalar_bits<T>(uncanny_core_result(uncanny::isa::Result::sum));
}

// The extreme over all repeats of the last WholeReduceMax or WholeReduceMin. `index` holds an integer's bits.
template <typename T>
UNCANNY_INLINE void GetReduceMaxMinCount(T& value, T& index) {
  const uint64_t result = uncanny_core_result(uncanny::isa::Result::extreme);
  value = uncanny::isa::from_scalar_bits<T>(result);
  index = uncanny::isa::from_scalar_bits<T>(result >> 32);
}

template <typename T>
UNCANNY_INLINE T GetReduceRepeatSumSpr() {
  return GetAccVal<T>();
}

template <typename T>
UNCANNY_INLINE void GetReduceRepeatMaxMinSpr(T& value, T& index) {
  GetReduceMaxMinCount(value, index);
}

}  // namespace AscendC

#undef UNCANNY_REDUCE_GROUPS
#undef UNCANNY_REDUCE_EXTREME
