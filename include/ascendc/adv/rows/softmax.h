// Softmax over whole rows, and its gradient.
//
// Where the manual has one form for statistics of the data's type and one for half data with float statistics, the
// types D and S are deduced, and the caller's T is not needed.
#pragma once

#include "ascendc/adv/rows/call.h"
#include "ascendc/basic/fill.h"

namespace AscendC {

struct SoftMaxShapeInfo {
  uint32_t srcM = 0;
  uint32_t srcK = 0;
  uint32_t oriSrcM = 0;
  uint32_t oriSrcK = 0;
};

enum class SoftmaxMode : uint8_t { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };

struct SoftmaxConfig {
  bool isCheckTiling = true;
  uint32_t oriSrcM = 0;
  uint32_t oriSrcK = 0;
  SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};

inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG;

}  // namespace AscendC

namespace uncanny::adv::rowwise {

using SoftmaxForm = isa::Softmax::Form;

// The product of all but the last extent, and the last.
UNCANNY_INLINE void flatten_shape(const uint32_t* extents, uint8_t rank, uint32_t& rows, uint32_t& length) {
  rows = 1;
  length = rank == 0 ? 0 : extents[rank - 1];
  for (uint8_t i = 0; i + 1 < rank; ++i) rows *= extents[i];
}

// The shape is the argument's, or else the tensor's own, or else the tiling's. Constant sizes override the originals.
template <typename T, typename Tiling>
UNCANNY_INLINE isa::Tile softmax_tile(const AscendC::LocalTensor<T>& src, const Tiling& tiling,
                                      AscendC::SoftMaxShapeInfo shape, bool nz, AscendC::SoftmaxConfig config = {}) {
  UNCANNY_TAKES(a softmax, T, half, float);
  if (shape.srcK == 0) {
    const AscendC::ShapeInfo own = src.GetShapeInfo();
    flatten_shape(own.shape, own.shapeDim, shape.srcM, shape.srcK);
    flatten_shape(own.originalShape, own.originalShapeDim, shape.oriSrcM, shape.oriSrcK);
  }
  if (shape.srcK == 0) shape = {tiling.srcM, tiling.srcK, 0, 0};
  if (shape.oriSrcK == 0) shape = {shape.srcM, shape.srcK, shape.srcM, shape.srcK};
  if (config.oriSrcM != 0 && config.oriSrcK != 0) shape = {shape.srcM, shape.srcK, config.oriSrcM, config.oriSrcK};
  return {isa::type_of<T>, nz, shape.oriSrcM, shape.oriSrcK, shape.srcM, shape.srcK};
}

template <typename T>
UNCANNY_INLINE isa::Softmax softmax(const char* name, SoftmaxForm form, const isa::Tile& tile, const Scratch& scratch,
                                    const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src) {
  return {name, form, tile, scratch.operand(), dst.operand(), src.operand()};
}

template <typename D, typename S>
UNCANNY_INLINE isa::Numbers statistic(const AscendC::LocalTensor<S>& tensor, bool spread = true) {
  static_assert(sizeof(S) >= sizeof(D), "the statistics of a softmax must be at least as precise as its data");
  return numbers(tensor, spread);
}

template <typename D, typename S>
UNCANNY_INLINE isa::Softmax with_statistics(isa::Softmax call, const AscendC::LocalTensor<S>& sum,
                                            const AscendC::LocalTensor<S>& max, bool spread = true) {
  call.sum = statistic<D>(sum, spread);
  call.max = statistic<D>(max, spread);
  return call;
}

UNCANNY_INLINE void run(const isa::Softmax& call) { uncanny_aiv_softmax(&call); }

template <typename T>
UNCANNY_INLINE void softmax_gradient(const char* name, bool sum_alone, const isa::Tile& tile, const Scratch& scratch,
                                     const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& gradient,
                                     const AscendC::LocalTensor<T>& src) {
  isa::Softmax call =
      softmax(name, sum_alone ? SoftmaxForm::gradient_sum : SoftmaxForm::gradient, tile, scratch, dst, src);
  call.gradient = gradient.operand();
  if (sum_alone) call.sum = numbers(dst, true);
  run(call);
}

}  // namespace uncanny::adv::rowwise

#define UNCANNY_SOFTMAX_OPTIONS                                                       \
  bool isReuseSource = false, bool isBasicBlock = false, bool isDataFormatNZ = false, \
       const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG

namespace AscendC {

// clang-format off
UNCANNY_ROW_CALL((typename T = void, UNCANNY_SOFTMAX_OPTIONS, typename D, typename S), void SoftMax,
    (const LocalTensor<D>& dst, const LocalTensor<S>& sum, const LocalTensor<S>& max, const LocalTensor<D>& src),
    (const tiling::SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}),
  const auto tile = rowwise::softmax_tile(src, tiling, shape, isDataFormatNZ, config);
  const auto call = rowwise::softmax("SoftMax", rowwise::SoftmaxForm::probabilities, tile, scratch, dst, src);
  rowwise::run(rowwise::with_statistics<D>(call, sum, max));
)

