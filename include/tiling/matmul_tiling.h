// Host tiling for Matmul. A setter returns 0, or -1 for a value that it refuses; each refusal says why on stderr.
#pragma once

#include <cstdint>

#include "kernel_tiling/matmul.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/stored.h"

UNCANNY_HOST_TILING(TCubeTiling, UNCANNY_CUBE_TILING_FIELDS)

#pragma GCC visibility push(default)

namespace matmul_tiling {

// clang-format off
enum class DataType : int32_t {
  DT_FLOAT = 0, DT_FLOAT16 = 1, DT_INT8 = 2, DT_INT32 = 3, DT_UINT8 = 4, DT_INT16 = 6, DT_UINT16 = 7, DT_UINT32 = 8,
  DT_INT64 = 9, DT_UINT64 = 10, DT_DOUBLE = 11, DT_BOOL = 12, DT_BF16 = 27, DT_UNDEFINED = 28, DT_INT4 = 29,
  DT_BFLOAT16 = 33, DT_MAX,
};
enum class TPosition : int32_t {
  GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, MAX,
};
// clang-format on
enum class CubeFormat : int32_t { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR };
enum class MatrixTraverse : int32_t { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType : int32_t { NORMAL, HF32 };
enum class DequantType : int32_t { SCALAR, TENSOR };
enum class ScheduleType : int32_t { INNER_PRODUCT, OUTER_PRODUCT };

struct PlatformInfo {
  platform_ascendc::SocVersion socVersion;
  uint64_t l1Size = 0;
  uint64_t l0CSize = 0;
  uint64_t ubSize = 0;
  uint64_t l0ASize = 0;
  uint64_t l0BSize = 0;
};

struct SysTilingTempBufSize {
  int32_t ubSize = 0;
  int32_t l1Size = 0;
  int32_t l0cSize = 0;
};

struct MatmulConfigParams {
  MatmulConfigParams(int32_t configType = 1, bool l1CacheUB = false,  // NOLINT(google-explicit-constructor)
                     ScheduleType schedule = ScheduleType::INNER_PRODUCT, MatrixTraverse order = MatrixTraverse::NOSET,
                     bool vecND2NZ = false)
      : mmConfigType(configType),
        enableL1CacheUB(l1CacheUB),
        scheduleType(schedule),
        traverse(order),
        enVecND2NZ(vecND2NZ) {}

  int32_t mmConfigType;
  bool enableL1CacheUB;
  ScheduleType scheduleType;
  MatrixTraverse traverse;
  bool enVecND2NZ;
};

}  // namespace matmul_tiling

namespace uncanny {
namespace tiling {

// What the setters have said. A size of -1 is left to the planner.
struct MatmulProblem {
  struct Matrix {
    matmul_tiling::TPosition position = matmul_tiling::TPosition::GM;
    matmul_tiling::CubeFormat format = matmul_tiling::CubeFormat::ND;
    matmul_tiling::DataType type = matmul_tiling::DataType::DT_FLOAT16;
    bool transposed = false;
  };
  struct Axis {
    int32_t length = -1;
    int32_t single = -1;
    int32_t least_single = -1;
    int32_t most_single = -1;
    int32_t single_alignment = -1;
    int32_t base = -1;
    int32_t least_base = -1;
    int32_t most_base = -1;
  };

  matmul_tiling::PlatformInfo chip;
  int32_t l1_limit = -1;
  int32_t l0c_limit = -1;
  int32_t ub_limit = -1;
  int32_t bias_table_limit = -1;
  Matrix a, b, c, bias;
  Axis m, n, k;
  int32_t cores = 1;
  bool has_bias = false;
  bool has_scales = false;
  bool splits_k = false;
  matmul_tiling::MatrixTraverse traverse = matmul_tiling::MatrixTraverse::NOSET;
  AscendC::tiling::TCubeTiling given;  // the fields that pass straight through: the original shape and the layouts
};

}  // namespace tiling
}  // namespace uncanny

namespace matmul_tiling {

class MatmulApiTilingBase {
 public:
  MatmulApiTilingBase();
  explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC& ascendcPlatform);
  explicit MatmulApiTilingBase(const PlatformInfo& platform);

  int32_t SetAType(TPosition pos, CubeFormat type, DataType dataType, bool isTrans = false);
  int32_t SetBType(TPosition pos, CubeFormat type, DataType dataType, bool isTrans = false);
  int32_t SetCType(TPosition pos, CubeFormat type, DataType dataType);
  int32_t SetBiasType(TPosition pos, CubeFormat type, DataType dataType);
  int32_t SetDequantType(DequantType dequantType);
  int32_t EnableBias(bool isBiasIn = false);
  int32_t SetBias(bool isBiasIn = false) { return EnableBias(isBiasIn); }

