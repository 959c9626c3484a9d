#include <gmock/gmock.h>

#include <functional>

#include "tiling/tiling_api.h"

namespace {

using namespace AscendC;
using testing::ElementsAre;
using testing::HasSubstr;

std::string errors_of(const std::function<void()>& call) {
  testing::internal::CaptureStderr();
  call();
  return testing::internal::GetCapturedStderr();
}

TEST(SoftMaxTiling, CoversEveryRowInAnySpace) {
  const ge::Shape shape({3, 7, 64});
  for (uint32_t space = GetSoftMaxMinTmpSize(shape, 2, false); space <= GetSoftMaxMaxTmpSize(shape, 2, false);
       space += 96) {
    optiling::SoftMaxTiling tiling;
    SoftMaxTilingFunc(shape, 2, space, tiling);
    EXPECT_THAT((std::vector{tiling.get_srcM(), tiling.get_srcK(), tiling.srcSize, tiling.splitK, tiling.outMaxSize}),
                ElementsAre(21, 64, 1344, 64, 336));
    EXPECT_EQ(tiling.rangeM * tiling.splitM + tiling.tailM, 21U);
    EXPECT_EQ(tiling.rangeM * tiling.splitSize + tiling.tailSplitSize, tiling.srcSize);
    EXPECT_LE(tiling.splitSize * sizeof(float), space);
  }
}

TEST(SoftMaxTiling, GivesEachFormItsStatistics) {
  const ge::Shape shape({16, 128});
  tiling::SoftMaxTiling flash, v2, single, v3, gradient;
  optiling::LogSoftMaxTiling log;
  uint32_t most = 0, least = 0;
  GetSoftMaxFlashV3MaxMinTmpSize(shape, 2, 4, most, least, true);
  SoftMaxFlashTilingFunc(shape, 2, GetSoftMaxFlashMinTmpSize(shape, 2, true, false), flash, true);
  SoftMaxFlashV2TilingFunc(shape, 2, 4, GetSoftMaxFlashV2MaxTmpSize(shape, 2, 4, true), v2, true);
  SoftMaxFlashV2TilingFunc(shape, 2, 4, GetSoftMaxFlashV2MinTmpSize(shape, 2, 4, true), single, true, false, true);
  SoftMaxFlashV3TilingFunc(shape, 2, 4, most, v3, true);
  SoftMaxGradTilingFunc(shape, 4, GetSoftMaxGradMinTmpSize(shape, 4, false, false), gradient);
  LogSoftMaxTilingFunc(shape, 2, GetLogSoftMaxMaxTmpSize(shape, 2, false), log);
  EXPECT_THAT((std::vector{flash.outMaxK, v2.outMaxK, single.outMaxK, v3.outMaxK, gradient.outMaxK, log.outMaxK}),
              ElementsAre(16, 8, 1, 8, 8, 16));
  EXPECT_THAT((std::vector{flash.splitM, v2.splitM, single.splitM, v3.splitM, gradient.splitM, log.splitM}),
              ElementsAre(1, 16, 1, 16, 1, 16));
  EXPECT_THAT(
      (std::vector{GetSoftMaxFlashMaxTmpSize(shape, 2, true, false), GetSoftMaxGradMaxTmpSize(shape, 4, true, false),
                   GetLogSoftMaxMinTmpSize(shape, 2, false), least}),
      ElementsAre(8192, 8192, 512, 512));
  EXPECT_TRUE(IsBasicBlockInSoftMax(v2));
  EXPECT_FALSE(IsBasicBlockInSoftMax(single));
}

TEST(NormTiling, HasTheManualsSizes) {
  EXPECT_THAT(
      (std::vector{sizeof(tiling::SoftMaxTiling), sizeof(tiling::LayerNormTiling), sizeof(tiling::DeepNormTiling),
                   sizeof(tiling::RmsNormTiling), sizeof(tiling::BatchNormTiling), sizeof(tiling::GroupNormTiling),
                   sizeof(tiling::LayerNormGradTiling), sizeof(tiling::LayerNormGradBetaTiling)}),
      ElementsAre(64, 104, 104, 48, 80, 120, 120, 80));
}

// Each is tiled in the least space that its own function gives.
TEST(NormTiling, CoversEveryRow) {
  const ge::Shape padded({2, 5, 32}), original({2, 5, 30}), both({2, 5, 32, 30}), flat({10, 30}), image({2, 6, 3, 3});
  uint32_t most = 0, least = 0;

  optiling::LayerNormTiling layer;
  GetLayerNormMaxMinTmpSize(both, 2, false, most, least);
  GetLayerNormNDTillingInfo(both, 3 * least, 2, false, layer);
  EXPECT_THAT((std::vector{most, layer.get_sLength(), layer.originalHLength, layer.loopRound, layer.inputRoundSize,
                           layer.inputTailPos, layer.inputTailSize}),
              ElementsAre(1280, 5, 30, 3, 96, 288, 32));
  EXPECT_FLOAT_EQ(layer.lastDimValueBack, 1.0F / 30);

  optiling::LayerNormSeparateTiling separate;
  GetLayerNormMaxMinTmpSize(flat, 2, false, true, false, most, least);
  GetLayerNormNDTilingInfo(flat, least, 2, false, true, separate);
  EXPECT_EQ(separate.loopRound * separate.inputRoundSize, 300U);

  optiling::LayerNormGradTiling gradient;
  GetLayerNormGradMaxMinTmpSize(both, 4, false, most, least);
  GetLayerNormGradNDTilingInfo(both, least, 4, false, gradient);
  EXPECT_EQ(gradient.loopNum * gradient.oneCalSize + gradient.tailSize, 320U);

  optiling::LayerNormGradBetaTiling beta;
  GetLayerNormGradBetaMaxMinTmpSize(both, 4, false, most, least);
  GetLayerNormGradBetaNDTilingInfo(both, least / 4, 4, false, beta);
  EXPECT_EQ(beta.loopRound * beta.bshCurLength + beta.inputTailSize, 320U);

  optiling::RmsNormTiling rms;
  EXPECT_TRUE(GetRmsNormMaxMinTmpSize(padded, 2, most, least) && GetRmsNormTilingInfo(padded, original, least, 2, rms));
  EXPECT_EQ(rms.loopRound * rms.mainBsLength + rms.tailBsLength, 10U);

  optiling::DeepNormTiling deep;
  EXPECT_TRUE(GetDeepNormMaxMinTmpSize(padded, 2, false, false, most, least) &&
              GetDeepNormTilingInfo(padded, original, least, 2, false, false, deep));
  EXPECT_EQ(deep.loopRound * deep.bsCurLength + deep.meanVarTailSize, 10U);

  optiling::BatchNormTiling batch;
  EXPECT_TRUE(GetBatchNormMaxMinTmpSize(padded, padded, 2, false, most, least) &&
              GetBatchNormNDTilingInfo(padded, padded, least, 2, false, batch));
  EXPECT_EQ(batch.loopRound * batch.shCurLength + batch.meanVarTailSize, 160U);

  optiling::GroupNormTiling group;
  GetGroupNormMaxMinTmpSize(image, 4, false, 2, most, least);
  GetGroupNormNDTilingInfo(image, least, 4, false, 2, group);
  EXPECT_THAT((std::vector{group.d, group.hw, group.hwAlignSize, group.dhwAlignSize, group.loopRound}),
              ElementsAre(3, 9, 16, 48, 4));
}

TEST(NormTiling, GivesSpaceForTheCallsWithNoTiling) {
  uint32_t sizes[6] = {};
  GetNormalizeMaxMinTmpSize(ge::Shape({4, 30}), 4, 2, false, true, false, sizes[0], sizes[1]);
  GetWelfordUpdateMaxMinTmpSize(ge::Shape({1, 1000}), 2, 4, false, false, sizes[2], sizes[3]);
  GetWelfordFinalizeMaxMinTmpSize(ge::Shape({24}), 4, false, sizes[4], sizes[5]);
  EXPECT_THAT(sizes, ElementsAre(512, 128, 4000, 256, 96, 96));
}

TEST(RowTiling, SaysWhatIsWrong) {
  tiling::SoftMaxTiling softmax;
  const auto with = [&](const std::vector<int64_t>& dims, uint32_t bytes, uint32_t space) {
    softmax.srcM = 1;
    const std::string errors = errors_of([&] { SoftMaxTilingFunc(ge::Shape(dims), bytes, space, softmax); });
    return softmax.srcM == 0 ? errors : "not cleared";
  };
  EXPECT_THAT(with({4, 8}, 0, 1024), HasSubstr("SoftMaxTilingFunc: an element has 0 bytes"));
  EXPECT_THAT(with({}, 2, 1024), HasSubstr("the shape [] must have"));
  EXPECT_THAT(with({-1, 8}, 2, 1024), HasSubstr("the shape [-1, 8] must have"));
  EXPECT_THAT(with({1LL << 40, 1LL << 40}, 2, 1024), HasSubstr("must have 1 to"));
  EXPECT_THAT(with({4, 64}, 2, 100), HasSubstr("the temporary space is 100 bytes; this shape needs 256"));

  tiling::RmsNormTiling rms;
  const auto rms_with = [&](const std::vector<int64_t>& padded, const std::vector<int64_t>& original) {
    return errors_of([&] { EXPECT_FALSE(GetRmsNormTilingInfo(ge::Shape(padded), ge::Shape(original), 4096, 4, rms)); });
  };
  EXPECT_THAT(rms_with({4, 8}, {4, 8}), HasSubstr("must have 3 dimensions"));
  EXPECT_THAT(rms_with({1, 4, 8}, {1, 4, 9}), HasSubstr("is not [1, 4, 9] with padding"));
  EXPECT_THAT(rms_with({1, 4, 9}, {1, 4, 9}), HasSubstr("whole blocks"));

  tiling::GroupNormTiling group;
  EXPECT_THAT(errors_of([&] { GetGroupNormNDTilingInfo(ge::Shape({1, 6, 2, 4}), 4096, 4, false, 0, group); }),
              HasSubstr("6 channels do not make 0 equal groups"));
  tiling::BatchNormTiling batch;
  const ge::Shape ragged({8, 3, 3});
  EXPECT_THAT(errors_of([&] { EXPECT_FALSE(GetBatchNormNDTilingInfo(ragged, ragged, 4096, 4, false, batch)); }),
              HasSubstr("S * H of the shape [8, 3, 3]"));
}

}  // namespace
