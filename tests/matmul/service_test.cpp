// Cube cores that serve vector cores, or compute for themselves.
#include "matmul/matrices.h"

namespace model {
namespace {

using Plain = Matmul<InGm<half>, InGm<half>, InGm<float>>;

class Service : public testing::Test {
 protected:
  static constexpr uint32_t kM = 32, kN = 48, kK = 40, kSize = kM * kN;

  template <typename Object>
  void set_inputs(Object& mm, int64_t which = 0) const {
    mm.SetTensorA(a_buffer.tensor<half>()[which * kM * kK]);
    mm.SetTensorB(b_buffer.tensor<half>());
  }
  Dense product(uint32_t which = 0) const { return a.part(which * kM, 0, kM, kK) * b; }
  GlobalTensor<float> c(int64_t which = 0) const { return result.tensor<float>()[which * kSize]; }
  void expect(uint32_t which, const Dense& matrix) {
    result.expect(matrix, {matrix.rows, matrix.columns}, which * kSize);
  }

  Random random{2};
  const Dense a{random, 64 * kM, kK}, b{random, kK, kN};
  const Buffer a_buffer{dtype<half>, a}, b_buffer{dtype<half>, b};
  Buffer result{dtype<float>, 64 * kSize};
  tiling::TCubeTiling tiling = tiling_for(dtype<half>, kM, kN, kK, {16, 16, 16});
};

TEST_F(Service, AnswersEachVectorCoreOfMoreBlocksThanTheChipHolds) {
  const auto kernel = [&] {
    TPipe pipe;
    Plain mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm);
    if (GetBlockIdx() % 5 == 4) return;
    mm.Init(&tiling);
    set_inputs(mm, GetBlockIdx());
    mm.IterateAll<false>(c(GetBlockIdx()), 0, false, true);
    mm.WaitIterateAll();
  };
  for (const auto [type, cores] : {std::pair(KERNEL_TYPE_MIX_AIC_1_1, 32U), std::pair(KERNEL_TYPE_MIX_AIC_1_2, 64U)}) {
    for (uint32_t core = 0; core < cores; ++core) {
      if (core % 5 != 4) expect(core, product(core));
    }
    EXPECT_EQ(launch(32, kernel, type), "");
    EXPECT_EQ(result.difference(), "");
  }
}

TEST_F(Service, KeepsTheTilesOfObjectsAndCoresApart) {
  for (uint32_t which = 0; which < 8; ++which) expect(which, product(which));
  EXPECT_EQ(launch_watched(2,
                           [&] {
                             TPipe pipe;
                             Plain first, second;
                             REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), first, &tiling, second, &tiling);
                             set_inputs(first, GetBlockIdx());
                             set_inputs(second, 4 + GetBlockIdx());
                             while (first.Iterate() && second.Iterate()) {
                               SyncAll();
                               first.GetTensorC(c(GetBlockIdx()));
                               second.GetTensorC(c(4 + GetBlockIdx()));
                             }
                           }),
            "");
  EXPECT_EQ(result.difference(), "");
}

TEST_F(Service, ServesOneRegistrationAfterAnother) {
  const auto once = [&](int64_t which) {
    TPipe pipe;
    Plain mm;
    REGIST_MATMUL_OBJ(&pipe, nullptr, mm, &tiling);
    if (which == 1) return;
    set_inputs(mm, which);
    mm.IterateAll(c(which));
  };
  for (const uint32_t which : {0, 2, 3}) expect(which, product(which));
  EXPECT_EQ(launch(1,
                   [&] {
                     once(GetBlockIdx());
                     once(2 + GetBlockIdx());
                   }),
            "");
  EXPECT_EQ(result.difference(), "");
}

TEST_F(Service, GivesTilesAsynchronously) {
  for (uint32_t i = 0; i < 6; ++i) {
    for (const uint32_t copy : {0, 1, 2}) {
      result.expect(product().part(i % 2 * 16, i / 2 * 16, 16, 16), {16, 16}, copy * kSize + i * 256);
    }
  }
  EXPECT_EQ(launch_watched(1,
                           [&] {
                             TPipe pipe;
                             Matmul<InGm<half>, InGm<half>, InUb<float>> mm;
                             REGIST_MATMUL_OBJ(&pipe, nullptr, mm, &tiling);
                             if (GetBlockIdx() != 0) return;
                             const auto tile = allocate<float>(pipe, 256);
                             mm.SetWorkspace(c(0));
                             set_inputs(mm);
                             mm.Iterate<false>();
                             for (uint32_t i = 0; i < 6; ++i)
                               EXPECT_EQ(mm.GetTensorC<false>().GetPhyAddr(), c(0).GetPhyAddr(i * 256));
                             mm.End();
                             mm.Iterate<false>();
                             for (uint32_t i = 0; i < 6; ++i) {
                               mm.GetTensorC<false>(c(1)[i * 256], tile, 0, true);
                               copy_now(c(2)[i * 256], tile, 256);
                             }
                           }),
            "");
  EXPECT_EQ(result.difference(), "");
}

