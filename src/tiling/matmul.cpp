// The setters of Matmul's tiling classes.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/error.h"
#include "tiling/matmul_plan.h"
#include "tiling/refusal.h"

namespace matmul_tiling {
namespace {

using uncanny::tiling::MatmulProblem;
using uncanny::tiling::report;

constexpr int32_t kRefused = -1;
constexpr int32_t kMostCores = 65535;

enum class Unset : bool { refused, allowed };

// Stores the values only if all are positive, or -1 where that leaves one to the planner.
template <typename... Fields>
int32_t set_sizes(const char* function, Unset unset, std::tuple<Fields&...> fields, Fields... values) {
  if (((values > 0 || (values == -1 && unset == Unset::allowed)) && ...)) {
    fields = {values...};
    return 0;
  }
  report(function, "the sizes are {}; each must be positive{}", fmt::join(std::array{values...}, ", "),
         unset == Unset::allowed ? ", or -1" : "");
  return kRefused;
}

int32_t set_matrix(const char* function, MatmulProblem::Matrix& matrix, const MatmulProblem::Matrix& value) {
  if (uncanny::tiling::bits_of(value.type) == 0) {
    report(function, "Matmul has no use for data type {}", static_cast<int>(value.type));
    return kRefused;
  }
  matrix = value;
  return 0;
}

PlatformInfo describe(const platform_ascendc::PlatformAscendC& platform) {
  using platform_ascendc::CoreMemType;
  PlatformInfo chip{platform.GetSocVersion()};
  platform.GetCoreMemSize(CoreMemType::L1, chip.l1Size);
  platform.GetCoreMemSize(CoreMemType::L0_C, chip.l0CSize);
  platform.GetCoreMemSize(CoreMemType::UB, chip.ubSize);
  platform.GetCoreMemSize(CoreMemType::L0_A, chip.l0ASize);
  platform.GetCoreMemSize(CoreMemType::L0_B, chip.l0BSize);
  return chip;
}

// Either shape stands in for the other.
MatmulProblem completed(MatmulProblem problem) {
  const auto complete = [](MatmulProblem::Axis& axis, int32_t& original) {
    if (axis.length <= 0) axis.length = original > 0 ? original : axis.single;
    if (original <= 0) original = axis.length;
    uncanny::require(axis.length > 0, uncanny::Status::invalid_parameter,
                     "neither SetShape nor SetOrgShape gave a shape");
    axis.single = std::min(axis.single, axis.length);
  };
  complete(problem.m, problem.given.M);
  complete(problem.n, problem.given.N);
  complete(problem.k, problem.given.Ka);
  complete(problem.k, problem.given.Kb);
  uncanny::require(uncanny::tiling::bits_of(problem.a.type) >= uncanny::tiling::bits_of(problem.b.type),
                   uncanny::Status::invalid_parameter, "B's type is wider than A's");
  return problem;
}

int32_t refuse_before_tiling(const char* function) {
  report(function, "there is no tiling yet; call GetTiling first");
  return kRefused;
}

}  // namespace

MatmulApiTilingBase::MatmulApiTilingBase() : MatmulApiTilingBase(platform_ascendc::PlatformAscendC(nullptr)) {}
MatmulApiTilingBase::MatmulApiTilingBase(const platform_ascendc::PlatformAscendC& ascendcPlatform)
    : MatmulApiTilingBase(describe(ascendcPlatform)) {}
MatmulApiTilingBase::MatmulApiTilingBase(const PlatformInfo& platform) { problem_.chip = platform; }

int32_t MatmulApiTilingBase::SetAType(TPosition pos, CubeFormat type, DataType dataType, bool isTrans) {
  return set_matrix(__func__, problem_.a, {pos, type, dataType, isTrans});
}

int32_t MatmulApiTilingBase::SetBType(TPosition pos, CubeFormat type, DataType dataType, bool isTrans) {
  return set_matrix(__func__, problem_.b, {pos, type, dataType, isTrans});
}

int32_t MatmulApiTilingBase::SetCType(TPosition pos, CubeFormat type, DataType dataType) {
  return set_matrix(__func__, problem_.c, {pos, type, dataType});
}

int32_t MatmulApiTilingBase::SetBiasType(TPosition pos, CubeFormat type, DataType dataType) {
  return set_matrix(__func__, problem_.bias, {pos, type, dataType});
}

int32_t MatmulApiTilingBase::SetDequantType(DequantType dequantType) {
  problem_.has_scales = dequantType == DequantType::TENSOR;
  return 0;
}

int32_t MatmulApiTilingBase::EnableBias(bool isBiasIn) {
  problem_.has_bias = isBiasIn;
  return 0;
}

int32_t MatmulApiTilingBase::SetShape(int32_t m, int32_t n, int32_t k) {
  return set_sizes(__func__, Unset::allowed, std::tie(problem_.m.length, problem_.n.length, problem_.k.length), m, n,
                   k);
}

int32_t MatmulApiTilingBase::SetOrgShape(int32_t orgMIn, int32_t orgNIn, int32_t orgKIn) {
  return SetOrgShape(orgMIn, orgNIn, orgKIn, orgKIn);
}

int32_t MatmulApiTilingBase::SetOrgShape(int32_t orgMIn, int32_t orgNIn, int32_t orgKaIn, int32_t orgKbIn) {
  auto& t = problem_.given;
  return set_sizes(__func__, Unset::refused, std::tie(t.M, t.N, t.Ka, t.Kb), orgMIn, orgNIn, orgKaIn, orgKbIn);
}

int32_t MatmulApiTilingBase::SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  auto& t = problem_.given;
  const auto fields = std::tie(t.ALayoutInfoB, t.ALayoutInfoS, t.ALayoutInfoN, t.ALayoutInfoG, t.ALayoutInfoD);
  return set_sizes(__func__, Unset::refused, fields, b, s, n, g, d);
}