  // The product to compute, and the matrices that its operands are parts of.
  int32_t SetShape(int32_t m, int32_t n, int32_t k);
  int32_t SetOrgShape(int32_t orgMIn, int32_t orgNIn, int32_t orgKIn);
  int32_t SetOrgShape(int32_t orgMIn, int32_t orgNIn, int32_t orgKaIn, int32_t orgKbIn);

  int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d);
  int32_t SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k);
  int32_t SetBatchNum(int32_t batch);

  int32_t SetFixSplit(int32_t baseMIn = -1, int32_t baseNIn = -1, int32_t baseKIn = -1);
  int32_t SetSplitRange(int32_t maxBaseM = -1, int32_t maxBaseN = -1, int32_t maxBaseK = -1, int32_t minBaseM = -1,
                        int32_t minBaseN = -1, int32_t minBaseK = -1);
  int32_t SetBufferSpace(int32_t l1Size = -1, int32_t l0CSize = -1, int32_t ubSize = -1, int32_t btSize = -1);
  int32_t SetTraverse(MatrixTraverse traverse);
  void SetMatmulConfigParams(int32_t mmConfigTypeIn = 1, bool enableL1CacheUBIn = false,
                             ScheduleType scheduleTypeIn = ScheduleType::INNER_PRODUCT,
                             MatrixTraverse traverseIn = MatrixTraverse::NOSET, bool enVecND2NZIn = false);
  void SetMatmulConfigParams(const MatmulConfigParams& configParams);

  // The manual reserves these two, and gives them no effect.
  int32_t SetMadType(MatrixMadType /*madType*/) { return 0; }
  int32_t SetDoubleBuffer(bool /*a*/, bool /*b*/, bool /*c*/, bool /*bias*/, bool /*transND2NZ*/ = true,
                          bool /*transNZ2ND*/ = true) {
    return 0;
  }

  // Refuses true: sparse B is not implemented.
  int32_t SetSparse(bool isSparceIn = false);

  int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling);

  // These describe the last tiling; before one they give -1.
  int32_t GetBaseM() const { return planned() ? plan_.baseM : -1; }
  int32_t GetBaseN() const { return planned() ? plan_.baseN : -1; }
  int32_t GetBaseK() const { return planned() ? plan_.baseK : -1; }

 protected:
  bool planned() const { return plan_.usedCoreNum > 0; }

  uncanny::tiling::MatmulProblem problem_;
  AscendC::tiling::TCubeTiling plan_;
};

class MatmulApiTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;

  int32_t SetDim(int32_t dim);
  int32_t SetSingleShape(int32_t singleMIn = -1, int32_t singleNIn = -1, int32_t singleKIn = -1);
  int32_t SetSingleRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1, int32_t minN = -1,
                         int32_t minK = -1);
  int32_t SetAlignSplit(int32_t alignM, int32_t alignN, int32_t alignK);
  void EnableMultiCoreSplitK(bool flag) { problem_.splits_k = flag; }
  void SetSplitK(bool flag) { EnableMultiCoreSplitK(flag); }

  int32_t GetSingleShape(int32_t& shapeM, int32_t& shapeN, int32_t& shapeK) const;
  int32_t GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim) const;
};

class BatchMatmulTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;

  int32_t GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim, int32_t& batchCoreM, int32_t& batchCoreN) const;
};

// The on-chip memory that a tiling takes.
int32_t MatmulGetTmpBufSize(const AscendC::tiling::TCubeTiling& tiling, SysTilingTempBufSize& bufSize);

}  // namespace matmul_tiling

#pragma GCC visibility pop

using matmul_tiling::MatmulGetTmpBufSize;

#define UNCANNY_TMP_BUF_SIZE_ALIAS(name)                                                                          \
  inline int32_t name(const AscendC::tiling::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& bufSize) { \
    return MatmulGetTmpBufSize(tiling, bufSize);                                                                  \
  }
UNCANNY_TMP_BUF_SIZE_ALIAS(MultiCoreMatmulGetTmpBufSize)
UNCANNY_TMP_BUF_SIZE_ALIAS(BatchMatmulGetTmpBufSize)
UNCANNY_TMP_BUF_SIZE_ALIAS(MatmulGetTmpBufSizeV2)
UNCANNY_TMP_BUF_SIZE_ALIAS(MultiCoreMatmulGetTmpBufSizeV2)
UNCANNY_TMP_BUF_SIZE_ALIAS(BatchMatmulGetTmpBufSizeV2)
#undef UNCANNY_TMP_BUF_SIZE_ALIAS
