// The host's side of the calls that reshape and sort.
#include "ascendc/isa/matrices.h"
#include "tiling/data_checks.h"
#include "tiling/data_tiling.h"

using platform_ascendc::PlatformAscendC;
using uncanny::tiling::Checks;

namespace AscendC {
namespace {

namespace isa = uncanny::isa;

constexpr uint32_t kPlainTranspose = 7;

uint32_t dim(const ge::Shape& shape, size_t index) { return static_cast<uint32_t>(shape.GetDim(index)); }

Checks check_unpad(const char* function, const ge::Shape& shape, uint32_t type_size) {
  return Checks(function).shape(shape, 2).type_size(type_size).that(
      dim(shape, 1) * type_size % isa::kBlockBytes == 0, "rows of {} elements are not a multiple of 32 bytes",
      dim(shape, 1));
}

Checks check_transpose(const char* function, const ge::Shape& shape, uint32_t type_size, uint32_t type) {
  return Checks(function)
      .that(type >= 1 && type <= kPlainTranspose, "transposeTypeIn is {}; it must be 1 to 7", type)
      .type_size(type_size)
      .shape(shape, type == kPlainTranspose ? 2 : 4)
      .that(type != kPlainTranspose || (dim(shape, 0) | dim(shape, 1)) % 16 == 0,
            "the sides of the shape {} must be multiples of 16", shape.GetDims());
}

tiling::ConfusionTransposeTiling tile_transpose(const char* function, const ge::Shape& shape, uint32_t type_size,
                                                uint32_t type) {
  if (!check_transpose(function, shape, type_size, type).passed()) return {};
  if (type == kPlainTranspose) return {1, 1, dim(shape, 0), dim(shape, 1)};
  return {dim(shape, 0), dim(shape, 1), dim(shape, 2), dim(shape, 3)};
}

uint32_t sorted_bytes(const char* function, const PlatformAscendC& platform, uint32_t count, uint32_t type_size) {
  const bool of_proposals = platform.GetSocVersion() == platform_ascendc::SocVersion::ASCEND310P;
  const uint64_t bytes = uint64_t{count} * (of_proposals ? isa::kProposalElements * type_size : isa::kSortRecordBytes);
  return Checks(function).type_size(type_size).that(bytes <= UINT32_MAX, "{} elements are too many", count).passed()
             ? bytes
             : 0;
}

Checks check_top_k(const char* function, int32_t inner, int32_t outter, int32_t k, TopKMode mode, uint32_t type_size) {
  return Checks(function)
      .type_size(type_size)
      .that(inner > 0 && (mode == TopKMode::TOPK_NSMALL ? inner == 32 : inner % 32 == 0),
            "inner is {}; it must be a multiple of 32, and just 32 in small mode", inner)
      .that(outter > 0 && int64_t{outter} * inner <= INT32_MAX, "outter is {}, which is out of range", outter)
      .that(k >= 1 && k <= inner, "k is {}; it must be 1 to {}", k, inner);
}

}  // namespace

void GetBroadCastMaxMinTmpSize(const PlatformAscendC&, const ge::Shape& src, const ge::Shape& dst, uint32_t type_size,
                               bool, uint32_t& most, uint32_t& least) {
  Checks checks(__func__);
  checks.one_of("the size of the type", type_size, {1, 2, 4}).shape(dst).shape(src, dst.GetDimNum());
  for (size_t i = 0; i < src.GetDimNum(); ++i) {
    checks.that(dim(src, i) == 1 || dim(src, i) == dim(dst, i), "the shape {} does not broadcast to {}", src.GetDims(),
                dst.GetDims());
  }
  checks.sizes(most, least);
}

void GetArangeMaxMinTmpSize(uint32_t& most, uint32_t& least) { most = least = 0; }
void GetArithProgressionMaxMinTmpSize(uint32_t& most, uint32_t& least) { GetArangeMaxMinTmpSize(most, least); }

void GetPadMaxMinTmpSize(const ge::Shape& shape, uint32_t type_size, uint32_t& most, uint32_t& least) {
  Checks(__func__).shape(shape, 2).type_size(type_size).sizes(most, least);
}

void PadTilingFunc(const ge::Shape& shape, const ge::Shape& valid, uint32_t, uint32_t type_size,
                   tiling::PadTiling& tiling) {
  Checks checks(__func__);
  checks.shape(shape, 2).shape(valid, 2).type_size(type_size);
  checks.that(dim(valid, 1) <= dim(shape, 1), "oriSrcShape {} is wider than srcShape {}", valid.GetDims(),
              shape.GetDims());
  tiling = {};
  if (checks.passed()) tiling = {dim(shape, 0), dim(shape, 1)};
}

void GetUnPadMaxMinTmpSize(const PlatformAscendC&, const ge::Shape& shape, uint32_t type_size, uint32_t& most,
                           uint32_t& least) {
  check_unpad(__func__, shape, type_size).sizes(most, least);
}

void UnPadTilingFunc(const ge::Shape& shape, uint32_t, uint32_t type_size, tiling::UnPadTiling& tiling) {
  tiling = {};
  if (check_unpad(__func__, shape, type_size).passed()) tiling = {dim(shape, 0), dim(shape, 1)};
}

#define UNCANNY_TRANSPOSE(name)                                                                            \
  void Get##name##MaxMinTmpSize(const ge::Shape& shape, uint32_t type_size, uint32_t type, uint32_t& most, \
                                uint32_t& least) {                                                         \
    check_transpose(__func__, shape, type_size, type).sizes(most, least);                                  \
  }                                                                                                        \
  void Get##name##TilingInfo(const ge::Shape& shape, uint32_t, uint32_t type_size, uint32_t type,          \
                             tiling::ConfusionTransposeTiling& tiling) {                                   \
    tiling = tile_transpose(__func__, shape, type_size, type);                                             \
  }