TEST_F(Service, PadsRowsInUb) {
  Dense padded(kM, 24);
  const Dense whole = product();
  for (uint32_t i = 0; i < kM * 21; ++i) padded(i / 21, i % 21) = whole(i / 21, i % 21);
  expect(0, padded);
  EXPECT_EQ(launch_watched(1,
                           [&] {
                             TPipe pipe;
                             Matmul<InGm<half>, InGm<half>, InUb<float, CubeFormat::ND_ALIGN>> mm;
                             REGIST_MATMUL_OBJ(&pipe, nullptr, mm, &tiling);
                             const auto rows = allocate<float>(pipe, kM * 24);
                             set_inputs(mm);
                             mm.SetTail(-1, 21);
                             mm.IterateAll(rows);
                             copy_now(c(), rows, kM * 24);
                           }),
            "");
  EXPECT_EQ(result.difference(), "");
}

TEST_F(Service, ComputesASharedProductOnce) {
  using Shared = MatmulType<TPosition::GM, CubeFormat::ND, half, false, LayoutMode::NONE, true>;
  expect(0, Dense(kM, kN));
  result.upload();
  expect(0, product());
  EXPECT_EQ(launch(1,
                   [&] {
                     TPipe pipe;
                     Matmul<Shared, Shared, InGm<float>, InGm<float>, CFG_IBSHARE_NORM> mm;
                     REGIST_MATMUL_OBJ(&pipe, nullptr, mm, &tiling);
                     set_inputs(mm);
                     mm.IterateAll(c(), 1);
                     mm.IterateAll(c(), 1, false, false, true);
                   }),
            "");
  EXPECT_EQ(result.difference(), "");
}

TEST_F(Service, LeavesACubeCoresOwnL1Alone) {
  expect(0, product());
  Buffer kept(dtype<half>, kK * kN);
  kept.expect(b, {kK, kN});
  EXPECT_EQ(launch_watched(1,
                           [&] {
                             TPipe pipe;
                             MatmulImpl<InGm<half>, InGm<half>, InGm<float>, InGm<float>, CFG_MDL> mm;
                             mm.SetSubBlockIdx(0);
                             mm.Init(&tiling, &pipe);
                             TBuf<TPosition::A1> own;
                             pipe.InitBuffer(own, 508 << 10);
                             copy_now(own.Get<half>(), b_buffer.tensor<half>(), kK * kN);
                             set_inputs(mm);
                             mm.IterateAll(c(), g_coreType == AIV ? 1 : 0);
                             copy_now(kept.tensor<half>(), own.Get<half>(), kK * kN);
                           }),
            "");
  EXPECT_EQ(result.difference() + kept.difference(), "");
}

TEST_F(Service, ChainsProductsThroughL1) {
  expect(0, product() * b.transposed());
  const tiling::TCubeTiling back = tiling_for(dtype<half>, kM, kK, kN);
  const auto kernel = [&] {
    using InL1 = MatmulType<TPosition::A1, CubeFormat::NZ, half>;
    TPipe pipe;
    TBuf<TPosition::A1> middle;
    pipe.InitBuffer(middle, kSize * sizeof(half));
    MatmulImpl<InGm<half>, InGm<half>, InL1> first;
    MatmulImpl<InL1, InGm<half>, InGm<float>> second;
    first.Init(&tiling);
    second.Init(&back);
    set_inputs(first);
    first.IterateAll(middle.Get<half>());
    PipeBarrier<PIPE_ALL>();
    second.SetTensorA(middle.Get<half>());
    second.SetTensorB(b_buffer.tensor<half>(), true);
    second.IterateAll(c());
  };
  EXPECT_EQ(launch_watched(1, kernel, KERNEL_TYPE_AIC_ONLY), "");
  EXPECT_EQ(result.difference(), "");
}

TEST_F(Service, ChainsProductsThroughTscm) {
  for (const uint32_t which : {0, 1}) expect(which, product(which) * b.transposed());
  const tiling::TCubeTiling back = tiling_for(dtype<half>, kM, kK, kN);
  const auto kernel = [&] {
    using InTscm = MatmulType<TPosition::TSCM, CubeFormat::NZ, half>;
    TPipe pipe;
    TBuf<TPosition::TSCM> middle;
    pipe.InitBuffer(middle, kSize * sizeof(half));
    Matmul<InGm<half>, InGm<half>, InTscm> first;
    Matmul<InTscm, InGm<half>, InGm<float>> second;
    REGIST_MATMUL_OBJ(&pipe, nullptr, first, &tiling, second, &back);
    set_inputs(first, GetBlockIdx());
    first.IterateAll(middle.Get<half>());
    second.SetTensorA(middle.Get<half>());
    second.SetTensorB(b_buffer.tensor<half>(), true);
    second.IterateAll(c(GetBlockIdx()));
  };
  EXPECT_EQ(launch_watched(1, kernel), "");
  EXPECT_EQ(result.difference(), "");
}

