// The owners of on-chip memory: TPipe, its pools, and the allocator for kernels that have no TPipe.
#pragma once

#include "ascendc/frame/event.h"
#include "ascendc/frame/queue.h"
#include "ascendc/frame/spm.h"

namespace AscendC {
template <TPosition position, uint32_t bufIDSize = 4>
class TBufPool;
}

namespace uncanny::frame {

// Hands out buffers from a range of each memory, in order.
template <uint32_t kBuffers>
class BufferArena {
 public:
  template <typename Queue>
  UNCANNY_INLINE bool InitBuffer(Queue& queue, uint8_t count, uint32_t bytes) {
    isa::require_field(count, 1, 255, "InitBuffer was asked for {} buffers");
    if (buffer_count_ + count > kBuffers) {
      uncanny_core_fault(isa::Fault::exception, "InitBuffer brings the number of buffers to {}; the limit is {}",
                         buffer_count_ + count, kBuffers);
    }
    isa::Buffer* ring = buffers_ + buffer_count_;
    buffer_count_ += count;
    carve(ring, count, bytes, memory_of(Queue::kPosition));
    queue.attach(ring);
    return true;
  }

  template <AscendC::TPosition position>
  UNCANNY_INLINE bool InitBuffer(AscendC::TBuf<position>& buffer, uint32_t bytes) {
    return InitBuffer(buffer, 1, bytes);
  }

  template <typename Pool>
  UNCANNY_INLINE bool InitBufPool(Pool& pool, uint32_t bytes) {
    isa::Buffer whole;
    carve(&whole, 1, bytes, memory_of(Pool::poolPos));
    pool.cover(whole.place);
    return true;
  }

  template <typename Pool, typename SharedPool>
  UNCANNY_INLINE bool InitBufPool(Pool& pool, uint32_t bytes, SharedPool& shared) {
    static_assert(memory_of(Pool::poolPos) == memory_of(SharedPool::poolPos), "the pools are in different memories");
    const isa::Local room = shared.place();
    isa::Buffer whole;
    uint32_t offset = room.offset;
    uncanny_core_create_buffers(&whole, 1, bytes, memory_of(Pool::poolPos), &offset,
                                room.offset + static_cast<uint32_t>(room.extent));
    pool.cover(whole.place);
    return true;
  }

  // Uncanny's own: what has not been handed out.
  UNCANNY_INLINE isa::Local spare(isa::Memory memory) const {
    const auto index = static_cast<uint8_t>(memory);
    return {next_[index], static_cast<int32_t>(end_[index] - next_[index])};
  }

 protected:
  // Buffers are written when they are handed out; clearing them here would slow every block's start.
  UNCANNY_INLINE BufferArena() {}  // NOLINT(modernize-use-equals-default)

  UNCANNY_INLINE void reset(isa::Memory memory, uint32_t begin, uint32_t end) {
    buffer_count_ = 0;
    next_[static_cast<uint8_t>(memory)] = begin;
    end_[static_cast<uint8_t>(memory)] = end;
  }

  UNCANNY_INLINE void release_buffers() {
    if (!isa::runs_directly(isa::core())) uncanny_core_release_buffers(buffers_, kBuffers);
  }

 private:
  UNCANNY_INLINE void carve(isa::Buffer* ring, uint32_t count, uint32_t bytes, isa::Memory memory) {
    const auto index = static_cast<uint8_t>(memory);
    isa::create_buffers(ring, count, bytes, memory, next_[index], end_[index]);
  }

  uint32_t buffer_count_ = 0;
  uint32_t next_[isa::kOnChipMemories] = {};
  uint32_t end_[isa::kOnChipMemories] = {};
  isa::Buffer buffers_[kBuffers];
};

}  // namespace uncanny::frame

namespace AscendC {

UNCANNY_INLINE void InitSocState() {
  uncanny::isa::Registers& registers = uncanny::isa::registers();
  registers.mask = {};
  registers.atomic = uncanny::isa::Atomic::none;
}

template <TPosition position, uint32_t bufIDSize>
class TBufPool : public uncanny::frame::BufferArena<bufIDSize> {
 public:
  static constexpr TPosition poolPos = position;

  UNCANNY_INLINE TBufPool() {}  // NOLINT(modernize-use-equals-default)

  UNCANNY_INLINE void Reset() {
    this->release_buffers();
    cover(place_);
  }

 private:
  template <uint32_t kBuffers>
  friend class uncanny::frame::BufferArena;

  UNCANNY_INLINE uncanny::isa::Local place() const { return place_; }
  UNCANNY_INLINE void cover(uncanny::isa::Local place) {
    place_ = place;
    this->reset(uncanny::frame::memory_of(position), place.offset, place.offset + static_cast<uint32_t>(place.extent));
  }

  uncanny::isa::Local place_ = {};
};

class TPipe : public uncanny::frame::BufferArena<64>, public uncanny::frame::SpmBuffer {
 public:
  UNCANNY_INLINE TPipe() { Init(); }
  UNCANNY_INLINE ~TPipe() { Destroy(); }
  TPipe(const TPipe&) = delete;
  TPipe& operator=(const TPipe&) = delete;

  UNCANNY_INLINE void Init() {
    InitSocState();
    Reset();
    uncanny::isa::registers().tpipe = this;
  }

  UNCANNY_INLINE void Reset() {
    uncanny::isa::CoreState& state = uncanny::isa::core();
    if (!uncanny::isa::runs_directly(state)) uncanny_core_release_buffers();
    for (uint32_t memory = 0; memory < uncanny::isa::kOnChipMemories; ++memory) {
      reset(static_cast<uncanny::isa::Memory>(memory), 0, state.capacity[memory]);
    }
    __builtin_memset(state.registers.events_taken, 0, sizeof state.registers.events_taken);
  }

