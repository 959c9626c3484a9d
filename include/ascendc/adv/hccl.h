// Collectives that a kernel starts and waits for. Each core counts its own handles and waits; one core tells the
// server.
#pragma once

#include "ascendc/isa/hccl.h"
#include "kernel_tiling/hccl.h"

namespace AscendC {

using HcclHandle = int8_t;

inline constexpr HcclHandle INVALID_HANDLE_ID = -1;
inline constexpr int32_t HCCL_SUCCESS = 0;
inline constexpr int32_t HCCL_FAILED = -1;
inline constexpr uint32_t HCCL_GROUP_ID_0 = 0;

enum HcclServerType { HCCL_SERVER_TYPE_AICPU, HCCL_SERVER_TYPE_CCU, HCCL_SERVER_TYPE_END };
enum class CoreType : uint8_t { DEFAULT, ON_AIV, ON_AIC };

// The core that sends tasks to the server.
struct HcclServerConfig {
  CoreType type;
  int64_t blockId;
};
inline constexpr HcclServerConfig DEFAULT_CFG = {CoreType::DEFAULT, 0};

template <uint32_t index>
UNCANNY_INLINE GM_ADDR GetHcclContext() {
  static_assert(index < uncanny::isa::kHcclGroups, "an operator has at most two communicators");
  return uncanny_core_hccl_context(index);
}

template <HcclServerType serverType = HCCL_SERVER_TYPE_AICPU, const auto& config = DEFAULT_CFG>
class Hccl {
  static_assert(serverType == HCCL_SERVER_TYPE_AICPU, "only the Ascend 950 has another server, and it is not modelled");

 public:
  UNCANNY_INLINE void Init(GM_ADDR context, const void* initTiling = nullptr) {
    own_ = uncanny_core_hccl_join(context);
    if (initTiling == nullptr) return;
    const Settings settings = read(initTiling, Settings::kInitMark);
    require(settings.sending_cores <= 1 && settings.queues <= 1,
            "several queues or sending cores (SetQueueNum, SetCommBlockNum) are not implemented");
  }
  UNCANNY_INLINE void InitV2(GM_ADDR context, const void* initTiling) {
    Init(context, initTiling);
    tiling_ = static_cast<const uint8_t*>(initTiling);
  }

  UNCANNY_INLINE int32_t SetCcTiling(const void* ccOpTilingData) {
    if (own_.ranks == 0 || ccOpTilingData == nullptr) return HCCL_FAILED;
    const Settings settings = read(ccOpTilingData, Settings::kCcMark);
    if (settings.command == HCCL_CMD_ALLGATHER) all_gather_ = settings;
    if (settings.command == HCCL_CMD_ALLTOALL) all_to_all_ = settings;
    if (settings.command == HCCL_CMD_ALLTOALLV) all_to_all_v_ = settings;
    return HCCL_SUCCESS;
  }
  UNCANNY_INLINE int32_t SetCcTilingV2(uint64_t offset) {
    return tiling_ == nullptr ? HCCL_FAILED : SetCcTiling(tiling_ + offset);
  }

  template <bool commit = false>
  UNCANNY_INLINE HcclHandle AllReduce(GM_ADDR sendBuf, GM_ADDR recvBuf, uint64_t count, HcclDataType dataType,
                                      HcclReduceOp op, uint8_t repeat = 1) {
    return prepare(commit, {Kind::all_reduce, {sendBuf, dataType}, {recvBuf, dataType}, count, 0, repeat, op});
  }

  template <bool commit = false>
  UNCANNY_INLINE HcclHandle AllGather(GM_ADDR sendBuf, GM_ADDR recvBuf, uint64_t sendCount, HcclDataType dataType,
                                      uint64_t strideCount, uint8_t repeat = 1) {
    return prepare(commit, {Kind::all_gather, {sendBuf, dataType}, {recvBuf, dataType}, sendCount, strideCount, repeat},
                   all_gather_.skips_own_part);
  }

