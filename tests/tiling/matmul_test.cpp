#include <gmock/gmock.h>

#include <random>

#include "tiling/tiling_api.h"

namespace {

using namespace matmul_tiling;
using optiling::TCubeTiling;
using testing::HasSubstr;

template <typename Api = MultiCoreMatmulTiling>
Api product(int32_t m, int32_t n, int32_t k, DataType type = DataType::DT_FLOAT16) {
  Api api(*platform_ascendc::PlatformAscendCManager::GetInstance("Ascend910B1"));
  api.SetAType(TPosition::GM, CubeFormat::ND, type);
  api.SetBType(TPosition::GM, CubeFormat::ND, type);
  api.SetCType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT);
  api.SetOrgShape(m, n, k);
  api.SetShape(m, n, k);
  return api;
}

TCubeTiling tiling_of(MatmulApiTilingBase& api) {
  TCubeTiling tiling;
  EXPECT_EQ(api.GetTiling(tiling), 0);
  return tiling;
}

std::string refusal_of(MatmulApiTilingBase& api) {
  TCubeTiling tiling;
  testing::internal::CaptureStderr();
  EXPECT_EQ(api.GetTiling(tiling), -1);
  return testing::internal::GetCapturedStderr();
}

std::array<int32_t, 3> base_of(const TCubeTiling& t) { return {t.baseM, t.baseN, t.baseK}; }
std::array<int32_t, 3> single_of(const TCubeTiling& t) { return {t.singleCoreM, t.singleCoreN, t.singleCoreK}; }
int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

TEST(MatmulTiling, HasTheDeviceLayout) {
  EXPECT_EQ(TCubeTiling().GetDataSize(), 200U);
  EXPECT_EQ(offsetof(AscendC::tiling::TCubeTiling, baseM), 32U);
}

TEST(MatmulTiling, PrefersLargeTiles) {
  for (const auto [type, base_k] :
       {std::pair(DataType::DT_FLOAT16, 64), {DataType::DT_FLOAT, 32}, {DataType::DT_INT8, 128}}) {
    auto api = product(2048, 2048, 2048, type);
    api.SetDim(16);
    const TCubeTiling tiling = tiling_of(api);
    EXPECT_EQ(base_of(tiling), (std::array{128, 256, base_k}));
    EXPECT_EQ(tiling.usedCoreNum, 16);
    EXPECT_EQ(base_of(tiling), (std::array{api.GetBaseM(), api.GetBaseN(), api.GetBaseK()}));
  }
}

TEST(MatmulTiling, EveryPlanFitsTheChipAndCoversTheProduct) {
  std::mt19937 random(1);
  const auto size = [&] { return static_cast<int32_t>(1 + random() % (1U << (1 + random() % 14))); };
  for (int trial = 0; trial < 400; ++trial) {
    const auto [type, bits] =
        std::array{std::pair(DataType::DT_INT4, 4), std::pair(DataType::DT_INT8, 8), std::pair(DataType::DT_BF16, 16),
                   std::pair(DataType::DT_FLOAT, 32)}[trial % 4];
    const int32_t m = size(), n = size(), k = size();
    const auto cores = static_cast<int32_t>(1 + random() % 48);
    const int32_t l1 = random() % 2 == 0 ? 512 << 10 : 40 << 10;
    auto api = product(m, n, k, type);
    api.SetDim(cores);
    api.EnableBias(random() % 2 == 0);
    api.EnableMultiCoreSplitK(random() % 4 == 0);
    api.SetBufferSpace(l1);
    const TCubeTiling t = tiling_of(api);
    SCOPED_TRACE(testing::Message() << m << " x " << n << " x " << k << ", " << bits << " bits");
    const int32_t a_block = t.baseM * t.baseK * bits / 8, b_block = t.baseN * t.baseK * bits / 8;
    ASSERT_LE(a_block * t.dbL0A, 64 << 10);
    ASSERT_LE(b_block * t.dbL0B, 64 << 10);
    ASSERT_LE(t.baseM * t.baseN * 4 * t.dbL0C, 128 << 10);
    ASSERT_LE(a_block * t.depthA1 + b_block * t.depthB1 + t.isBias * t.baseN * 4, l1);
    ASSERT_EQ(t.baseM % 16 + t.baseN % 16 + t.baseK * bits % 256, 0);
    ASSERT_EQ(t.depthA1 % t.stepKa + t.depthB1 % t.stepKb, 0);
    ASSERT_EQ(t.stepM * t.stepN, 1);
    ASSERT_LE(t.usedCoreNum, cores);
    ASSERT_EQ(t.usedCoreNum, divide_up(m, t.singleCoreM) * divide_up(n, t.singleCoreN) * divide_up(k, t.singleCoreK));
  }
}

