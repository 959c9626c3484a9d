#include "matmul/matrices.h"

namespace model {
namespace {

constexpr uint32_t kSide = 16, kSize = kSide * kSide;

struct Message {
  CubeGroupMsgHead head;
  uint8_t partners;  // the following queues whose rows this message covers too
  half *a, *b;
  float* c;
};

template <typename T>
GlobalTensor<T> tensor_at(T* address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(address);
  return tensor;
}

template <class Object, class Body>
struct Multiplier {
  static void Init(Multiplier& self, Object& mm, GM_ADDR tiling) {
    self.tiling = *reinterpret_cast<tiling::TCubeTiling*>(tiling);
    mm.Init(&self.tiling, GetTPipePtr());
  }
  static void Call(Object& mm, Body* message, CubeResGroupHandle<Body>& handle) {
    const uint8_t partners = message->partners;
    mm.SetTail(kSide * (1 + partners));
    mm.SetTensorA(tensor_at(message->a));
    mm.SetTensorB(tensor_at(message->b));
    mm.IterateAll(tensor_at(message->c));
    handle.FreeMessage(message);
    for (uint32_t i = 1; i <= partners; ++i) handle.FreeMessage(message + i, CubeMsgState::FAKE);
    handle.SetSkipMsg(partners);
  }

  tiling::TCubeTiling tiling;
};

// Two groups in a dirty workspace, with more messages than a queue holds. In odd rounds a pair shares one message.
TEST(CubeGroup, RunsEachMessage) {
  constexpr uint32_t kCores = 8, kRounds = 6;
  Random random(4);
  const Dense a(random, kRounds * kCores * kSide, kSide), b(random, kSide, kSide);
  const Buffer a_buffer(dtype<half>, a), b_buffer(dtype<half>, b),
      workspace(dtype<uint8_t>, 2 * 4 * kCores * sizeof(Message));
  Buffer c(dtype<float>, a.values.size());
  c.expect(a * b, {a.rows, kSide});
  tiling::TCubeTiling tiling = tiling_for(dtype<half>, 2 * kSide, kSide, kSide);
  EXPECT_EQ(launch(kCores / 2,
                   [&] {
                     using Object = MatmulImpl<InGm<half>, InGm<half>, InGm<float>>;
                     TPipe pipe;
                     KfcWorkspace space(workspace.tensor<uint8_t>().GetPhyAddr());
                     auto* const given = reinterpret_cast<uint8_t*>(&tiling);
                     std::array groups{CreateCubeResGroup<0, Object, Multiplier, Message>(space, 0, 2, kCores, given),
                                       CreateCubeResGroup<1, Object, Multiplier, Message>(space, 4, 4, kCores, given)};
                     const auto core = static_cast<uint8_t>(GetBlockIdx());
                     for (auto& group : groups) group.AssignQueue(core);
                     for (uint32_t round = 0; round < kRounds; ++round) {
                       auto& group = groups[round == 0 ? 0 : 1];
                       const size_t offset = (round * kCores + core) * kSize;
                       const Message message{{CubeMsgState::VALID, core},
                                             static_cast<uint8_t>(round % 2),
                                             a_buffer.tensor<half>().GetPhyAddr(offset),
                                             b_buffer.tensor<half>().GetPhyAddr(),
                                             c.tensor<float>().GetPhyAddr(offset)};
                       Message* slot = group.AllocMessage();
                       const uint16_t posted =
                           round % 2 == 1 && core % 2 == 1 ? group.PostFakeMsg(slot) : group.PostMessage(slot, message);
                       if (round == kRounds - 1) EXPECT_TRUE(group.Wait(posted));
                     }
                     for (auto& group : groups) group.SetQuit(group.AllocMessage());
                   }),
            "");
  EXPECT_EQ(c.difference(), "");
}

TEST(GroupBarrier, HoldsWaitersUntilAllHaveArrived) {
  constexpr uint32_t kArriving = 3, kWaiting = 5, kRounds = 3;
  const Buffer workspace(dtype<uint8_t>, Dense(kWaiting, 512)), marks(dtype<int32_t>, Dense(kRounds, kArriving));
  Dense wanted(kRounds, kWaiting);
  wanted.values.assign(wanted.values.size(), kArriving);
  Buffer seen(dtype<int32_t>, kRounds * kWaiting);
  seen.expect(wanted, {kRounds, kWaiting});
  EXPECT_EQ(launch(
                kArriving + kWaiting,
                [&] {
                  GroupBarrier<PipeMode::MTE3_MODE> barrier(workspace.tensor<uint8_t>().GetPhyAddr(), kArriving,
                                                            kWaiting);
                  EXPECT_EQ(barrier.GetWorkspaceLen(), kWaiting * 512);
                  const auto core = static_cast<uint32_t>(GetBlockIdx());
                  for (uint32_t round = 0; round < kRounds; ++round) {
                    const GlobalTensor<int32_t> row = marks.tensor<int32_t>()[round * kArriving];
                    if (core >= kWaiting) {
                      row.SetValue(core - kWaiting, 1);
                      barrier.Arrive(core - kWaiting);
                    } else {
                      barrier.Wait(core);
                      seen.tensor<int32_t>().SetValue(round * kWaiting + core,
                                                      row.GetValue(0) + row.GetValue(1) + row.GetValue(2));
                    }
                  }
                },
                KERNEL_TYPE_MIX_AIV_1_0),
            "");
  EXPECT_EQ(seen.difference(), "");
}

}  // namespace
}  // namespace model
