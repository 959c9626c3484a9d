// Layouts, and tensors whose element type is a TensorTrait.
#include "aicore/fixture.h"

using Traits = OnCores;

constexpr auto kFlat = MakeLayout(MakeShape(10, 20, 30), MakeStride(1, 100, 200));
static_assert(Std::get<1>(kFlat.GetShape()) == 20 && kFlat.GetStride<2>() == 200 && kFlat.layout().GetSize() == 6000);
static_assert(kFlat(MakeCoord(3, 2, 1)) == 403 && is_layout_v<decltype(kFlat)> && !is_layout_v<int>);

// A 32 x 32 matrix of 16 x 16 fractals, in NZ order.
constexpr auto kNz =
    MakeLayout(MakeShape(MakeShape(16, 2), MakeShape(16, 2)), MakeStride(MakeStride(16, 256), MakeStride(1, 512)));
static_assert(Crd2Idx(MakeCoord(17, 18), kNz) == 512 + 17 * 16 + 2 && kNz.GetStride<1, 1>() == 512);
static_assert(Crd2Idx(MakeCoord(MakeCoord(1, 1), MakeCoord(2, 1)), kNz.GetShape(), kNz.GetStride()) ==
              512 + 17 * 16 + 2);

static_assert(MakeTensorTrait<float, TPosition::VECIN>(kFlat).GetLayout().GetShape<2>() == 30);
static_assert(std::is_same_v<PrimT<TensorTrait<half>>, half> && is_tensorTrait_v<TensorTrait<half>>);

TEST_F(Traits, StandForTheirElements) {
  using Half = TensorTrait<half>;
  const auto out = zeros<float>(32);
  const auto kernel = [=] {
    TPipe pipe;
    TQue<TPosition::VECOUT, 1> queue;
    TBuf<> buffer;
    pipe.InitBuffer(queue, 1, 128);
    pipe.InitBuffer(buffer, 64);
    const LocalTensor<Half> x = buffer.Get<Half>();
    const auto y = queue.AllocTensor<TensorTrait<float>>();
    Duplicate(x, half{2}, 32);
    Adds(x[16], x[16], half{1}, 16);
    Mul(x, x, x, 32);
    x.SetValue(31, half{7});
    Cast(y, x, RoundMode::CAST_NONE, x.GetSize());
    GlobalTensor<TensorTrait<float>> traited;
    traited.SetGlobalBuffer(out.GetPhyAddr(), 32);
    DataCopy(out, y, 16);
    DataCopy(traited[16], y[16], 16);
  };
  ASSERT_THAT(run(kernel), Succeeds());
  std::vector<float> expected(16, 4);
  expected.resize(31, 9);
  expected.push_back(7);
  EXPECT_EQ(values(out), expected);
}

TEST_F(Traits, LayoutsSizeTensors) {
  using Fixed =
      TensorTrait<int32_t, TPosition::VECIN, Layout<Shape<Std::Int<4>, Std::Int<8>>, Stride<Std::Int<8>, Std::Int<1>>>>;
  using Free = TensorTrait<int32_t, TPosition::VECCALC, Layout<Shape<int>, Stride<int>>>;
  const auto out = zeros<int32_t>(4);
  const auto kernel = [=] {
    LocalMemAllocator allocator;
    const LocalTensor<Fixed> fixed = allocator.Alloc<Fixed>();
    const LocalTensor<Free> free = allocator.Alloc<Free>(MakeLayout(MakeShape(24), MakeStride(1)));
    Duplicate(fixed, 5, 32);
    Add(LocalTensor<Fixed>(128), fixed, fixed, 24);
    out.SetValue(0, fixed.GetSize());
    out.SetValue(1, free[8].GetTensorTrait().GetLayout().GetSize());
    out.SetValue(2, allocator.GetCurAddr());
    out.SetValue(3, free.GetValue(23));
  };
  ASSERT_THAT(run(kernel), Succeeds());
  EXPECT_THAT(values(out), ElementsAre(32, 24, 224, 10));
}
