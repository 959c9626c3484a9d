// Batches in each layout: 2 sequences, with 4 heads of A and C that share 2 heads of B.
#include "matmul/matrices.h"

namespace model {
namespace {

using enum LayoutMode;
constexpr uint32_t kM = 20, kN = 24, kK = 36, kSequences = 2, kHeads = 4, kCount = kSequences * kHeads;

void place(Buffer& buffer, LayoutMode layout, uint32_t heads, uint32_t index, const Dense& matrix) {
  const uint32_t across = layout == BSNGD ? heads : layout == SBNGD ? kSequences * heads : 1;
  const size_t offset =
      size_t{index / across} * matrix.rows * across * matrix.columns + index % across * matrix.columns;
  buffer.expect(matrix, {matrix.rows, across * matrix.columns}, offset);
}

struct Batch {
  Batch(LayoutMode inputs, LayoutMode output) {
    Random random(3);
    Dense right(kK, kN);
    for (uint32_t index = 0; index < kCount; ++index) {
      const Dense left(random, kM, kK), row(random, 1, kN);
      if (index % 2 == 0) right = Dense(random, kK, kN);
      place(a, inputs, kHeads, index, left);
      place(b, inputs, kHeads / 2, index / 2, right.transposed());
      place(bias, NORMAL, kHeads, index, row);
      place(c, output, kHeads, index, left * right + row);
    }
    for (const Buffer* input : {&a, &b, &bias}) input->upload();

    using namespace matmul_tiling;
    BatchMatmulTiling planner;
    planner.SetOrgShape(kM, kN, kK);
    planner.SetFixSplit(16, 16, 16);
    if (inputs == NORMAL) {
      planner.SetBatchInfoForNormal(kCount, kCount / 2, kM, kN, kK);
    } else {
      planner.SetALayout(kSequences, kM, 2, 2, kK);
      planner.SetBLayout(kSequences, kN, 2, 1, kK);
      planner.SetCLayout(kSequences, kM, 2, 2, kN);
      planner.SetBatchNum(kCount);
    }
    EXPECT_EQ(planner.GetTiling(tiling), 0);
  }

  template <template <class, class, class, class, const auto&, class> class Object, LayoutMode inputs,
            LayoutMode output, typename Body>
  std::string run(const Body& body) {
    using Input = InGm<half, CubeFormat::ND, inputs>;
    const std::string fault = launch_watched(1, [&] {
      TPipe pipe;
      Object<Input, Input, InGm<float, CubeFormat::ND, output>, InGm<float>, CFG_NORM, MatmulCallBackFunc<>> mm;
      const auto work = [&] {
        mm.Init(&tiling);
        mm.SetTensorA(a.tensor<half>());
        mm.SetTensorB(b.tensor<half>(), true);
        mm.SetBias(bias.tensor<float>());
        if (GetBlockIdx() == 0) body(mm, pipe);
      };
      if constexpr (decltype(mm)::is_served) {
        REGIST_MATMUL_OBJ(&pipe, nullptr, mm);
        work();
      } else {
        work();
      }
    });
    return fault.empty() ? c.difference() : fault;
  }

  Buffer a{dtype<half>, kCount * kM * kK}, b{dtype<half>, kCount * kK * kN}, bias{dtype<float>, kCount* kN};
  Buffer c{dtype<float>, kCount * kM * kN};
  tiling::TCubeTiling tiling;
};

template <LayoutMode inputs, LayoutMode output>
std::string served() {
  Batch batch(inputs, output);
  return batch.run<MatmulClient, inputs, output>(
      [&](auto& mm, TPipe&) { mm.IterateBatch(batch.c.tensor<float>(), kCount, kCount / 2, false); });
}

TEST(Batches, FollowTheirLayouts) {
  EXPECT_EQ((served<NORMAL, NORMAL>()), "");
  EXPECT_EQ((served<BSNGD, BNGS1S2>()), "");
  EXPECT_EQ((served<SBNGD, SBNGD>()), "");
  EXPECT_EQ((served<BNGS1S2, BSNGD>()), "");
}

TEST(Batches, RunOnACubeCoreAlone) {
  for (const bool told : {false, true}) {
    Batch batch(told ? BSNGD : NORMAL, NORMAL);
    const auto body = [&](auto& mm, TPipe&) {
      if (told) mm.SetBatchNum(kCount, kCount / 2);
      mm.IterateBatch(batch.c.tensor<float>(), false, 0, true);
    };
    EXPECT_EQ((told ? batch.run<MatmulImpl, BSNGD, BSNGD>(body) : batch.run<MatmulImpl, NORMAL, NORMAL>(body)), "");
  }
}

TEST(Batches, GoToUb) {
  Batch batch(BSNGD, BSNGD);
  EXPECT_EQ((batch.run<MatmulClient, BSNGD, BSNGD>([&](auto& mm, TPipe& pipe) {
              const auto all = allocate<float>(pipe, kCount * kM * kN);
              mm.template IterateBatch<false>(all, kCount, kCount / 2, false);
              mm.WaitIterateBatch();
              copy_now(batch.c.tensor<float>(), all, kCount * kM * kN);
            })),
            "");
}

TEST(Batches, ComeFromTheWorkspaceOneLoopAtATime) {
  constexpr uint32_t kLoop = kHeads * kM * kN;
  Batch batch(BSNGD, BNGS1S2);
  const Buffer workspace(dtype<float>, 2 * kLoop);
  EXPECT_EQ((batch.run<MatmulClient, BSNGD, BNGS1S2>([&](auto& mm, TPipe& pipe) {
              const auto loop = allocate<float>(pipe, kLoop);
              mm.SetWorkspace(workspace.tensor<float>().GetPhyAddr(), 2 * kLoop * sizeof(float));
              mm.template IterateNBatch<false>(2, kHeads, kHeads / 2, false);
              mm.template GetBatchTensorC<false>(loop, kHeads, kHeads / 2);
              copy_now(batch.c.tensor<float>(), loop, kLoop);
              copy_now(loop, mm.template GetBatchC<false>(kHeads, kHeads / 2), kLoop);
              copy_now(batch.c.tensor<float>()[kLoop], loop, kLoop);
            })),
            "");
}

TEST(Batches, MustDivideEachOther) {
  Batch batch(NORMAL, NORMAL);
  const auto body = [&](auto& mm, TPipe&) { mm.IterateBatch(batch.c.tensor<float>(), 8, 3, false); };
  EXPECT_THAT((batch.run<MatmulClient, NORMAL, NORMAL>(body)), HasSubstr("batches are 8 and 3"));
}

}  // namespace
}  // namespace model
