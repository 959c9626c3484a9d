// The calls of one Matmul object, on every chip.
#include "matmul/matrices.h"
// The older paths of the same headers.
#include "lib/matmul/matmul.h"
#include "lib/matrix/matmul/matmul.h"
#include "lib/matrix/matmul/tiling.h"

namespace model {
namespace {

class Small : public testing::Test {
 protected:
  Random random{1};
  const Dense a{random, 40, 70}, b{random, 70, 80}, bias{random, 1, 80};
  const Buffer a_buffer{dtype<half>, a}, b_buffer{dtype<half>, b}, bias_buffer{dtype<float>, bias};
  Buffer result{dtype<float>, 3 * 40 * 80};
  tiling::TCubeTiling tiling = tiling_for(dtype<half>, 40, 80, 70, {16, 32, 32});

  // On the first vector core alone, with A and B set.
  template <typename Object = Matmul<InGm<half>, InGm<half>, InUb<float>, InGm<float>>, typename Body>
  std::string with_matmul(const Body& body) {
    const std::string fault = launch_watched(1, [&] {
      TPipe pipe;
      Object mm;
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
      if (GetBlockIdx() != 0) return;
      mm.SetTensorA(a_buffer.tensor<half>());
      mm.SetTensorB(b_buffer.tensor<half>());
      body(mm, pipe);
    });
    return fault.empty() ? result.difference() : fault;
  }

