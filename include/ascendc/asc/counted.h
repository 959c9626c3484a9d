// Calls that reduce, compare, select and gather. These have only a count form.
#pragma once

#include "ascendc/asc/twin.h"
#include "ascendc/basic/compare.h"
#include "ascendc/basic/gather.h"
#include "ascendc/basic/reduce.h"
#include "ascendc/cce/operands.h"

#define UNCANNY_REDUCTION(name, Counted)                                                               \
  template <typename T>                                                                                \
  UNCANNY_INLINE void name(__ubuf__ T* dst, const __ubuf__ T* src, __ubuf__ T* work, uint32_t count) { \
    using uncanny::cce::in_ub;                                                                         \
    AscendC::Counted(in_ub<T>(dst), in_ub<T>(src), in_ub<T>(work), static_cast<int32_t>(count));       \
  }                                                                                                    \
  UNCANNY_SYNC_TWIN(name)

UNCANNY_REDUCTION(asc_reduce_sum, ReduceSum)
UNCANNY_REDUCTION(asc_reduce_max, ReduceMax)
UNCANNY_REDUCTION(asc_reduce_min, ReduceMin)
#undef UNCANNY_REDUCTION

template <typename T>
UNCANNY_INLINE void asc_compare(__ubuf__ uint8_t* bits, const __ubuf__ T* src0, const __ubuf__ T* src1,
                                AscendC::CMPMODE mode, uint32_t count) {
  using uncanny::cce::in_ub;
  AscendC::Compare(in_ub<uint8_t>(bits), in_ub<T>(src0), in_ub<T>(src1), mode, count);
}
UNCANNY_SYNC_TWIN(asc_compare)

template <typename T>
UNCANNY_INLINE void asc_compare_scalar(__ubuf__ uint8_t* bits, const __ubuf__ T* src, uncanny::cce::Scalar<T> scalar,
                                       AscendC::CMPMODE mode, uint32_t count) {
  AscendC::CompareScalar(uncanny::cce::in_ub<uint8_t>(bits), uncanny::cce::in_ub<T>(src), scalar, mode, count);
}
UNCANNY_SYNC_TWIN(asc_compare_scalar)

// Takes src0 where the element's bit is set.
template <typename T>
UNCANNY_INLINE void asc_select(__ubuf__ T* dst, const __ubuf__ uint8_t* bits, const __ubuf__ T* src0,
                               const __ubuf__ T* src1, uint32_t count) {
  using uncanny::cce::in_ub;
  AscendC::Select(in_ub<T>(dst), in_ub<uint8_t>(bits), in_ub<T>(src0), in_ub<T>(src1),
                  AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
}
UNCANNY_SYNC_TWIN(asc_select)

// The offsets count bytes from src.
template <typename T>
UNCANNY_INLINE void asc_gather(__ubuf__ T* dst, const __ubuf__ T* src, const __ubuf__ uint32_t* offsets,
                               uint32_t count) {
  using uncanny::cce::in_ub;
  AscendC::Gather(in_ub<T>(dst), in_ub<T>(src), in_ub<uint32_t>(offsets), 0, count);
}
UNCANNY_SYNC_TWIN(asc_gather)