  UNCANNY_INLINE void Destroy() {
    uncanny::isa::CoreState& state = uncanny::isa::core();
    if (!uncanny::isa::runs_directly(state)) uncanny_core_release_buffers();
    if (state.registers.tpipe == this) state.registers.tpipe = nullptr;
  }

  using SpmBuffer::InitSpmBuffer;
  // Takes it from L1.
  UNCANNY_INLINE UNCANNY_ONLY_ON_310P void InitSpmBuffer(int32_t bytes) {
    TBuf<TPosition::A1> buffer;
    InitBuffer(buffer, static_cast<uint32_t>(bytes));
    place(uncanny::isa::Memory::l1, buffer.Get<uint8_t>().operand().offset, bytes);
  }

  UNCANNY_INLINE TEventID FetchEventID(HardEvent event) {
    const uncanny::isa::Flag flag = uncanny::frame::flag_of(event);
    return uncanny::isa::free_event(flag.from, flag.to);
  }
  template <HardEvent event>
  UNCANNY_INLINE TEventID FetchEventID() {
    return FetchEventID(event);
  }

  template <HardEvent event>
  UNCANNY_INLINE TEventID AllocEventID() {
    const TEventID id = FetchEventID(event);
    taken(event) |= static_cast<uint8_t>(1U << id);
    return id;
  }
  template <HardEvent event>
  UNCANNY_INLINE void ReleaseEventID(TEventID id) {
    uncanny::isa::require_field(id, 0, uncanny::isa::kEventIds - 1, "event id {} is outside 0 to 7");
    taken(event) &= static_cast<uint8_t>(~(1U << id));
  }

 private:
  UNCANNY_INLINE static uint8_t& taken(HardEvent event) {
    const uncanny::isa::Flag flag = uncanny::frame::flag_of(event);
    return uncanny::isa::events_taken(uncanny::isa::core(), flag.from, flag.to);
  }
};

}  // namespace AscendC

UNCANNY_INLINE AscendC::TPipe* GetTPipePtr() {
  auto* pipe = static_cast<AscendC::TPipe*>(uncanny::isa::registers().tpipe);
  if (pipe == nullptr) uncanny_core_fault(uncanny::isa::Fault::exception, "GetTPipePtr was called with no live TPipe");
  return pipe;
}

namespace AscendC {

using ::GetTPipePtr;

// Lends all the memory that InitBuffer has not handed out, and reserves none of it.
template <typename T, TPosition position>
UNCANNY_INLINE bool PopStackBuffer(LocalTensor<T>& tensor) {
  constexpr uncanny::isa::Memory memory = uncanny::frame::memory_of(position);
  const uncanny::isa::CoreState& state = uncanny::isa::core();
  const auto* pipe = static_cast<const TPipe*>(state.registers.tpipe);
  const uncanny::isa::Local spare =
      pipe != nullptr ? pipe->spare(memory)
                      : uncanny::isa::Local{0, static_cast<int32_t>(state.capacity[static_cast<uint8_t>(memory)])};
  tensor = LocalTensor<T>(
      TBuffAddr{spare.offset, static_cast<uint32_t>(spare.extent), nullptr, static_cast<uint8_t>(position)});
  return spare.extent > 0;
}

template <Hardware hardware = Hardware::UB>
class LocalMemAllocator {
  static constexpr TPosition kDefaultPositions[] = {TPosition::GM, TPosition::VECCALC,  TPosition::A1,
                                                    TPosition::A2, TPosition::B2,       TPosition::CO1,
                                                    TPosition::C2, TPosition::C2PIPE2GM};
  static constexpr TPosition kDefaultPosition = kDefaultPositions[static_cast<uint8_t>(hardware)];

 public:
  UNCANNY_INLINE uint32_t GetCurAddr() const { return next_; }

  template <TPosition position, typename T>
  UNCANNY_INLINE LocalTensor<T> Alloc(uint32_t count) {
    static_assert(GetPhyType(position) == hardware, "the position is not in this allocator's memory");
    constexpr uncanny::isa::Memory memory = uncanny::frame::memory_of(position);
    uncanny::isa::Buffer buffer;
    uncanny_core_create_buffers(&buffer, 1, static_cast<uint32_t>(uncanny::frame::bytes_of<T>(count)), memory, &next_,
                                uncanny::isa::core().capacity[static_cast<uint8_t>(memory)]);
    return LocalTensor<T>(position, buffer.place.offset, count);
  }
  template <typename T>
  UNCANNY_INLINE LocalTensor<T> Alloc(uint32_t count) {
    return Alloc<kDefaultPosition, T>(count);
  }
  template <TPosition position, typename T, uint32_t count>
  UNCANNY_INLINE LocalTensor<T> Alloc() {
    return Alloc<position, T>(count);
  }
  template <typename T, uint32_t count>
  UNCANNY_INLINE LocalTensor<T> Alloc() {
    return Alloc<kDefaultPosition, T>(count);
  }
  // A TensorTrait gives the position, and its layout the size.
  template <typename Trait>
  UNCANNY_INLINE LocalTensor<Trait> Alloc(const typename Trait::LiteLayoutType& layout = {}) {
    const auto plain = Alloc<Trait::tPos, PrimT<Trait>>(static_cast<uint32_t>(layout.GetSize()));
    return LocalTensor<Trait>(plain.operand().offset, layout);
  }

 private:
  uint32_t next_ = 0;
};

}  // namespace AscendC