TEST(MatmulTiling, GivesEachCoreWholeFixedTiles) {
  auto api = product(1024, 640, 256);
  api.SetDim(2);
  api.SetFixSplit(256, 128, -1);
  api.SetTraverse(MatrixTraverse::FIRSTN);
  const TCubeTiling tiling = tiling_of(api);
  EXPECT_EQ(base_of(tiling), (std::array{256, 128, 64}));
  EXPECT_EQ(single_of(tiling), (std::array{512, 640, 256}));
  EXPECT_EQ(tiling.get_iterateOrder(), 1);
  std::array<int32_t, 3> got{};
  EXPECT_EQ(api.GetCoreNum(got[0], got[1], got[2]), 0);
  EXPECT_EQ(got, (std::array{2, 2, 1}));
  EXPECT_EQ(api.GetSingleShape(got[0], got[1], got[2]), 0);
  EXPECT_EQ(got, single_of(tiling));
  SysTilingTempBufSize sizes;
  EXPECT_EQ(MultiCoreMatmulGetTmpBufSize(tiling, sizes), 0);
  EXPECT_EQ(sizes.l0cSize, 256 * 128 * 4);
  EXPECT_EQ(sizes.l1Size, (256 + 128) * 256 * 2);
}

TEST(MatmulTiling, HonoursShapesAndRanges) {
  auto given = product(4096, 4096, 100);
  given.SetDim(20);
  given.SetSingleShape(100, 512, -1);
  EXPECT_EQ(single_of(tiling_of(given)), (std::array{100, 512, 100}));
  EXPECT_EQ(tiling_of(given).usedCoreNum, 20);

  auto ranged = product(1000, 1000, 1000);
  ranged.SetDim(40);
  ranged.SetSplitRange(48, 96, 32, 48, 80, 32);
  ranged.SetSingleRange(200, -1, -1, -1, 400, -1);
  ranged.SetAlignSplit(64, -1, -1);
  const TCubeTiling tiling = tiling_of(ranged);
  EXPECT_THAT(base_of(tiling), testing::ElementsAre(48, testing::AnyOf(80, 96), 32));
  EXPECT_THAT(single_of(tiling), testing::ElementsAre(192, testing::Ge(400), 1000));

  auto deep = product(16, 16, 8192);
  deep.SetDim(4);
  EXPECT_EQ(tiling_of(deep).usedCoreNum, 1);
  deep.SetSplitK(true);
  EXPECT_EQ(tiling_of(deep).singleCoreK, 2048);
}

TEST(MatmulTiling, PassesOnLayouts) {
  auto api = product<BatchMatmulTiling>(32, 48, 64);
  api.SetBatchInfoForNormal(2, 6, 32, 48, 64);
  const TCubeTiling t = tiling_of(api);
  EXPECT_EQ((std::array{t.ALayoutInfoB, t.BLayoutInfoB, t.CLayoutInfoB, t.CLayoutInfoS2, t.BatchNum}),
            (std::array{2, 6, 6, 48, 6}));
}

TEST(MatmulTiling, SaysWhyItRefuses) {
  MatmulApiTiling shapeless;
  EXPECT_THAT(refusal_of(shapeless), HasSubstr("neither SetShape nor SetOrgShape"));
  auto api = product(1024, 1024, 1024);
  api.SetFixSplit(256, 256, -1);
  EXPECT_THAT(refusal_of(api), HasSubstr("131072 of L0C"));
  api.SetFixSplit(100, 128, -1);
  EXPECT_THAT(refusal_of(api), HasSubstr("baseM is 100"));
  api.SetFixSplit();
  api.SetSingleRange(64);
  EXPECT_THAT(refusal_of(api), HasSubstr("with 1 cores"));

  testing::internal::CaptureStderr();
  EXPECT_EQ(api.SetOrgShape(0, 1, 1), -1);
  EXPECT_EQ(api.SetAType(TPosition::GM, CubeFormat::ND, DataType::DT_DOUBLE), -1);
  EXPECT_EQ(api.SetSparse(true), -1);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("SetOrgShape: the sizes are 0, 1, 1, 1"));
}

}  // namespace
