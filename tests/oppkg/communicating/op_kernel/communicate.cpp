#include "kernel_operator.h"
#include "orders.h"

using namespace AscendC;

constexpr HcclDataType kType = HCCL_DATA_TYPE_INT32;
constexpr HcclServerConfig kLastCore = {CoreType::ON_AIV, 2};

struct BatchWriteItem {
  uint64_t localBuf, remoteBuf, count;
  uint32_t dataType, remoteRankId;
};

// Up to 256 elements, in whole blocks.
__aicore__ inline void copy(GM_ADDR to, GM_ADDR from, int64_t count) {
  GlobalTensor<int32_t> source, target;
  source.SetGlobalBuffer((__gm__ int32_t*)from);
  target.SetGlobalBuffer((__gm__ int32_t*)to);
  const LocalTensor<int32_t> tile(TPosition::VECCALC, 0, 256);
  DataCopy(tile, source, count);
  PipeBarrier<PIPE_ALL>();
  DataCopy(target, tile, count);
  PipeBarrier<PIPE_ALL>();
}

struct Kernel {
  __aicore__ void finish(HcclHandle handle) {
    for (int64_t i = 0; i < orders.repeat + (orders.mistake == kExtraCommit); ++i) {
      if (orders.mistake != kNoCommit) hccl.Commit(handle);
      if (i < orders.repeat && hccl.Wait(handle) != HCCL_SUCCESS) Trap();
    }
    if (orders.repeat != 0 && hccl.Query(handle) != orders.repeat) Trap();
    if (hccl.Wait(handle) != HCCL_FAILED) Trap();
  }

  __aicore__ void meet() { hccl.Wait(hccl.AllReduce<true>(scratch, scratch, 0, kType, HCCL_REDUCE_SUM)); }

  // Rank i sends rank j (i + 2j) % 3 times the count, from and to parts that are a stride apart.
  __aicore__ void all_to_all_v() {
    uint64_t sent[8], received[8], offsets[8];
    for (uint32_t peer = 0; peer < hccl.GetRankDim(); ++peer) {
      sent[peer] = (hccl.GetRankId() + 2 * peer) % 3 * orders.count;
      received[peer] = (peer + 2 * hccl.GetRankId()) % 3 * orders.count;
      offsets[peer] = peer * orders.stride;
    }
    finish(hccl.AlltoAllV(x, sent, offsets, kType, y, received, offsets, kType, orders.repeat));
  }

  // Only the parts that Iterate names pass between the tensors and the scratch memory.
  template <bool receives>
  __aicore__ void in_steps() {
    const HcclHandle handle =
        hccl.AlltoAll<receives>(receives ? x : scratch, receives ? scratch : y, orders.count, kType);
    uint16_t parts[8];
    while (const int32_t count = hccl.Iterate<receives>(handle, parts, orders.step)) {
      for (int32_t i = GetBlockIdx(); i < count; i += GetBlockNum()) {
        const int64_t at = parts[i] * bytes;
        copy((receives ? y : scratch) + at, (receives ? scratch : x) + at, orders.count);
      }
      if (receives) continue;
      SyncAll();
      hccl.Commit(handle);
    }
  }

  // The second is committed first.
  __aicore__ void two_groups(const CommunicateTiling& tiling) {
    Hccl other;
    other.InitV2(GetHcclContext<1>(), &tiling);
    const HcclHandle first = hccl.AllReduce(x, scratch, orders.count, kType, HCCL_REDUCE_SUM);
    other.InterHcclGroupSync(0, first);
    const HcclHandle second = other.AllGather<true>(scratch, y, orders.count, kType, 0);
    hccl.Commit(first);
    while (other.Query(second) < 1) {
    }
    other.Finalize();
  }

