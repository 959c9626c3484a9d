// The mean and variance of a row that comes in parts. Each column keeps a running mean and a sum of squared
// deviations, and at the end the columns are joined.
#pragma once

#include "ascendc/adv/rows/call.h"
#include "ascendc/basic/arithmetic.h"
#include "ascendc/basic/cast.h"

namespace AscendC {

struct WelfordUpdateConfig {
  constexpr WelfordUpdateConfig(bool in_place = false)  // NOLINT(google-explicit-constructor)
      : isInplace(in_place) {}

  bool isInplace;
};

inline constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG;

struct WelfordUpdateParam {
  uint32_t rnLength;
  uint32_t abLength;
  uint32_t abComputeLength;
  float nRec;  // 1 over the number of parts so far, this one included
};

struct WelfordFinalizeConfig {
  bool isCorrection = false;
};

inline constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG;

struct WelfordFinalizePara {
  uint32_t rnLength;
  uint32_t abLength;
  uint32_t headCount;
  uint32_t headCountLength;
  uint32_t tailCount;
  uint32_t tailCountLength;
  float abRec;
  float rRec;
  float rRecWithCorrection = 0;
};

}  // namespace AscendC

namespace uncanny::adv::rowwise {

using Floats = AscendC::LocalTensor<float>;

// Updates the moments in place, as many at a time as the temporary space holds.
template <typename T>
UNCANNY_INLINE void add_samples(const Floats& means, const Floats& squares, const AscendC::LocalTensor<T>& samples,
                                uint32_t count, float weight, const Scratch& scratch) {
  const Floats deviations = scratch.ReinterpretCast<float>();
  const auto room = static_cast<int32_t>(scratch.GetLength());
  const uint32_t needed = count < 16 ? count : 16;
  isa::require_field(room, needed * sizeof(float), INT32_MAX, "WelfordUpdate has only {} bytes of temporary space");
  const uint32_t step = deviations.GetSize() >= count ? count : deviations.GetSize() / 16 * 16;
  for (uint32_t done = 0; done < count; done += step) {
    const auto part = static_cast<int32_t>(count - done < step ? count - done : step);
    isa::barrier(isa::Pipe::v);
    if constexpr (sizeof(T) == sizeof(float)) {
      AscendC::Sub(deviations, samples[done], means[done], part);
    } else {
      AscendC::Cast(deviations, samples[done], AscendC::RoundMode::CAST_NONE, part);
      isa::barrier(isa::Pipe::v);
      AscendC::Sub(deviations, deviations, means[done], part);
    }
    isa::barrier(isa::Pipe::v);
    AscendC::Axpy(means[done], deviations, weight, part);
    isa::barrier(isa::Pipe::v);
    AscendC::Mul(deviations, deviations, deviations, part);
    isa::barrier(isa::Pipe::v);
    AscendC::Axpy(squares[done], deviations, 1 - weight, part);
  }
}

template <typename T>
UNCANNY_INLINE void copy_unless_same(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                                     uint32_t count) {
  if (dst.operand().offset != src.operand().offset) AscendC::Muls(dst, src, T(1), static_cast<int32_t>(count));
}

UNCANNY_INLINE void join_moments(const Floats& mean, const Floats& variance, const Floats& means, const Floats& squares,
                                 isa::Numbers counts, const Scratch& scratch, const AscendC::WelfordFinalizePara& para,
                                 bool corrects) {
  const bool has_tail = !counts.is_present() && para.tailCountLength != 0;
  if (has_tail && uint64_t{para.headCountLength} + para.tailCountLength != para.abLength) {
    uncanny_core_fault(isa::Fault::exception,
                       "WelfordFinalize has a head of {} and a tail of {}, but an abLength of {}", para.headCountLength,
                       para.tailCountLength, para.abLength);
  }
  const isa::JoinMoments join{scratch.operand(),
                              mean.operand(),
                              variance.operand(),
                              means.operand(),
                              squares.operand(),
                              counts,
                              para.abLength,
                              has_tail ? para.headCountLength : para.abLength,
                              has_tail ? para.headCount : para.rnLength,
                              para.tailCount,
                              corrects ? para.rRecWithCorrection : para.rRec};
  uncanny_aiv_join_moments(&join);
}

}  // namespace uncanny::adv::rowwise

namespace AscendC {

// clang-format off
UNCANNY_ROW_CALL((typename T, typename U, bool isReuseSource = false,
                  const WelfordUpdateConfig& config = WFUPDATE_DEFAULT_CFG), void WelfordUpdate,
    (const LocalTensor<U>& means, const LocalTensor<U>& squares, const LocalTensor<U>& inMeans,
     const LocalTensor<U>& inSquares, const LocalTensor<T>& src),
    (const WelfordUpdateParam& para),
  UNCANNY_TAKES(WelfordUpdate, T, half, float);
  UNCANNY_TAKES(a moment of WelfordUpdate, U, float);
  uncanny::isa::require_field(para.rnLength, 1, 1, "the rnLength of WelfordUpdate is {}; it must be 1");
  uncanny::isa::require_field(para.abComputeLength, 1, para.abLength,
                              "the abComputeLength of WelfordUpdate is {}; it must be 1 to abLength");
  rowwise::copy_unless_same(means, inMeans, para.abLength);
  rowwise::copy_unless_same(squares, inSquares, para.abLength);
  rowwise::add_samples(means, squares, src, para.abComputeLength, para.nRec, scratch);
)

UNCANNY_ROW_CALL((bool isReuseSource = false, const WelfordFinalizeConfig& config = WFFINALIZE_DEFAULT_CFG),
    void WelfordFinalize,
    (const LocalTensor<float>& mean, const LocalTensor<float>& variance, const LocalTensor<float>& means,
     const LocalTensor<float>& squares),
    (const WelfordFinalizePara& para),
  rowwise::join_moments(mean, variance, means, squares, {}, scratch, para, config.isCorrection);
)

UNCANNY_ROW_CALL((bool isReuseSource = false, const WelfordFinalizeConfig& config = WFFINALIZE_DEFAULT_CFG),
    void WelfordFinalize,
    (const LocalTensor<float>& mean, const LocalTensor<float>& variance, const LocalTensor<float>& means,
     const LocalTensor<float>& squares, const LocalTensor<int32_t>& counts),
    (const WelfordFinalizePara& para),
  rowwise::join_moments(mean, variance, means, squares, {counts.operand(), uncanny::isa::Type::i32}, scratch, para,
                        config.isCorrection);
)
// clang-format on

}  // namespace AscendC