int32_t MatmulApiTilingBase::SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  auto& t = problem_.given;
  const auto fields = std::tie(t.BLayoutInfoB, t.BLayoutInfoS, t.BLayoutInfoN, t.BLayoutInfoG, t.BLayoutInfoD);
  return set_sizes(__func__, Unset::refused, fields, b, s, n, g, d);
}

int32_t MatmulApiTilingBase::SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  auto& t = problem_.given;
  const auto fields = std::tie(t.CLayoutInfoB, t.CLayoutInfoS1, t.CLayoutInfoN, t.CLayoutInfoG, t.CLayoutInfoS2);
  return set_sizes(__func__, Unset::refused, fields, b, s, n, g, d);
}

int32_t MatmulApiTilingBase::SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k) {
  const int32_t batches = std::max(batchA, batchB);
  if (SetALayout(batchA, m, 1, 1, k) != 0 || SetBLayout(batchB, n, 1, 1, k) != 0) return kRefused;
  SetCLayout(batches, m, 1, 1, n);
  return SetBatchNum(batches);
}

int32_t MatmulApiTilingBase::SetBatchNum(int32_t batch) {
  return set_sizes(__func__, Unset::refused, std::tie(problem_.given.BatchNum), batch);
}

int32_t MatmulApiTilingBase::SetFixSplit(int32_t baseMIn, int32_t baseNIn, int32_t baseKIn) {
  const auto fields = std::tie(problem_.m.base, problem_.n.base, problem_.k.base);
  return set_sizes(__func__, Unset::allowed, fields, baseMIn, baseNIn, baseKIn);
}

int32_t MatmulApiTilingBase::SetSplitRange(int32_t maxBaseM, int32_t maxBaseN, int32_t maxBaseK, int32_t minBaseM,
                                           int32_t minBaseN, int32_t minBaseK) {
  auto& p = problem_;
  const auto fields =
      std::tie(p.m.most_base, p.n.most_base, p.k.most_base, p.m.least_base, p.n.least_base, p.k.least_base);
  return set_sizes(__func__, Unset::allowed, fields, maxBaseM, maxBaseN, maxBaseK, minBaseM, minBaseN, minBaseK);
}

int32_t MatmulApiTilingBase::SetBufferSpace(int32_t l1Size, int32_t l0CSize, int32_t ubSize, int32_t btSize) {
  if (std::min({l1Size, l0CSize, ubSize, btSize}) < -1) {
    report(__func__, "a size is negative, and not -1");
    return kRefused;
  }
  auto& p = problem_;
  std::tie(p.l1_limit, p.l0c_limit, p.ub_limit, p.bias_table_limit) = std::tie(l1Size, l0CSize, ubSize, btSize);
  return 0;
}

