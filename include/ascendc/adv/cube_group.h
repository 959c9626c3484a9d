// Groups of cube cores that run the user's own messages, and a barrier between groups of vector cores. Both work by
// polling global memory.
#pragma once

#include "ascendc/basic/sync.h"
#include "ascendc/basic/system.h"

namespace uncanny::adv {

// Scalar caches are not coherent, so each access to a shared word goes past them.
template <typename T>
UNCANNY_INLINE T load_shared(const T* at) {
  uncanny_core_flush_cache(at);
  const void* word = uncanny_core_global_address({at, sizeof(T)}, sizeof(T), isa::Touch::read);
  T value;
  __atomic_load(static_cast<const T*>(word), &value, __ATOMIC_ACQUIRE);
  return value;
}

template <typename T>
UNCANNY_INLINE void store_shared(T* at, T value) {
  __atomic_store(static_cast<T*>(uncanny_core_global_address({at, sizeof(T)}, sizeof(T), isa::Touch::write)), &value,
                 __ATOMIC_RELEASE);
  uncanny_core_flush_cache(at);
}

}  // namespace uncanny::adv

namespace AscendC {

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };
enum class CubeMsgState : uint8_t { FREE, VALID, QUIT, FAKE };

// The first member of every message.
struct CubeGroupMsgHead {
  CubeMsgState msgState;
  uint8_t aivID;
};

// The start of the workspace that no group has taken yet.
class KfcWorkspace {
 public:
  UNCANNY_INLINE explicit KfcWorkspace(GM_ADDR workspace) : next_(workspace) {}
  UNCANNY_INLINE void UpdateKfcWorkspace(uint32_t offset) { next_ += offset; }
  UNCANNY_INLINE GM_ADDR GetKfcWorkspace() const { return next_; }

 private:
  GM_ADDR next_;
};

// Each vector core posts to a queue of its own, and the group's cube cores divide the queues among them in order.
// Messages at one depth of neighbouring queues are neighbours. A call that is meant for one kind of core does nothing
// on the other.
template <typename CubeMsgType>
class CubeResGroupHandle {
  using Message = CubeMsgType;

 public:
  static constexpr uint32_t kDepth = 4;

  CubeResGroupHandle() = default;

  // The workspace must hold zeros. Blocks are counted as vector cores are, two to a cube core.
  UNCANNY_NOT_ON_310P UNCANNY_INLINE CubeResGroupHandle(GM_ADDR workspace, uint8_t blockStart, uint8_t blockSize,
                                                        uint8_t msgQueueSize, uint8_t /*evtID*/)
      : messages_(reinterpret_cast<Message*>(workspace)),
        first_cube_(blockStart / 2U),
        cubes_(blockSize / 2U),
        queues_(msgQueueSize) {
    if (blockStart % 2 != 0 || blockSize % 2 != 0 || cubes_ == 0 || queues_ < cubes_ ||
        first_cube_ + cubes_ > GetBlockNum()) {
      uncanny_core_fault(uncanny::isa::Fault::exception,
                         "a cube group has blockStart {}, blockSize {} and {} queues; the first two must be even and "
                         "within the launch, and each cube core needs a queue",
                         blockStart, blockSize, msgQueueSize);
    }
  }

  UNCANNY_INLINE void AssignQueue(uint8_t queue) {
    if (is_cube()) return;
    uncanny::isa::require_field(queue, 0, int64_t{queues_} - 1, "the cube group has no queue {}");
    queue_ = queue;
  }

  template <PipeMode mode = PipeMode::SCALAR_MODE>
  UNCANNY_INLINE __gm__ Message* AllocMessage() {
    if (is_cube()) return messages_;
    Message* message = at(allocated_++, queue_);
    await(message, CubeMsgState::FREE);
    return message;
  }