  // Each rank's x goes to its own place in the next rank's window, and from there to that rank's y.
  __aicore__ void through_windows(bool batched) {
    const uint32_t next = (hccl.GetRankId() + 1) % hccl.GetRankDim();
    GM_ADDR remote = hccl.GetWindowsInAddr(next) + bytes;
    GM_ADDR local = hccl.GetWindowsOutAddr(hccl.GetRankId());
    meet();
    if (GetBlockIdx() == 0) copy(batched ? local : remote, x, orders.count);
    if (batched && GetBlockIdx() == 0) {
      const uint32_t rank = orders.mistake == kNone ? next : hccl.GetRankId();
      *(__gm__ BatchWriteItem*)scratch = {(uint64_t)local, (uint64_t)remote, (uint64_t)orders.count, kType, rank};
    }
    if (batched) hccl.BatchWrite<true>(scratch, 1);
    meet();
    if (GetBlockIdx() == 1) copy(y, hccl.GetWindowsInAddr(hccl.GetRankId()), 2 * orders.count);
  }

  // Core 1 fills what is sent, and core 2 reads what is received.
  __aicore__ void pipeline() {
    GM_ADDR sums = scratch + (1 << 15);
    const HcclHandle handle = hccl.AllReduce(scratch, sums, orders.count, kType, HCCL_REDUCE_SUM, orders.repeat);
    for (int64_t i = 0; i < orders.repeat; ++i) {
      if (GetBlockIdx() == 1) copy(scratch + i * bytes, x + i * bytes, orders.count);
      if (orders.mistake != kNoSync) SyncAll();
      hccl.Commit(handle);
    }
    for (int64_t i = 0; i < orders.repeat; ++i) {
      if (orders.mistake != kNoWait || i == 0) hccl.Wait(handle);
      if (GetBlockIdx() == 2) copy(y + i * bytes, sums + i * bytes, orders.count);
    }
  }

  __aicore__ void run(const CommunicateTiling& tiling) {
    const auto [program, count, stride, repeat, step, skips_own, reduction, mistake] = orders;
    const auto op = static_cast<HcclReduceOp>(reduction);
    if (mistake != kNoInit) hccl.InitV2(GetHcclContext<HCCL_GROUP_ID_0>(), &tiling);
    for (int i = 0; i < (mistake == kUnfilledTiling ? 4 : 3); ++i) {
      hccl.SetCcTilingV2(offsetof(CommunicateTiling, collectives) + i * sizeof(Mc2CcTiling));
    }
    if (mistake == kNoSender && GetBlockIdx() == 0) return;
    if (mistake == kTrap) Trap();
    while (mistake == kTooManyTasks) hccl.AllReduce(x, y, count, kType, op);
    if (program == kAllReduce) finish(hccl.AllReduce(x, y, count, kType, op, repeat));
    if (program == kAllGather) finish(hccl.AllGather(x, y, count, kType, stride, repeat));
    if (program == kReduceScatter) finish(hccl.ReduceScatter(x, y, count, kType, op, stride, repeat));
    if (program == kAlltoAll) finish(hccl.AlltoAll(x, y, count, kType, stride, repeat));
    if (program == kAlltoAllV) all_to_all_v();
    if (program == kReceiveInSteps) in_steps<true>();
    if (program == kSendInSteps) in_steps<false>();
    if (program == kTwoGroups) two_groups(tiling);
    if (program == kWindows || program == kBatchWrite) through_windows(program == kBatchWrite);
    if (program == kPipeline) pipeline();
    if (mistake != kNoFinalize) hccl.Finalize();
  }

  GM_ADDR x;
  GM_ADDR y;
  GM_ADDR scratch;
  Orders orders;
  int64_t bytes = orders.count * sizeof(int32_t);
  Hccl<> hccl;
};

extern "C" __global__ __aicore__ void communicate(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
  REGISTER_TILING_DEFAULT(CommunicateTiling);
  GET_TILING_DATA(data, tiling);
  if (data.orders.program != kOtherSender) return Kernel{x, y, GetUserWorkspace(workspace), data.orders}.run(data);
  if (GetBlockIdx() != 2) return;
  Hccl<HCCL_SERVER_TYPE_AICPU, kLastCore> hccl;
  hccl.Init(GetHcclContext<0>(), tiling);
  hccl.SetCcTiling(tiling + offsetof(CommunicateTiling, collectives));
  hccl.AllReduce<true>(x, y, data.orders.count, kType, HCCL_REDUCE_SUM);
  hccl.Finalize<false>();
}