int32_t MatmulApiTilingBase::SetTraverse(MatrixTraverse traverse) {
  problem_.traverse = traverse;
  return 0;
}

// One plan suits every template, so only the order matters.
void MatmulApiTilingBase::SetMatmulConfigParams(int32_t /*mmConfigTypeIn*/, bool /*enableL1CacheUBIn*/,
                                                ScheduleType /*scheduleTypeIn*/, MatrixTraverse traverseIn,
                                                bool /*enVecND2NZIn*/) {
  if (traverseIn != MatrixTraverse::NOSET) SetTraverse(traverseIn);
}

void MatmulApiTilingBase::SetMatmulConfigParams(const MatmulConfigParams& configParams) {
  SetMatmulConfigParams(configParams.mmConfigType, configParams.enableL1CacheUB, configParams.scheduleType,
                        configParams.traverse, configParams.enVecND2NZ);
}

int32_t MatmulApiTilingBase::SetSparse(bool isSparceIn) {
  if (isSparceIn) report(__func__, "sparse Matmul is not implemented");
  return isSparceIn ? kRefused : 0;
}

int64_t MatmulApiTilingBase::GetTiling(AscendC::tiling::TCubeTiling& tiling) {
  try {
    tiling = plan_ = uncanny::tiling::plan_matmul(completed(problem_));
    return 0;
  } catch (const uncanny::Error& error) {
    report(__func__, "{}", error.what());
    return kRefused;
  }
}

int32_t MultiCoreMatmulTiling::SetDim(int32_t dim) {
  return set_sizes(__func__, Unset::refused, std::tie(problem_.cores), std::min(dim, kMostCores));
}

int32_t MultiCoreMatmulTiling::SetSingleShape(int32_t singleMIn, int32_t singleNIn, int32_t singleKIn) {
  const auto fields = std::tie(problem_.m.single, problem_.n.single, problem_.k.single);
  return set_sizes(__func__, Unset::allowed, fields, singleMIn, singleNIn, singleKIn);
}

int32_t MultiCoreMatmulTiling::SetSingleRange(int32_t maxM, int32_t maxN, int32_t maxK, int32_t minM, int32_t minN,
                                              int32_t minK) {
  auto& p = problem_;
  const auto fields =
      std::tie(p.m.most_single, p.n.most_single, p.k.most_single, p.m.least_single, p.n.least_single, p.k.least_single);
  return set_sizes(__func__, Unset::allowed, fields, maxM, maxN, maxK, minM, minN, minK);
}

int32_t MultiCoreMatmulTiling::SetAlignSplit(int32_t alignM, int32_t alignN, int32_t alignK) {
  const auto fields = std::tie(problem_.m.single_alignment, problem_.n.single_alignment, problem_.k.single_alignment);
  return set_sizes(__func__, Unset::allowed, fields, alignM, alignN, alignK);
}

int32_t MultiCoreMatmulTiling::GetSingleShape(int32_t& shapeM, int32_t& shapeN, int32_t& shapeK) const {
  if (!planned()) return refuse_before_tiling(__func__);
  shapeM = plan_.singleCoreM;
  shapeN = plan_.singleCoreN;
  shapeK = plan_.singleCoreK;
  return 0;
}

int32_t MultiCoreMatmulTiling::GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim) const {
  if (!planned()) return refuse_before_tiling(__func__);
  dim = plan_.usedCoreNum;
  mDim = ((problem_.m.length > 0 ? problem_.m.length : plan_.M) - 1) / plan_.singleCoreM + 1;
  nDim = ((problem_.n.length > 0 ? problem_.n.length : plan_.N) - 1) / plan_.singleCoreN + 1;
  return 0;
}

int32_t BatchMatmulTiling::GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim, int32_t& batchCoreM,
                                      int32_t& batchCoreN) const {
  if (!planned()) return refuse_before_tiling(__func__);
  dim = mDim = nDim = batchCoreM = batchCoreN = plan_.usedCoreNum;
  return 0;
}

int32_t MatmulGetTmpBufSize(const AscendC::tiling::TCubeTiling& tiling, SysTilingTempBufSize& bufSize) {
  if (tiling.usedCoreNum <= 0) return refuse_before_tiling(__func__);
  bufSize = {.ubSize = tiling.shareUbSize, .l1Size = tiling.shareL1Size, .l0cSize = tiling.shareL0CSize};
  return 0;
}

}  // namespace matmul_tiling