  // These return what Wait takes.
  template <PipeMode mode = PipeMode::SCALAR_MODE>
  UNCANNY_INLINE uint16_t PostMessage(__gm__ Message* message, const Message& contents) {
    if (is_cube()) return 0;
    constexpr uint32_t head = sizeof(CubeMsgState);
    auto* rest = reinterpret_cast<uint8_t*>(message) + head;
    __builtin_memcpy(
        uncanny_core_global_address({rest, sizeof(Message) - head}, sizeof(Message) - head, uncanny::isa::Touch::write),
        reinterpret_cast<const uint8_t*>(&contents) + head, sizeof(Message) - head);
    return post(message, *reinterpret_cast<const CubeMsgState*>(&contents));
  }
  UNCANNY_INLINE uint16_t PostFakeMsg(__gm__ Message* message) { return post(message, CubeMsgState::FAKE); }
  UNCANNY_INLINE void SetQuit(__gm__ Message* message) { post(message, CubeMsgState::QUIT); }

  // Whether the message has been freed.
  template <bool sync = true>
  UNCANNY_INLINE bool Wait(uint16_t offset) {
    if (is_cube()) return true;
    if constexpr (sync) await(messages_ + offset, CubeMsgState::FREE);
    return state_of(messages_ + offset) == CubeMsgState::FREE;
  }

  UNCANNY_INLINE uint16_t FreeMessage(__gm__ Message* message, CubeMsgState awaited = CubeMsgState::VALID) {
    if (!is_cube()) return 0;
    await(message, awaited);
    return set_state(message, CubeMsgState::FREE);
  }

  // The callback has also dealt with the messages of that many following queues.
  UNCANNY_INLINE void SetSkipMsg(uint8_t count) { skipped_ = count; }

  // Uncanny's own, for CreateCubeResGroup.
  UNCANNY_INLINE uint32_t bytes() const { return kDepth * queues_ * sizeof(Message); }
  UNCANNY_INLINE bool has_cube(int64_t block) const { return block >= first_cube_ && block < first_cube_ + cubes_; }
  UNCANNY_INLINE void clear() {
    for (uint32_t i = 0; i < kDepth * queues_; ++i) set_state(messages_ + i, CubeMsgState::FREE);
  }

  // Takes this core's queues in turn until each has quit. A fake message waits for a real one to skip it.
  template <typename Call>
  void serve(const Call& call) {
    const uint32_t share = (queues_ + cubes_ - 1) / cubes_;
    const uint32_t begin = (static_cast<uint32_t>(GetBlockIdx()) - first_cube_) * share;
    const uint32_t end = begin + share < queues_ ? begin + share : queues_;
    uint8_t served[256] = {};
    for (uint32_t quit = begin; quit < end; uncanny_core_poll()) {
      for (uint32_t queue = begin; queue < end; ++queue) {
        Message* message = at(served[queue], queue);
        const CubeMsgState state = state_of(message);
        if (state == CubeMsgState::FREE || state == CubeMsgState::FAKE) continue;
        skipped_ = 0;
        if (state == CubeMsgState::QUIT) {
          set_state(message, CubeMsgState::FREE);
          ++quit;
        } else {
          call(message);
        }
        uncanny::isa::require_field(skipped_, 0, end - queue - 1, "SetSkipMsg({}) passes this cube core's last queue");
        for (uint32_t i = 0; i <= skipped_; ++i) ++served[queue + i];
      }
    }
  }

 private:
  UNCANNY_INLINE static bool is_cube() { return uncanny::isa::core().is_cube; }
  UNCANNY_INLINE Message* at(uint32_t turn, uint32_t queue) const {
    return messages_ + turn % kDepth * queues_ + queue;
  }

  UNCANNY_INLINE static CubeMsgState state_of(const Message* message) {
    return uncanny::adv::load_shared(reinterpret_cast<const CubeMsgState*>(message));
  }
  UNCANNY_INLINE static void await(const Message* message, CubeMsgState state) {
    while (state_of(message) != state) uncanny_core_poll();
  }
  UNCANNY_INLINE uint16_t set_state(Message* message, CubeMsgState state) {
    uncanny::adv::store_shared(reinterpret_cast<CubeMsgState*>(message), state);
    return static_cast<uint16_t>(message - messages_);
  }
  UNCANNY_INLINE uint16_t post(Message* message, CubeMsgState state) {
    return is_cube() ? 0 : set_state(message, state);
  }