TEST_F(Service, TakesRowsThatAreFartherApartThanACopyCanSay) {
  constexpr uint32_t kFar = 70000;
  const Buffer wide(dtype<half>, a.part(0, 0, 3, kK), {3, kFar});
  expect(0, product().part(0, 0, 3, kN));
  const auto kernel = [&] {
    MatmulImpl<InGm<half>, InGm<half>, InGm<float>> mm;
    mm.Init(&tiling);
    set_inputs(mm);
    mm.SetTensorA(wide.tensor<half>());
    mm.SetOrgShape(3, kN, kFar, kK);
    mm.SetTail(3);
    mm.IterateAll(c());
  };
  EXPECT_EQ(launch(1, kernel), "");
  EXPECT_EQ(result.difference(), "");
}

TEST_F(Service, RoundsToHf32OnlyWhenAsked) {
  Dense fine(1, 1), square(1, 2);
  fine(0, 0) = 1 + 0x1p-14;
  square.values = {1, fine(0, 0) * fine(0, 0)};
  const Buffer input(dtype<float>, fine);
  expect(0, square);
  tiling = tiling_for(dtype<float>, 1, 1, 1);
  EXPECT_EQ(launch(
                1,
                [&] {
                  MatmulImpl<InGm<float>, InGm<float>, InGm<float>> mm;
                  mm.Init(&tiling);
                  mm.SetTensorA(input.tensor<float>());
                  mm.SetTensorB(input.tensor<float>());
                  for (const int64_t index : {0, 1}) {
                    mm.SetHF32(index == 0, 1);
                    mm.IterateAll(c()[index]);
                  }
                },
                KERNEL_TYPE_AIC_ONLY),
            "");
  EXPECT_EQ(result.difference(), "");
}

// Takes A's row of blocks from `data` blocks further down.
void copy_a(const LocalTensor<int8_t>& l1, const void* gm, int row, int column, int rows, int columns, uint64_t tiling,
            uint64_t data) {
  const auto& t = *reinterpret_cast<const tiling::TCubeTiling*>(tiling);
  GlobalTensor<half> a;
  a.SetGlobalBuffer(static_cast<half*>(const_cast<void*>(gm)));
  DataCopy(l1.ReinterpretCast<half>(), a[(row + data) * t.baseM * t.Ka + column * t.baseK],
           Nd2NzParams(1, rows, columns, 0, t.Ka, 16, 1, 0));
}

void copy_with_relu(const void* gm, const LocalTensor<int8_t>& l0c, const void* params, uint64_t, uint64_t) {
  const auto& given = *static_cast<const DataCopyOutParams*>(params);
  GlobalTensor<float> c;
  c.SetGlobalBuffer(static_cast<float*>(const_cast<void*>(gm)));
  FixpipeParams<float> drain(given.cBurstNum, given.burstLen, given.srcStride, given.dstStride);
  drain.nz2ndParams = {true, 1, 0, 0, given.oriNSize};
  drain.reluEn = true;
  Fixpipe(c, l0c.ReinterpretCast<float>(), drain);
}

TEST_F(Service, CallsBack) {
  Dense wanted = product(1);
  for (double& value : wanted.values) value = std::max(value, 0.0);
  expect(0, wanted);
  EXPECT_EQ(launch_watched(1,
                           [&] {
                             TPipe pipe;
                             Matmul<InGm<half>, InGm<half>, InGm<float>, InGm<float>, CFG_NORM,
                                    MatmulCallBackFunc<copy_with_relu, copy_a>>
                                 mm;
                             REGIST_MATMUL_OBJ(&pipe, nullptr, mm, &tiling);
                             mm.SetUserDefInfo(reinterpret_cast<uint64_t>(&tiling));
                             mm.SetSelfDefineData(2);
                             set_inputs(mm);
                             mm.IterateAll(c());
                           }),
            "");
  EXPECT_EQ(result.difference(), "");
}

TEST_F(Service, NamesTheMissingPartner) {
  const auto kernel = [&](bool cube_leaves) {
    return [this, cube_leaves] {
      if (cube_leaves && g_coreType == AIC) return;
      Plain mm;
      REGIST_MATMUL_OBJ(nullptr, nullptr, mm, &tiling);
      set_inputs(mm);
      mm.IterateAll(c());
    };
  };
  EXPECT_THAT(launch(1, kernel(false), KERNEL_TYPE_AIV_ONLY), HasSubstr("needs a cube core"));
  EXPECT_THAT(launch(1, kernel(false), KERNEL_TYPE_AIC_ONLY), HasSubstr("define ASCENDC_CUBE_ONLY"));
  EXPECT_THAT(launch(1, kernel(true)), HasSubstr("never reaches REGIST_MATMUL_OBJ"));
  EXPECT_THAT(
      launch(1, [&] { Plain().IterateAll(c()); }, KERNEL_TYPE_AIV_ONLY), HasSubstr("not given to REGIST_MATMUL_OBJ"));
}

}  // namespace
}  // namespace model