UNCANNY_ROW_CALL((typename T, bool isReuseSource = false, bool isBasicBlock = false,
                  const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG), void SoftMax,
    (const LocalTensor<T>& dst, const LocalTensor<T>& src),
    (const tiling::SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}),
  const auto tile = rowwise::softmax_tile(src, tiling, shape, false, config);
  rowwise::run(rowwise::softmax("SoftMax", rowwise::SoftmaxForm::probabilities, tile, scratch, dst, src));
)

UNCANNY_ROW_CALL((typename T = void, UNCANNY_SOFTMAX_OPTIONS, typename D, typename S), void SimpleSoftMax,
    (const LocalTensor<D>& dst, const LocalTensor<S>& sum, const LocalTensor<S>& max, const LocalTensor<D>& src),
    (const tiling::SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}),
  const auto tile = rowwise::softmax_tile(src, tiling, shape, isDataFormatNZ, config);
  auto call = rowwise::softmax("SimpleSoftMax", rowwise::SoftmaxForm::given, tile, scratch, dst, src);
  call.prior_sum = rowwise::statistic<D>(sum);
  call.prior_max = rowwise::statistic<D>(max);
  rowwise::run(call);
)

UNCANNY_ROW_CALL((typename T, bool isReuseSource = false, bool isDataFormatNZ = false), void SoftmaxGrad,
    (const LocalTensor<T>& dst, const LocalTensor<T>& gradient, const LocalTensor<T>& src),
    (const tiling::SoftMaxTiling& tiling, bool isFront = false, const SoftMaxShapeInfo& shape = {}),
  const auto tile = rowwise::softmax_tile(src, tiling, shape, isDataFormatNZ);
  rowwise::softmax_gradient("SoftmaxGrad", isFront, tile, scratch, dst, gradient, src);
)

UNCANNY_ROW_CALL((typename T, bool isBasicBlock = false, bool isDataFormatNZ = false), void SoftmaxGradFront,
    (const LocalTensor<T>& dst, const LocalTensor<T>& gradient, const LocalTensor<T>& src),
    (const tiling::SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}),
  const auto tile = rowwise::softmax_tile(src, tiling, shape, isDataFormatNZ);
  rowwise::softmax_gradient("SoftmaxGradFront", true, tile, scratch, dst, gradient, src);
)
// clang-format on

// The manual defines it with logarithms to base 10.
template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
UNCANNY_INLINE void LogSoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& sum, const LocalTensor<T>& max,
                               const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
                               const tiling::LogSoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}) {
  namespace rowwise = uncanny::adv::rowwise;
  const auto tile = rowwise::softmax_tile(src, tiling, shape, isDataFormatNZ);
  auto call = rowwise::softmax("LogSoftMax", rowwise::SoftmaxForm::logarithms, tile, scratch, dst, src);
  call.scale = 0.4342944819F;
  rowwise::run(rowwise::with_statistics<T>(call, sum, max));
}

// Fills each row whose maximum has the bits `from`, and says whether there was one.
template <typename T1, typename T2, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
UNCANNY_INLINE bool AdjustSoftMaxRes(const LocalTensor<T1>& result, const LocalTensor<T2>& max, uint32_t from, T1 to,
                                     const SoftMaxShapeInfo& shape) {
  UNCANNY_TAKES(AdjustSoftMaxRes, T2, half, float);
  if (uncanny::isa::core().is_cube) return false;
  const uncanny::isa::Tile tile =
      uncanny::adv::rowwise::softmax_tile(result, tiling::SoftMaxTiling{}, shape, isDataFormatNZ);
  const uint32_t step = stepSizeMode == 0 ? uncanny::isa::kBlockBytes / sizeof(T2) : 1;
  const uint32_t run = isDataFormatNZ ? uncanny::isa::kRunElements : tile.padded_length;
  uncanny::isa::hand_over(uncanny::isa::Pipe::v, uncanny::isa::Pipe::s);
  bool found = false;
  for (uint32_t row = 0; row < tile.rows; ++row) {
    if (uncanny::isa::scalar_bits(max.GetValue(row * step)) != (sizeof(T2) == 2 ? from & 0xffff : from)) continue;
    found = true;
    for (uint32_t done = 0; done < tile.length; done += run) {
      const uint32_t left = tile.length - done;
      Duplicate(result[done * tile.padded_rows + row * run], to, static_cast<int32_t>(left < run ? left : run));
    }
  }
  uncanny::isa::registers().mask = {};
  return found;
}

}  // namespace AscendC