  Message* messages_ = nullptr;
  uint32_t first_cube_ = 0;
  uint32_t cubes_ = 0;
  uint32_t queues_ = 0;
  uint32_t queue_ = 0;
  uint32_t allocated_ = 0;
  uint32_t skipped_ = 0;
};

// Every core calls this. The group's cube cores return only when all their queues have quit.
template <int groupID, class MatmulApiType, template <class, class> class CallBack, typename CubeMsgType>
UNCANNY_NOT_ON_310P UNCANNY_INLINE CubeResGroupHandle<CubeMsgType> CreateCubeResGroup(
    KfcWorkspace& desc, uint8_t blockStart, uint8_t blockSize, uint8_t msgQueueSize, GM_ADDR tiling) {
  constexpr uint16_t kQueuesCleared = 15;  // above the ids of kernels and of SyncAll
  CubeResGroupHandle<CubeMsgType> handle(desc.GetKfcWorkspace(), blockStart, blockSize, msgQueueSize, 0);
  desc.UpdateKfcWorkspace(handle.bytes());
  const bool is_in_group = handle.has_cube(GetBlockIdx() / GetSubBlockNum());
  if ASCEND_IS_AIV {
    if (GetBlockIdx() == 0) handle.clear();
    SyncAll();
    if (is_in_group) CrossCoreSetFlag<2, PIPE_MTE3>(kQueuesCleared);
  } else if (is_in_group) {
    using User = CallBack<MatmulApiType, CubeMsgType>;
    CrossCoreWaitFlag(kQueuesCleared);
    MatmulApiType object;
    User user;
    User::Init(user, object, tiling);
    handle.serve([&](CubeMsgType* message) { user.Call(object, message, handle); });
  }
  return handle;
}

// The waiting cores pass once for each time that all the arriving cores have arrived.
template <PipeMode pipeMode>
class GroupBarrier {
  static_assert(pipeMode == PipeMode::MTE3_MODE, "GroupBarrier has only MTE3_MODE");

 public:
  // The workspace must hold zeros.
  UNCANNY_NOT_ON_310P UNCANNY_INLINE GroupBarrier(GM_ADDR groupWorkspace, uint32_t arriveSize, uint32_t waitSize)
      : workspace_(groupWorkspace), arriving_(arriveSize), waiting_(waitSize) {}

  UNCANNY_INLINE void Arrive(uint32_t index) {
    if (uncanny::isa::core().is_cube) return;
    uncanny::isa::require_field(index, 0, int64_t{arriving_} - 1, "the barrier has no arriving core {}");
    PipeBarrier<PIPE_ALL>();
    uncanny::adv::store_shared(arrivals(index), uncanny::adv::load_shared(arrivals(index)) + 1);
  }

  UNCANNY_INLINE void Wait(uint32_t index) {
    if (uncanny::isa::core().is_cube) return;
    uncanny::isa::require_field(index, 0, int64_t{waiting_} - 1, "the barrier has no waiting core {}");
    uint32_t* passes = word_at(index * kLineBytes + kLineBytes / 2);
    const uint32_t round = uncanny::adv::load_shared(passes) + 1;
    for (uint32_t other = 0; other < arriving_; ++other) {
      while (uncanny::adv::load_shared(arrivals(other)) < round) uncanny_core_poll();
    }
    uncanny::adv::store_shared(passes, round);
  }

  UNCANNY_INLINE uint64_t GetWorkspaceLen() const { return (arriving_ > waiting_ ? arriving_ : waiting_) * kLineBytes; }

 private:
  // A line has the count of one arriving core in its first half, and of one waiting core in its second.
  static constexpr uint64_t kLineBytes = 512;

  UNCANNY_INLINE uint32_t* word_at(uint64_t offset) const { return reinterpret_cast<uint32_t*>(workspace_ + offset); }
  UNCANNY_INLINE uint32_t* arrivals(uint32_t index) const { return word_at(index * kLineBytes); }

  GM_ADDR workspace_;
  uint32_t arriving_;
  uint32_t waiting_;
};

}  // namespace AscendC
