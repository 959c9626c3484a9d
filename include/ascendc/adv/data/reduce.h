// Reductions and cumulative sums along an axis of a matrix.
#pragma once

#include "ascendc/adv/data/arguments.h"

namespace AscendC {

struct SumParams {
  uint32_t outter = 1;
  uint32_t inner = 0;
  uint32_t n = 0;
};

struct MeanParams {
  uint32_t outter = 1;
  uint32_t inner = 0;
  uint32_t n = 0;
};

// R is the axis that is reduced, and A the one that stays.
namespace Pattern::Reduce {
struct AR {
  static constexpr bool kAlongRows = true;
};
struct RA {
  static constexpr bool kAlongRows = false;
};
}  // namespace Pattern::Reduce

struct CumSumConfig {
  bool isLastAxis = true;
  bool isReuseSource = false;
  bool outputLastRow = true;
};

inline constexpr CumSumConfig defaultCumSumConfig{};

struct CumSumInfo {
  uint32_t outter = 0;
  uint32_t inner = 0;
};

}  // namespace AscendC

namespace uncanny::adv {

template <typename T>
UNCANNY_INLINE void fold_matrix(isa::Caller caller, isa::Summary summary, bool along_rows,
                                const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src, uint32_t rows,
                                uint32_t pitch, uint32_t columns) {
  const isa::FoldMatrix fold{caller,        isa::type_of<T>,        summary, along_rows,
                             dst.operand(), {src.operand(), pitch}, rows,    columns};
  uncanny_aiv_fold_matrix(&fold);
}

template <typename T, typename Params>
UNCANNY_INLINE void fold_rows(isa::Caller caller, isa::Summary summary, const AscendC::LocalTensor<T>& dst,
                              const AscendC::LocalTensor<T>& src, const Params& shape) {
  UNCANNY_TAKES(Sum or Mean, T, half, float);
  require_argument(shape.outter <= 1 || padded_count<T>(shape.inner) == shape.inner,
                   "Sum or Mean has inner = {}, which is not a multiple of 32 bytes", shape.inner);
  fold_matrix(caller, summary, true, dst, src, shape.outter, shape.inner, shape.n);
}

}  // namespace uncanny::adv

namespace AscendC {

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
UNCANNY_INLINE void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
                        const SumParams& shape) {
  uncanny::adv::fold_rows({"Sum", scratch.operand()}, uncanny::isa::Summary::sum, dst, src, shape);
}

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
UNCANNY_INLINE void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SumParams& shape) {
  Sum(dst, src, {}, shape);
}

template <typename T, typename accType = T, bool isReuseSource = false, bool isBasicBlock = false,
          int32_t reduceDim = -1>
UNCANNY_INLINE void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
                         const MeanParams& shape) {
  UNCANNY_TAKES(the accType of Mean, accType, T, float);
  uncanny::adv::fold_rows({"Mean", scratch.operand()}, uncanny::isa::Summary::mean, dst, src, shape);
}

template <typename T, typename accType = T, bool isReuseSource = false, bool isBasicBlock = false,
          int32_t reduceDim = -1>
UNCANNY_INLINE void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const MeanParams& shape) {
  Mean<T, accType>(dst, src, {}, shape);
}

// With `is_padded`, each row of src is rounded up to whole blocks.
#define UNCANNY_REDUCE_AXIS(name, summary, ...)                                                                     \
  template <typename T, typename pattern, bool isReuseSource = false>                                               \
  UNCANNY_INLINE UNCANNY_NOT_ON_310P void name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                \
                                               const LocalTensor<uint8_t>& scratch, const uint32_t* shape,          \
                                               bool is_padded) {                                                    \
    UNCANNY_TAKES(name with a pattern, T, __VA_ARGS__);                                                             \
    uncanny::adv::fold_matrix({#name, scratch.operand()}, uncanny::isa::Summary::summary, pattern::kAlongRows, dst, \
                              src, shape[0], is_padded ? uncanny::adv::padded_count<T>(shape[1]) : shape[1],        \
                              shape[1]);                                                                            \
  }                                                                                                                 \
  template <typename T, typename pattern, bool isReuseSource = false>                                               \
  UNCANNY_INLINE UNCANNY_NOT_ON_310P void name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                \
                                               const uint32_t* shape, bool is_padded) {                             \
    name<T, pattern>(dst, src, {}, shape, is_padded);                                                               \
  }

UNCANNY_REDUCE_AXIS(ReduceSum, sum, float)
UNCANNY_REDUCE_AXIS(ReduceMean, mean, float)
UNCANNY_REDUCE_AXIS(ReduceProd, product, float)
UNCANNY_REDUCE_AXIS(ReduceMax, max, half, float)
UNCANNY_REDUCE_AXIS(ReduceMin, min, half, float)
UNCANNY_REDUCE_AXIS(ReduceAny, any, uint8_t, float)
UNCANNY_REDUCE_AXIS(ReduceAll, all, uint8_t, float)
#undef UNCANNY_REDUCE_AXIS

template <typename T, bool isReuseSource = false>
UNCANNY_INLINE void ReduceXorSum(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                                 const LocalTensor<uint8_t>& scratch, uint32_t count) {
  UNCANNY_TAKES(ReduceXorSum, T, int16_t);
  const uncanny::isa::XorSum sum{
      {"ReduceXorSum", scratch.operand()}, dst.operand(), src0.operand(), src1.operand(), count};
  uncanny_aiv_xor_sum(&sum);
}

template <typename T, bool isReuseSource = false>
UNCANNY_INLINE void ReduceXorSum(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                                 uint32_t count) {
  ReduceXorSum(dst, src0, src1, {}, count);
}

template <typename T, const CumSumConfig& config = defaultCumSumConfig>
UNCANNY_INLINE void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& last_row, const LocalTensor<T>& src,
                           const LocalTensor<uint8_t>& scratch, const CumSumInfo& shape) {
  UNCANNY_TAKES(CumSum, T, half, float);
  using namespace uncanny::isa;
  const RunningSum sum{{"CumSum", scratch.operand()},
                       type_of<T>,
                       config.isLastAxis,
                       dst.operand(),
                       src.operand(),
                       shape.outter,
                       shape.inner};
  uncanny_aiv_running_sum(&sum);
  if (!config.outputLastRow || shape.outter == 0) return;
  barrier(Pipe::v);
  const CopyMatrix copy{{"CumSum's last row", {}},
                        sizeof(T),
                        last_row.operand(),
                        {dst[(shape.outter - 1) * shape.inner].operand(), 0},
                        1,
                        shape.inner};
  uncanny_aiv_copy_matrix(&copy);
}

template <typename T, const CumSumConfig& config = defaultCumSumConfig>
UNCANNY_INLINE void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& last_row, const LocalTensor<T>& src,
                           const CumSumInfo& shape) {
  CumSum<T, config>(dst, last_row, src, {}, shape);
}

}  // namespace AscendC
