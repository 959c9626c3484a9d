// The temporary space of the calls that select, reduce and quantise.
#include "kernel_tiling/reduce_pattern.h"
#include "tiling/data_checks.h"
#include "tiling/data_tiling.h"

using uncanny::tiling::Checks;

namespace AscendC {
namespace {

void nominal_factor(uint32_t& factor, uint32_t& extra) {
  factor = 1;
  extra = 0;
}

}  // namespace

// Defines a call's three functions. `checks` continues the expression Checks(function).
#define UNCANNY_EACH_SIZE(name, checks, ...)                                             \
  uint32_t Get##name##MaxTmpSize(__VA_ARGS__) { return Checks(__func__).checks.size(); } \
  uint32_t Get##name##MinTmpSize(__VA_ARGS__) { return Checks(__func__).checks.size(); } \
  void Get##name##MaxMinTmpSize(__VA_ARGS__, uint32_t& most, uint32_t& least) {          \
    Checks(__func__).checks.sizes(most, least);                                          \
  }

#define UNCANNY_SELECT(name)                                                                                    \
  UNCANNY_EACH_SIZE(                                                                                            \
      name, shape(src0).shape(src1).shape(mask).type_size(bytes).one_of("maskTypeSize", mask_bytes, {1, 2, 4}), \
      const ge::Shape& src0, const ge::Shape& src1, uint32_t bytes, const ge::Shape& mask, uint32_t mask_bytes, bool)
UNCANNY_SELECT(Select)
UNCANNY_SELECT(SelectWithBytesMask)
UNCANNY_EACH_SIZE(DropOut, shape(src).type_size(bytes), const ge::Shape& src, uint32_t bytes, bool)
UNCANNY_EACH_SIZE(AscendQuant, shape(src).type_size(bytes), const ge::Shape& src, uint32_t bytes)
UNCANNY_EACH_SIZE(AscendDequant, shape(src), const ge::Shape& src, uint32_t)
UNCANNY_EACH_SIZE(AscendAntiQuant,
                  shape(src)
                      .shape(scales)
                      .one_of("the input's type", from, {ge::DT_INT8, ge::DT_INT4})
                      .one_of("the output's type", to, {ge::DT_FLOAT16, ge::DT_BF16}),
                  const ge::Shape& src, const ge::Shape& scales, bool, ge::DataType from, ge::DataType to)

void GetSumMaxMinTmpSize(uint32_t, uint32_t bytes, bool, uint32_t& most, uint32_t& least) {
  Checks(__func__).type_size(bytes).sizes(most, least);
}

void GetMeanMaxMinTmpSize(uint32_t, uint32_t bytes, uint32_t sum_bytes, bool, uint32_t& most, uint32_t& least) {
  Checks(__func__)
      .type_size(bytes)
      .type_size(sum_bytes)
      .that(sum_bytes >= bytes, "accType is narrower than the source")
      .sizes(most, least);
}

void GetReduceXorSumMaxMinTmpSize(const ge::Shape& src, uint32_t bytes, bool, uint32_t& most, uint32_t& least) {
  Checks(__func__).shape(src).one_of("the size of the type", bytes, {2}).sizes(most, least);
}

void GetCumSumMaxMinTmpSize(const ge::Shape& src, uint32_t bytes, bool, bool, uint32_t& most, uint32_t& least) {
  Checks(__func__).shape(src).type_size(bytes).sizes(most, least);
}

#define UNCANNY_REDUCTION(name, ...)                                                                        \
  void Get##name##MaxMinTmpSize(const ge::Shape& src, ge::DataType type, ReducePattern pattern, bool, bool, \
                                uint32_t& most, uint32_t& least) {                                          \
    Checks(__func__)                                                                                        \
        .shape(src, 2)                                                                                      \
        .one_of("the data type", type, {__VA_ARGS__})                                                       \
        .that(pattern <= ReducePattern::RA, "the pattern must be AR or RA")                                 \
        .sizes(most, least);                                                                                \
  }
UNCANNY_REDUCTION(ReduceSum, ge::DT_FLOAT)
UNCANNY_REDUCTION(ReduceMean, ge::DT_FLOAT)
UNCANNY_REDUCTION(ReduceProd, ge::DT_FLOAT)
UNCANNY_REDUCTION(ReduceMax, ge::DT_FLOAT, ge::DT_FLOAT16)
UNCANNY_REDUCTION(ReduceMin, ge::DT_FLOAT, ge::DT_FLOAT16)
UNCANNY_REDUCTION(ReduceAny, ge::DT_FLOAT, ge::DT_UINT8)
UNCANNY_REDUCTION(ReduceAll, ge::DT_FLOAT, ge::DT_UINT8)

void GetMeanTmpBufferFactorSize(uint32_t, uint32_t& factor, uint32_t& extra) { nominal_factor(factor, extra); }
void GetAscendQuantTmpBufferFactorSize(uint32_t& factor, uint32_t& extra) { nominal_factor(factor, extra); }
void GetAscendDequantTmpBufferFactorSize(const ge::Shape&, uint32_t& factor, uint32_t& extra) {
  nominal_factor(factor, extra);
}
void GetAscendAntiQuantTmpBufferFactorSize(const ge::Shape&, const ge::Shape&, bool, ge::DataType, ge::DataType,
                                           uint32_t& factor, uint32_t& extra) {
  nominal_factor(factor, extra);
}

}  // namespace AscendC
