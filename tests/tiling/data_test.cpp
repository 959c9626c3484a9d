#include <gmock/gmock.h>

#include <functional>

#include "kernel_tiling/reduce_pattern.h"
#include "tiling/select/selectwithbytesmask_tiling.h"

using namespace AscendC;
using platform_ascendc::PlatformAscendCManager;
using testing::HasSubstr;

namespace {

const auto& chip() { return *PlatformAscendCManager::GetInstance("Ascend910B3"); }
ge::Shape shape_of(const std::vector<int64_t>& dims) { return ge::Shape(dims); }

// For the functions that take no shape: a bad size with a bad shape.
uint32_t type_size(const ge::Shape& shape) { return shape.GetDim(0) < 0 ? 3 : 2; }

using Sizes = std::function<void(const ge::Shape& shape, uint32_t& most, uint32_t& least)>;
#define SIZES(name, ...)                                                                                               \
  std::pair<const char*, Sizes>("Get" #name "MaxMinTmpSize", [](const ge::Shape& s, uint32_t& most, uint32_t& least) { \
    Get##name##MaxMinTmpSize(__VA_ARGS__, most, least);                                                                \
  })

std::string errors_of(const std::function<void()>& call) {
  testing::internal::CaptureStderr();
  call();
  return testing::internal::GetCapturedStderr();
}

}  // namespace

TEST(DataTiling, SizesAreABlockOrNameTheFunctionThatRefuses) {
  const std::pair<const char*, Sizes> all[] = {
      SIZES(BroadCast, chip(), shape_of({16, 1}), s, 1, false),
      SIZES(Pad, s, 2),
      SIZES(UnPad, chip(), s, 2),
      SIZES(Transpose, s, 2, 7),
      SIZES(ConfusionTranspose, s, 4, 7),
      SIZES(TransData, chip(), shape_of({s.GetDim(0), 16, 1, 4, 4}), shape_of({16, 1, 1, 4, 4, 16}), ge::DT_FLOAT16,
            {DataFormat::NCDHW, DataFormat::NDC1HWC0}),
      SIZES(Select, s, shape_of({1}), 2, s, 1, true),
      SIZES(SelectWithBytesMask, s, shape_of({1}), 4, s, 4, false),
      SIZES(DropOut, s, 2, false),
      SIZES(Sum, 32, type_size(s), false),
      SIZES(Mean, 32, type_size(s), 4, false),
      SIZES(ReduceXorSum, s, 2, false),
      SIZES(CumSum, s, 4, true, false),
      SIZES(ReduceSum, s, ge::DT_FLOAT, ReducePattern::AR, true, false),
      SIZES(ReduceMean, s, ge::DT_FLOAT, ReducePattern::RA, true, false),
      SIZES(ReduceProd, s, ge::DT_FLOAT, ReducePattern::AR, true, false),
      SIZES(ReduceMax, s, ge::DT_FLOAT16, ReducePattern::AR, true, false),
      SIZES(ReduceMin, s, ge::DT_FLOAT16, ReducePattern::AR, true, false),
      SIZES(ReduceAny, s, ge::DT_UINT8, ReducePattern::AR, true, false),
      SIZES(ReduceAll, s, ge::DT_UINT8, ReducePattern::AR, true, false),
      SIZES(TopK, chip(), 32, s.GetDim(0), false, true, TopKMode::TOPK_NORMAL, true, 4),
      SIZES(TopK, 32, s.GetDim(0), 4, false, true, TopKMode::TOPK_NSMALL, true, ge::DT_FLOAT, {}),
      SIZES(AscendQuant, s, 2),
      SIZES(AscendDequant, s, 4),
      SIZES(AscendAntiQuant, s, shape_of({1, 32}), false, ge::DT_INT4, ge::DT_BF16),
  };
  for (const auto& [name, sizes] : all) {
    uint32_t most = 1, least = 1;
    EXPECT_EQ(errors_of([&] { sizes(shape_of({16, 32}), most, least); }), "");
    EXPECT_TRUE(most == 32 && least == 32) << name;
    EXPECT_THAT(errors_of([&] { sizes(shape_of({-1, 32}), most, least); }), HasSubstr(name));
    EXPECT_TRUE(most == 0 && least == 0) << name;
  }
}

TEST(DataTiling, SingleSizesAndFactorsAgree) {
  const ge::Shape s = shape_of({16, 32});
  for (const uint32_t size :
       {GetSelectMinTmpSize(s, s, 2, s, 1, true), GetSelectWithBytesMaskMinTmpSize(s, s, 2, s, 1, true),
        GetSelectWithBytesMaskMaxTmpSize(s, s, 2, s, 1, true), GetDropOutMaxTmpSize(s, 2, false),
        GetAscendQuantMinTmpSize(s, 2), GetAscendDequantMaxTmpSize(s, 4),
        GetAscendAntiQuantMinTmpSize(s, s, true, ge::DT_INT8, ge::DT_FLOAT16)}) {
    EXPECT_EQ(size, 32);
  }
  std::vector<uint32_t> results(10, 7);
  GetArithProgressionMaxMinTmpSize(results[0], results[1]);
  GetMeanTmpBufferFactorSize(2, results[2], results[3]);
  GetAscendQuantTmpBufferFactorSize(results[4], results[5]);
  GetAscendDequantTmpBufferFactorSize(s, results[6], results[7]);
  GetAscendAntiQuantTmpBufferFactorSize(s, s, false, ge::DT_INT8, ge::DT_FLOAT16, results[8], results[9]);
  EXPECT_THAT(results, testing::ElementsAre(0, 0, 1, 0, 1, 0, 1, 0, 1, 0));
}

TEST(DataTiling, SortedDataIsLargerOnThe310P) {
  EXPECT_EQ(GetSortTmpSize(chip(), 128, 2), 128 * 8);
  EXPECT_EQ(GetConcatTmpSize(*PlatformAscendCManager::GetInstance("Ascend310P3"), 128, 4), 128 * 32);
}

TEST(DataTiling, BadInputLeavesAnEmptyTiling) {
  optiling::UnPadTiling unpad;
  unpad.set_srcWidth(16);
  EXPECT_THAT(errors_of([&] { UnPadTilingFunc(shape_of({4, 15}), 0, 2, unpad); }), HasSubstr("rows of 15 elements"));
  EXPECT_EQ(unpad.get_srcWidth(), 0);
  optiling::ConfusionTransposeTiling transpose;
  EXPECT_THAT(errors_of([&] { GetConfusionTransposeTilingInfo(shape_of({16, 16}), 0, 2, 1, transpose); }),
              HasSubstr("must have 4 dimensions"));
  optiling::TopkTiling top;
  EXPECT_THAT(
      errors_of([&] { EXPECT_FALSE(TopKTilingFunc(chip(), 32, 1, 33, 4, true, TopKMode::TOPK_NORMAL, true, top)); }),
      HasSubstr("k is 33"));
}

TEST(DataTiling, RadixSelectionNamesTheChipThatHasIt) {
  uint32_t most = 0, least = 0;
  const TopKConfig radix{TopKAlgo::RADIX_SELECT, TopKOrder::UNSET, true};
  EXPECT_THAT(errors_of([&] {
                EXPECT_FALSE(GetTopKMaxMinTmpSize(32, 1, 4, false, false, TopKMode::TOPK_NORMAL, true, ge::DT_FLOAT,
                                                  radix, most, least));
              }),
              HasSubstr("Ascend 950"));
}
