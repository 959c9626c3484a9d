// TPipe, queues, pools and tensors.
#include "aicore/fixture.h"

using Queues = OnCores;

namespace {

template <typename T>
uint32_t offset_of(const LocalTensor<T>& tensor) {
  return tensor.address_.bufferAddr;
}

}  // namespace

TEST_F(Queues, BuffersAreLaidOutInOrderAndLentInTurn) {
  std::vector<uint32_t> seen;
  const auto lend = [&] {
    TPipe pipe;
    TBuf<> first;
    TQue<TPosition::VECIN, 1> queue;
    TQue<TPosition::A1, 1> in_l1;
    pipe.InitBuffer(first, 33);
    pipe.InitBuffer(queue, 3, 100);
    pipe.InitBuffer(in_l1, 1, 512);
    const LocalTensor<half> held = queue.AllocTensor<half>();
    seen = {first.Get<float>().GetSize(), held.GetSize(), offset_of(in_l1.AllocTensor<half>()), offset_of(held)};
    for (int i = 0; i < 3; ++i) {
      const LocalTensor<half> next = queue.AllocTensor<half>();
      seen.push_back(offset_of(next));
      queue.FreeTensor(next);
    }
    LocalTensor<uint8_t> spare;
    PopStackBuffer<uint8_t, TPosition::LCM>(spare);
    seen.insert(seen.end(), {offset_of(spare), spare.GetSize()});
  };
  ASSERT_THAT(run(lend), Succeeds());
  EXPECT_THAT(seen, ElementsAre(16, 64, 0, 64, 192, 320, 192, 448, TOTAL_UB_SIZE - 448));
}

TEST_F(Queues, AreFirstInFirstOutUpToTheirDepth) {
  const auto fill = [] {
    TPipe pipe;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 2> queue;
    pipe.InitBuffer(queue, 3, 32);
    for (int round = 0; round < 3; ++round) {
      LocalTensor<float> tensors[] = {queue.AllocTensor<float>(), queue.AllocTensor<float>(),
                                      queue.AllocTensor<float>()};
      tensors[2].SetUserTag(round);
      EXPECT_FALSE(queue.HasIdleBuffer() || queue.HasTensorInQue());
      EXPECT_TRUE(queue.EnQue(tensors[2]) && queue.EnQue(tensors[0][4]));
      EXPECT_FALSE(queue.VacantInQue() || queue.EnQue(tensors[1]));
      EXPECT_EQ(queue.GetTensorCountInQue(), 2);
      EXPECT_EQ(queue.DeQue<float>().GetUserTag(), round);
      EXPECT_TRUE((queue.EnQue<TPosition::GM, TPosition::VECIN>(tensors[1])));
      EXPECT_EQ(offset_of(queue.DeQue<half>()), offset_of(tensors[0]));
      EXPECT_EQ(offset_of(queue.DeQue<TPosition::GM, TPosition::VECIN, float>()), offset_of(tensors[1]));
      for (const LocalTensor<float>& tensor : tensors) queue.FreeTensor(tensor);
    }
    queue.FreeAllEvent();
  };
  EXPECT_THAT(run(fill), Succeeds());
}

TEST_F(Queues, OfDepthZeroLeaveTheTensorWithTheCaller) {
  const auto data = zeros<float>(16);
  data.GetPhyAddr()[0] = 4;
  const auto pass = [&] {
    TPipe pipe;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 0> queue;
    pipe.InitBuffer(queue, 1, 32);
    LocalTensor<float> tensor;
    queue.AllocTensor(tensor);
    DataCopy(tensor, data, 8);
    queue.EnQue(tensor);
    queue.DeQue(tensor);
    DataCopy(data[8], tensor, 8);
    queue.FreeTensor(tensor);
  };
  ASSERT_THAT(run(pass), Succeeds());
  EXPECT_EQ(values(data)[8], 4);
}

TEST_F(Queues, MisuseIsReportedWhereTheDeviceWouldHang) {
  const auto with_queue = [&](const auto& use) {
    return run([&] {
      TPipe pipe;
      TQue<TPosition::VECIN, 1> queue;
      pipe.InitBuffer(queue, 2, 32);
      use(queue);
    });
  };
  EXPECT_THAT(with_queue([](auto& queue) { queue.template DeQue<float>(); }), Deadlocks("the queue is empty"));
  const auto hoard = [](auto& queue) {
    for (int i = 0; i < 3; ++i) queue.template AllocTensor<float>();
  };
  EXPECT_THAT(with_queue(hoard), Deadlocks("every buffer of the queue is in use"));
  EXPECT_THAT(with_queue([](auto& queue) { queue.EnQue(ub_at(0)); }), Faults("did not come from a queue"));
  EXPECT_THAT(run([] { TBuf<>().Get<float>(); }), Faults("not given to InitBuffer"));
  EXPECT_THAT(run([] { GetTPipePtr(); }), Faults("no live TPipe"));
}