  template <bool commit = false>
  UNCANNY_INLINE HcclHandle ReduceScatter(GM_ADDR sendBuf, GM_ADDR recvBuf, uint64_t recvCount, HcclDataType dataType,
                                          HcclReduceOp op, uint64_t strideCount, uint8_t repeat = 1) {
    return prepare(
        commit, {Kind::reduce_scatter, {sendBuf, dataType}, {recvBuf, dataType}, recvCount, strideCount, repeat, op});
  }

  template <bool commit = false>
  UNCANNY_INLINE HcclHandle AlltoAll(GM_ADDR sendBuf, GM_ADDR recvBuf, uint64_t dataCount, HcclDataType dataType,
                                     uint64_t strideCount = 0, uint8_t repeat = 1) {
    return prepare(commit, {Kind::all_to_all, {sendBuf, dataType}, {recvBuf, dataType}, dataCount, strideCount, repeat},
                   all_to_all_.skips_own_part, all_to_all_.step);
  }

  template <bool commit = false>
  UNCANNY_INLINE HcclHandle AlltoAllV(GM_ADDR sendBuf, const void* sendCounts, const void* sdispls,
                                      HcclDataType sendType, GM_ADDR recvBuf, const void* recvCounts,
                                      const void* rdispls, HcclDataType recvType, uint8_t repeat = 1) {
    const Collective::Side from{sendBuf, sendType, sendCounts, sdispls}, to{recvBuf, recvType, recvCounts, rdispls};
    return prepare(commit, {Kind::all_to_all_v, from, to, 0, 0, repeat}, all_to_all_v_.skips_own_part,
                   all_to_all_v_.step);
  }

  template <bool commit = false>
  UNCANNY_INLINE HcclHandle BatchWrite(GM_ADDR batchWriteInfo, uint32_t itemNum, uint16_t queueID = 0) {
    require(queueID == 0, "BatchWrite to a queue other than 0 is not implemented");
    return prepare(commit, {Kind::batch_write, {batchWriteInfo, 0}, {nullptr, 0}, itemNum, 0, 1});
  }

  UNCANNY_INLINE void Commit(HcclHandle handleId) {
    if (is_valid(handleId) && is_sender()) uncanny_core_hccl_commit(own_.group, handleId);
  }

  // Each call waits for one more round.
  UNCANNY_INLINE int32_t Wait(HcclHandle handleId) {
    if (!is_valid(handleId) || tasks_[handleId].awaited == tasks_[handleId].rounds) return HCCL_FAILED;
    uncanny_core_hccl_wait(own_.group, handleId, ++tasks_[handleId].awaited);
    return HCCL_SUCCESS;
  }

  UNCANNY_INLINE int32_t Query(HcclHandle handleId) {
    if (!is_valid(handleId)) return HCCL_FAILED;
    return static_cast<int32_t>(uncanny_core_hccl_query(own_.group, handleId, tasks_[handleId].rounds));
  }

  // With `sync` it waits for the next round and gives the ranks that were heard from. Without, it gives those that the
  // next round sends to.
  template <bool sync = true>
  UNCANNY_INLINE int32_t Iterate(HcclHandle handleId, uint16_t* seqSlices, uint16_t seqSliceLen) {
    if (!is_valid(handleId)) return 0;
    Task& task = tasks_[handleId];
    require(task.step != 0, "Iterate takes an AlltoAll or AlltoAllV whose tiling has had SetStepSize");
    require(seqSliceLen == task.step, "Iterate: seqSliceLen is {}, but the step size is {}", seqSliceLen, task.step);
    if (task.iterated == task.rounds) return 0;
    const uint32_t first = task.iterated++ * task.step % own_.ranks;
    for (uint32_t i = 0; i < task.step; ++i) {
      seqSlices[i] = static_cast<uint16_t>(uncanny::isa::peer_at(first + i, own_, /*sends=*/!sync));
    }
    if (sync) Wait(handleId);
    return task.step;
  }

  UNCANNY_INLINE void InterHcclGroupSync(int8_t srcGroupID, HcclHandle srcHandleID) {
    if (srcHandleID != INVALID_HANDLE_ID && is_sender()) uncanny_core_hccl_follow(group(), srcGroupID, srcHandleID);
  }