  void expect_tiles_in_turn(const Dense& whole) {
    size_t offset = 0;
    for (uint32_t i = 0; i < 9; ++i) {
      const auto [down, across] = tiling.iterateOrder == 0 ? std::pair(i % 3, i / 3) : std::pair(i / 3, i % 3);
      const Dense tile = whole.part(16 * down, 32 * across, 16, 32);
      result.expect(tile, {tile.rows, tile.columns}, offset);
      offset += tile.values.size();
    }
  }
  uint32_t tile_size(uint32_t i) const {
    return ((tiling.iterateOrder == 0 ? i % 3 : i / 3) == 2 ? 8 : 16) *
           ((tiling.iterateOrder == 0 ? i / 3 : i % 3) == 2 ? 16 : 32);
  }
};

TEST_F(Small, GivesTilesToUbInEitherOrder) {
  for (const int32_t order : {0, 1}) {
    tiling.iterateOrder = order;
    expect_tiles_in_turn(a * b + bias);
    EXPECT_EQ(with_matmul([&](auto& mm, TPipe& pipe) {
                const auto tile = allocate<float>(pipe, 16 * 32);
                mm.SetLocalWorkspace(allocate<uint8_t>(pipe, 16 * 32 * 4));
                mm.SetBias(bias_buffer.tensor<float>());
                for (uint32_t i = 0, offset = 0; mm.Iterate(); offset += tile_size(i++)) {
                  mm.GetTensorC(tile, 0, order == 0);
                  copy_now(result.tensor<float>()[offset], tile, tile_size(i));
                }
              }),
              "");
  }
}

TEST_F(Small, WritesAllTilesInTurn) {
  expect_tiles_in_turn(a * b);
  EXPECT_EQ(with_matmul([&](auto& mm, TPipe&) { mm.IterateAll(result.tensor<float>(), 0, true); }), "");
}

TEST_F(Small, TakesAndGivesWholeMatricesInUb) {
  result.expect(a * b + bias, {40, 80});
  EXPECT_EQ((with_matmul<Matmul<InUb<half>, InUb<half>, InUb<float>>>([&](auto& mm, TPipe& pipe) {
              const auto left = allocate<half>(pipe, 40 * 70), right = allocate<half>(pipe, 70 * 80);
              const auto row = allocate<float>(pipe, 80), whole = allocate<float>(pipe, 40 * 80);
              copy_now(left, a_buffer.tensor<half>(), 40 * 70);
              copy_now(right, b_buffer.tensor<half>(), 70 * 80);
              copy_now(row, bias_buffer.tensor<float>(), 80);
              mm.SetTensorA(left);
              mm.SetTensorB(right);
              mm.SetBias(row);
              mm.IterateAll(whole);
              copy_now(result.tensor<float>(), whole, 40 * 80);
            })),
            "");
}

TEST_F(Small, ReadsFromTscm) {
  result.expect(a * b, {40, 80});
  using InTscm = MatmulType<TPosition::TSCM, CubeFormat::NZ, half>;
  EXPECT_EQ((with_matmul<Matmul<InGm<half>, InTscm, InGm<float>>>([&](auto& mm, TPipe& pipe) {
              TBuf<TPosition::TSCM> buffer;
              pipe.InitBuffer(buffer, 80 * 80 * sizeof(half));
              DataCopy(buffer.Get<half>(), b_buffer.tensor<half>(), Nd2NzParams(1, 70, 80, 0, 80, 80, 1, 0));
              PipeBarrier<PIPE_ALL>();
              mm.SetTensorB(buffer.Get<half>());
              mm.IterateAll(result.tensor<float>());
            })),
            "");
}

TEST_F(Small, ChangesShapeBetweenProducts) {
  result.expect(a.part(0, 0, 17, 33) * b.part(0, 0, 33, 80), {40, 80});
  result.expect(a.part(0, 0, 5, 70) * b.part(0, 0, 70, 9), {40, 11}, 40 * 80);
  EXPECT_EQ(with_matmul([&](auto& mm, TPipe&) {
              mm.SetBias(bias_buffer.tensor<float>());
              mm.DisableBias();
              mm.SetTail(17, -1, 33);
              mm.IterateAll(result.tensor<float>());
              mm.SetOrgShape(40, 80, 70, 70, 11);
              mm.SetSingleShape(5, 9, 70);
              mm.IterateAll(result.tensor<float>()[40 * 80]);
              mm.SetSingleShape(0, 9, 70);
              mm.IterateAll(result.tensor<float>()[2 * 40 * 80]);
            }),
            "");
}

TEST_F(Small, AddsInL0cAndAtomically) {
  const Dense tile = (a * b).part(0, 0, 16, 32);
  result.expect(tile + tile + tile + bias.part(0, 0, 1, 32), {40, 80});
  EXPECT_EQ(with_matmul([&](auto& mm, TPipe&) {
              mm.SetSingleShape(16, 32, 70);
              mm.SetBias(bias_buffer.tensor<float>());
              mm.Iterate();
              mm.SetTensorA(a_buffer.tensor<half>());
              mm.Iterate(true);
              mm.GetTensorC(result.tensor<float>());
              mm.ClearBias();
              mm.IterateAll(result.tensor<float>(), 1);
            }),
            "");
}

constexpr MatmulConfig kPartial = [] {
  MatmulConfig config = GetMDLConfig();
  config.isPartialOutput = true;
  return config;
}();

TEST_F(Small, GivesEachStepOfK) {
  for (uint32_t step = 0; step < 3; ++step) {
    result.expect(a.part(0, 32 * step, 16, 32) * b.part(32 * step, 0, 32, 32), {16, 32}, step * 16 * 32);
  }
  EXPECT_EQ((with_matmul<Matmul<InGm<half>, InGm<half>, InGm<float>, InGm<float>, kPartial>>([&](auto& mm, TPipe&) {
              mm.SetSingleShape(16, 32, 70);
              for (uint32_t step = 0; mm.Iterate(); ++step)
                mm.GetTensorC(result.tensor<float>()[step * 16 * 32], 0, true);
            })),
            "");
}

constexpr MatmulApiStaticTiling kFixed = GetMatmulApiTiling<InGm<half>, InGm<half>, InGm<float>, InGm<float>>(
    GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulQuantParams{}, MatmulShapeParams{40, 80, 70, 16, 32, 32}));
static_assert(kFixed.cfg.doNorm && CFG_MDL.doMultiDataLoad && CFG_IBSHARE_NORM.doIBShareNorm &&
              MM_CFG_BB.basicK == 128);
static_assert(GetNormalConfig(false, true).isNBatch &&
              GetIBShareNormConfig().batchMode == BatchMode::BATCH_LESS_THAN_L1);
static_assert(matmul::CFG_NORM.doNorm && matmul_asc::CFG_MDL.doMultiDataLoad);
static_assert(GetSpecialMDLConfig(false, false, 2).doMTE2Preload == 2);

TEST_F(Small, NeedsNoHostTilingWithAConstantOne) {
  expect_tiles_in_turn(a * b);
  EXPECT_EQ((with_matmul<Matmul<InGm<half>, InGm<half>, InGm<float>, InGm<float>, kFixed>>([&](auto& mm, TPipe& pipe) {
              mm.Init(nullptr, &pipe);
              mm.IterateAll(result.tensor<float>(), 0, true);
            })),
            "");
}

TEST_F(Small, MultipliesAVectorAndAScalar) {
  using Vector = MatmulType<TPosition::TSCM, CubeFormat::VECTOR, half>;
  result.expect(a.part(0, 0, 1, 70) * b, {1, 80});
  EXPECT_EQ((with_matmul<Matmul<Vector, InGm<half>, InGm<float>>>([&](auto& mm, TPipe& pipe) {
              TBuf<TPosition::TSCM> buffer;
              pipe.InitBuffer(buffer, 1024);
              copy_now(buffer.Get<half>(), a_buffer.tensor<half>(), 80);
              mm.SetTensorA(buffer.Get<half>());
              mm.SetTail(1);
              mm.IterateAll(result.tensor<float>());
            })),
            "");
  result.expect(b.part(0, 0, 1, 80) + b.part(0, 0, 1, 80), {1, 80});
  EXPECT_EQ((with_matmul<Matmul<InGm<half, CubeFormat::SCALAR>, InGm<half>, InGm<float>>>([&](auto& mm, TPipe&) {
              mm.SetTensorA(half{2});
              mm.SetTail(1, 80, 1);
              mm.IterateAll(result.tensor<float>());
            })),
            "");
}

TEST_F(Small, NamesWhatIsWrong) {
  const auto all = [&](auto& mm, TPipe&) { mm.IterateAll(result.tensor<float>()); };
  EXPECT_THAT(with_matmul([&](auto& mm, TPipe&) { mm.GetTensorC(result.tensor<float>()); }),
              HasSubstr("call Iterate first"));
  EXPECT_THAT(with_matmul([&](auto& mm, TPipe&) { mm.IterateAll(result.tensor<float>(), 4); }),
              HasSubstr("enAtomic is 4"));
  tiling.singleCoreM = 4000;
  EXPECT_THAT(with_matmul(all), testing::AllOf(HasSubstr("bytes of GM"), HasSubstr("object_test.cpp")));
  tiling.baseM = 2048;
  EXPECT_THAT(with_matmul(all), HasSubstr("of L0C, which is too much"));
  tiling.baseM = 20;
  EXPECT_THAT(with_matmul(all), HasSubstr("must be a multiple of 16"));
  tiling = {};
  EXPECT_THAT(with_matmul(all), HasSubstr("has no tiling"));
}

}  // namespace
}  // namespace model