TEST_F(Queues, CannotExceedTheMemory) {
  const auto reserve = [&](uint8_t count, uint32_t bytes) {
    return run([=] {
      TPipe pipe;
      TQue<TPosition::VECIN, 1> queue;
      pipe.InitBuffer(queue, 1, 4096);
      pipe.Reset();
      pipe.InitBuffer(queue, count, bytes);
    });
  };
  EXPECT_THAT(reserve(2, 96 * 1024), Succeeds());
  EXPECT_THAT(reserve(2, 96 * 1024 + 1), Faults("2 x 98336 bytes do not fit in UB, which has 196608 bytes left"));
  EXPECT_THAT(reserve(2, 1U << 31), Faults("do not fit in UB"));
  EXPECT_THAT(reserve(64, 32), Succeeds());
  EXPECT_THAT(reserve(65, 32), Faults("the limit is 64"));
}

TEST_F(Queues, PoolsNestShareAndReset) {
  std::vector<uint32_t> offsets;
  const auto divide = [&] {
    TPipe pipe;
    TBufPool<TPosition::VECCALC> outer;
    TBufPool<TPosition::VECCALC> inner;
    TBufPool<TPosition::VECCALC> twin;
    TBuf<> buffer;
    const auto place = [&](auto& owner, uint32_t bytes) {
      owner.InitBuffer(buffer, bytes);
      offsets.push_back(offset_of(buffer.Get<float>()));
    };
    place(pipe, 64);
    pipe.InitBufPool(outer, 1024);
    place(outer, 128);
    outer.InitBufPool(inner, 256);
    outer.InitBufPool(twin, 128, inner);
    place(inner, 32);
    place(inner, 32);
    place(twin, 128);
    place(outer, 32);
    place(pipe, 32);
    inner.Reset();
    place(inner, 256);
    place(inner, 1);
  };
  EXPECT_THAT(run(divide), Faults("do not fit in the pool, which has 0 bytes left"));
  EXPECT_THAT(offsets, ElementsAre(0, 64, 192, 224, 192, 448, 1088, 192));
}

TEST_F(Queues, TheAllocatorNeedsNoPipe) {
  const auto allocate = [] {
    LocalMemAllocator<Hardware::UB> allocator;
    EXPECT_EQ((allocator.Alloc<float, 9>().GetSize()), 9U);
    EXPECT_EQ(offset_of(allocator.Alloc<TPosition::VECIN, half>(16)), 64U);
    EXPECT_EQ(allocator.GetCurAddr(), 96U);
    allocator.Alloc<uint8_t>(TOTAL_UB_SIZE);
  };
  EXPECT_THAT(run(allocate), Faults("do not fit in UB"));
}

TEST_F(Queues, TensorsSliceAndReinterpret) {
  const auto global = zeros<int32_t>(100);
  const auto view = [&] {
    const LocalTensor<uint16_t> words = ub_at<uint16_t>(64, 32);
    words[16].SetValue(0, 0x7f21);
    EXPECT_EQ(words(16), 0x7f21);
    EXPECT_EQ(words[16].GetSize(), 16U);
    EXPECT_EQ(words.ReinterpretCast<uint8_t>().GetValue(33), 0x7f);
    const LocalTensor<int4b_t> nibbles = words.ReinterpretCast<int4b_t>()[64];
    EXPECT_EQ(nibbles.GetSize(), 64U);
    EXPECT_EQ(static_cast<int>(nibbles.GetValue(2)), -1);
    nibbles.SetValue(1, -8);
    EXPECT_EQ(*words.GetPhyAddr(16), 0x7f81);
    EXPECT_EQ(global[30].GetSize(), 70U);
    EXPECT_EQ(global.ReinterpretCast<half>().GetSize(), 200U);
    GlobalTensor<int32_t> unsized;
    unsized.SetGlobalBuffer(global.GetPhyAddr());
    EXPECT_EQ(unsized[3].GetSize(), 0U);
  };
  EXPECT_THAT(run(view), Succeeds());
}

TEST_F(Queues, ATensorListIsDecoded) {
  const auto list = zeros<uint64_t>(8);
  const uint64_t words[] = {48, 2, 3, 4, 1 | uint64_t{1} << 32, 9, 0x1000, 0x2000};
  std::ranges::copy(words, list.GetPhyAddr());
  const auto decode = [&] {
    const ListTensorDesc tensors(list.GetPhyAddr());
    uint64_t shape[2] = {};
    TensorDesc<half> desc;
    desc.SetShapeAddr(shape);
    EXPECT_EQ(tensors.GetSize(), 2U);
    tensors.GetDesc(desc, 0);
    EXPECT_EQ(desc.GetDataObj().GetSize(), 12U);
    tensors.GetDesc(desc, 1);
    EXPECT_THAT((std::array{desc.GetDim(), desc.GetIndex(), desc.GetShape(0)}), ElementsAre(1, 1, 9));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(desc.GetDataPtr()), 0x2000U);
    tensors.GetDesc(desc, 2);
  };
  EXPECT_THAT(run(decode), Faults("the list has no tensor 2"));
}