  template <bool sync = true>
  UNCANNY_INLINE void Finalize() {
    if (is_sender()) uncanny_core_hccl_close(group());
    if (sync && prepared_ != 0) uncanny_core_hccl_wait(own_.group, prepared_ - 1, tasks_[prepared_ - 1].rounds);
  }

  UNCANNY_INLINE uint32_t GetRankId() const { return joined().rank; }
  UNCANNY_INLINE uint32_t GetRankDim() const { return joined().ranks; }
  UNCANNY_INLINE GM_ADDR GetWindowsInAddr(uint32_t rankId) const {
    return uncanny_core_hccl_window(group(), rankId, /*is_out=*/false);
  }
  UNCANNY_INLINE GM_ADDR GetWindowsOutAddr(uint32_t rankId) const {
    return uncanny_core_hccl_window(group(), rankId, /*is_out=*/true);
  }

 private:
  using Collective = uncanny::isa::Collective;
  using Kind = Collective::Kind;
  using Settings = uncanny::tiling::Collectives;

  struct Task {
    uint32_t rounds, awaited, iterated;
    uint8_t step;
  };

  static UNCANNY_INLINE void require(bool condition, const char* cause, int64_t first = 0, int64_t second = 0) {
    if (!condition) uncanny_core_fault(uncanny::isa::Fault::exception, cause, first, second);
  }

  static UNCANNY_INLINE Settings read(const void* tiling, uint32_t mark) {
    Settings settings;
    __builtin_memcpy(&settings, tiling, sizeof settings);
    require(settings.mark == mark,
            mark == Settings::kInitMark
                ? "Hccl is given an Mc2InitTiling that Mc2CcTilingConfig::GetTiling has not filled; it must come first "
                  "in the tiling data"
                : "Hccl is given an Mc2CcTiling that Mc2CcTilingConfig::GetTiling has not filled");
    return settings;
  }

  static UNCANNY_INLINE bool is_sender() {
    const uncanny::isa::CoreState& core = uncanny::isa::core();
    return core.block_index == config.blockId && config.type != (core.is_cube ? CoreType::ON_AIV : CoreType::ON_AIC);
  }

  UNCANNY_INLINE const uncanny::isa::Membership& joined() const {
    require(own_.ranks != 0, "an Hccl object is used before its Init or InitV2");
    return own_;
  }
  UNCANNY_INLINE uint32_t group() const { return joined().group; }
  UNCANNY_INLINE bool is_valid(HcclHandle handle) const { return handle >= 0 && handle < prepared_; }

  // Kernels prepare a tail that may have no repeats, and then leave its handle alone.
  UNCANNY_INLINE HcclHandle prepare(bool commits, Collective collective, bool skips_own_part = false,
                                    uint8_t step = 0) {
    const uint32_t ranks = joined().ranks;
    if (collective.repeats == 0) return INVALID_HANDLE_ID;
    require(prepared_ < uncanny::isa::kMostHcclTasks, "a kernel may prepare at most {} tasks for one communicator",
            uncanny::isa::kMostHcclTasks);
    require(step == 0 || ranks % step == 0, "the step size, {}, does not divide the {} ranks", step, ranks);
    collective.step = step;
    collective.skips_own_part = skips_own_part;
    const uint32_t rounds = collective.repeats * (step == 0 ? 1 : ranks / step);
    const HcclHandle handle = prepared_++;
    tasks_[handle] = {rounds, 0, 0, step};
    if (is_sender()) uncanny_core_hccl_prepare(own_.group, &collective);
    for (uint32_t round = 0; commits && round < rounds; ++round) Commit(handle);
    return handle;
  }

  uncanny::isa::Membership own_ = {};
  const uint8_t* tiling_ = nullptr;
  Settings all_gather_ = {}, all_to_all_ = {}, all_to_all_v_ = {};
  HcclHandle prepared_ = 0;
  Task tasks_[uncanny::isa::kMostHcclTasks];
};

}  // namespace AscendC