UNCANNY_TRANSPOSE(Transpose)
UNCANNY_TRANSPOSE(ConfusionTranspose)

void GetConfusionTransposeOnlyTilingInfo(const ge::Shape& shape, uint32_t, uint32_t type_size,
                                         tiling::ConfusionTransposeTiling& tiling) {
  tiling = tile_transpose(__func__, shape, type_size, kPlainTranspose);
}

bool GetTransDataMaxMinTmpSize(const PlatformAscendC& platform, const ge::Shape& src, const ge::Shape& dst,
                               ge::DataType type, const TransDataConfig& config, uint32_t& most, uint32_t& least) {
  const auto rank_of = [](DataFormat format) {
    return format == DataFormat::NCDHW ? 5 : format == DataFormat::NDC1HWC0 ? 6 : 7;
  };
  return Checks(__func__)
      .that(platform.GetSocVersion() != platform_ascendc::SocVersion::ASCEND310P, "the 310P lacks TransData")
      .that(uncanny::tiling::is_known_conversion(config),
            "it converts between NCDHW and either NDC1HWC0 or FRACTAL_Z_3D")
      .one_of("the data type", type, {ge::DT_FLOAT16, ge::DT_BF16, ge::DT_INT16, ge::DT_UINT16})
      .shape(src, rank_of(config.srcFormat))
      .shape(dst, rank_of(config.dstFormat))
      .sizes(most, least);
}

uint32_t GetConcatTmpSize(const PlatformAscendC& platform, uint32_t count, uint32_t type_size) {
  return sorted_bytes(__func__, platform, count, type_size);
}

uint32_t GetSortTmpSize(const PlatformAscendC& platform, uint32_t count, uint32_t type_size) {
  return sorted_bytes(__func__, platform, count, type_size);
}

bool GetTopKMaxMinTmpSize(const PlatformAscendC&, int32_t inner, int32_t outter, bool, bool, TopKMode mode, bool,
                          uint32_t type_size, uint32_t& most, uint32_t& least) {
  return check_top_k(__func__, inner, outter, 1, mode, type_size).sizes(most, least);
}

bool GetTopKMaxMinTmpSize(int32_t inner, int32_t outter, int32_t k, bool, bool, TopKMode mode, bool, ge::DataType type,
                          const TopKConfig& config, uint32_t& most, uint32_t& least) {
  return check_top_k(__func__, inner, outter, k, mode, type == ge::DT_FLOAT16 ? 2 : 4)
      .that(config.algo == TopKAlgo::MERGE_SORT, "only the Ascend 950 has RADIX_SELECT, and it is not modelled")
      .one_of("the data type", type, {ge::DT_FLOAT, ge::DT_FLOAT16})
      .sizes(most, least);
}

bool TopKTilingFunc(const PlatformAscendC&, int32_t inner, int32_t outter, int32_t k, uint32_t type_size, bool,
                    TopKMode mode, bool, tiling::TopkTiling& tiling) {
  const Checks checks = check_top_k(__func__, inner, outter, k, mode, type_size);
  tiling = {};
  if (!checks.passed()) return false;
  tiling.tmpLocalSize = checks.size() / type_size;
  tiling.allDataSize = inner * outter;
  tiling.kAlignFourBytes = isa::whole_blocks(uint64_t{4} * k) / 4;
  tiling.kAlignTwoBytes = isa::whole_blocks(uint64_t{2} * k) / 2;
  return true;
}

}  // namespace AscendC
