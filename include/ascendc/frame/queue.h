// Queues, which lend buffers to a producer pipe and pass them on to a consumer, and plain buffers.
#pragma once

#include "ascendc/frame/local_tensor.h"

namespace uncanny::frame {

template <uint32_t kBuffers>
class BufferArena;

template <typename T>
UNCANNY_INLINE AscendC::LocalTensor<T> tensor_over(isa::Local place, isa::Buffer* buffer, AscendC::TPosition position) {
  return AscendC::LocalTensor<T>(AscendC::TBuffAddr{place.offset, static_cast<uint32_t>(place.extent),
                                                    reinterpret_cast<AscendC::TBufHandle>(buffer),
                                                    static_cast<uint8_t>(position)});
}

template <typename T>
UNCANNY_INLINE AscendC::LocalTensor<T> tensor_over(isa::Buffer* buffer, AscendC::TPosition position) {
  return tensor_over<T>(buffer->place, buffer, position);
}

// What TPipe::InitBuffer fills in.
class BufferRing {
 protected:
  UNCANNY_INLINE isa::Buffer* first() const {
    if (next_ == nullptr) uncanny_core_fault(isa::Fault::exception, "the queue or TBuf was not given to InitBuffer");
    return next_;
  }

  isa::Buffer* next_ = nullptr;
};

}  // namespace uncanny::frame

namespace AscendC {

struct TQueConfig {
  bool nd2nz = false;
  bool nz2nd = false;
  bool scmBlockGroup = false;
  uint32_t bufferLen = 0;
  uint32_t bufferNumber = 0;
  uint32_t consumerSize = 0;
  TPosition consumer[8] = {};
  bool enableStaticEvtId = false;
  bool enableLoopQueue = false;
};

// With a depth of 0 the queue holds nothing: the caller keeps the tensor, and the queue only orders the pipes.
template <TPosition src, TPosition dst, int32_t depth, auto mask = 0>
class TQueBind : private uncanny::frame::BufferRing {
  using Buffer = uncanny::isa::Buffer;
  using Step = uncanny::isa::BufferStep;
  using Route = uncanny::frame::Route;

 public:
  static constexpr TPosition srcPosition = src;
  static constexpr TPosition dstPosition = dst;
  static constexpr TPosition kPosition = uncanny::frame::buffer_position(src, dst);

  template <typename T>
  UNCANNY_INLINE LocalTensor<T> AllocTensor() {
    Buffer* buffer = first();
    if (__builtin_expect(buffer->state != Buffer::State::free, 0)) {
      buffer = uncanny_core_buffer_step(Step::allocate, buffer, kRoute.consumer, kRoute.producer);
    }
    buffer->state = Buffer::State::in_use;
    next_ = buffer->next;
    if (next_ == nullptr) __builtin_unreachable();
    return uncanny::frame::tensor_over<T>(buffer, kPosition);
  }
  template <typename T>
  UNCANNY_INLINE void AllocTensor(LocalTensor<T>& tensor) {
    tensor = AllocTensor<T>();
  }

  template <typename T>
  UNCANNY_INLINE void FreeTensor(const LocalTensor<T>& tensor) {
    Buffer* buffer = tensor.buffer();
    buffer->state = Buffer::State::free;
    signal(Step::free, buffer, {kRoute.consumer, kRoute.producer});
  }

  // False if the queue is full.
  template <typename T>
  UNCANNY_INLINE bool EnQue(const LocalTensor<T>& tensor) {
    return push(tensor.buffer(), kRoute);
  }
  template <TPosition from, TPosition to, typename T>
  UNCANNY_INLINE bool EnQue(const LocalTensor<T>& tensor) {
    return push(tensor.buffer(), uncanny::frame::route_of(from, to));
  }

  template <typename T>
  UNCANNY_INLINE LocalTensor<T> DeQue() {
    return uncanny::frame::tensor_over<T>(pop(kRoute), kPosition);
  }
  template <TPosition from, TPosition to, typename T>
  UNCANNY_INLINE LocalTensor<T> DeQue() {
    return uncanny::frame::tensor_over<T>(pop(uncanny::frame::route_of(from, to)), kPosition);
  }
  template <typename T>
  UNCANNY_INLINE void DeQue(LocalTensor<T>& tensor) {
    static_assert(depth == 0, "DeQue(tensor) is for a queue of depth 0");
    await_filled(tensor.buffer(), kRoute);
  }

  UNCANNY_INLINE bool VacantInQue() const { return size_ < depth; }
  UNCANNY_INLINE bool HasTensorInQue() const { return size_ > 0; }
  UNCANNY_INLINE int32_t GetTensorCountInQue() const { return size_; }
  UNCANNY_INLINE bool HasIdleBuffer() const {
    const Buffer* buffer = first();
    while (buffer->state == Buffer::State::in_use && buffer->next != next_) buffer = buffer->next;
    return buffer->state != Buffer::State::in_use;
  }

  UNCANNY_INLINE void FreeAllEvent() {
    Buffer* buffer = first();
    do {
      if (buffer->state == Buffer::State::draining)
        uncanny_core_buffer_step(Step::settle, buffer, kRoute.consumer, kRoute.producer);
      buffer = buffer->next;
    } while (buffer != next_);
  }

 private:
  template <uint32_t kBuffers>
  friend class uncanny::frame::BufferArena;

  static constexpr Route kRoute = uncanny::frame::route_of(src, dst);
  static constexpr uint32_t kSlots = depth > 0 ? depth : 1;

  UNCANNY_INLINE void attach(Buffer* ring) {
    next_ = ring;
    head_ = 0;
    size_ = 0;
  }

  // While pipes run in program order, a queue's own flags have nothing to do and are left out.
  UNCANNY_INLINE static void signal(Step step, Buffer* buffer, Route route) {
    if (!uncanny::isa::runs_directly(uncanny::isa::core())) {
      uncanny_core_buffer_step(step, buffer, route.producer, route.consumer);
    }
  }

  UNCANNY_INLINE static void await_filled(Buffer* buffer, Route route) {
    if (__builtin_expect(buffer->filled_event != uncanny::isa::kNoEvent, 0)) {
      uncanny_core_buffer_step(Step::dequeue, buffer, route.producer, route.consumer);
    }
  }

  UNCANNY_INLINE bool push(Buffer* buffer, Route route) {
    if constexpr (depth > 0) {
      if (__builtin_expect(size_ == depth, 0)) {
        signal(Step::overflow, buffer, route);
        return false;
      }
      slots_[(head_ + static_cast<uint32_t>(size_++)) % kSlots] = buffer;
    }
    signal(Step::enqueue, buffer, route);
    return true;
  }

  UNCANNY_INLINE Buffer* pop(Route route) {
    if (size_ == 0) {
      uncanny_core_fault(uncanny::isa::Fault::deadlock,
                         "DeQue would wait for ever: the queue is empty (EnQue takes at most {} at a time)", depth);
    }
    Buffer* buffer = slots_[head_ % kSlots];
    if constexpr (kSlots > 1) head_ = (head_ + 1) % kSlots;
    --size_;
    await_filled(buffer, route);
    return buffer;
  }

  Buffer* slots_[kSlots] = {};
  uint32_t head_ = 0;
  int32_t size_ = 0;
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue
    : public TQueBind<uncanny::frame::queue_source(position), uncanny::frame::queue_target(position), depth, mask> {};

// A queue into L1, from GM or VECIN, for Matmul's inputs.
template <TPosition position, int32_t depth = 1, auto mask = 0>
using TSCM = TQueBind<position, TPosition::TSCM, depth, mask>;

template <TPosition position = TPosition::LCM>
class TBuf : private uncanny::frame::BufferRing {
 public:
  static constexpr TPosition kPosition = position;

  template <typename T>
  UNCANNY_INLINE LocalTensor<T> Get() const {
    return uncanny::frame::tensor_over<T>(place_, first(), position);
  }
  template <typename T>
  UNCANNY_INLINE LocalTensor<T> Get(uint32_t count) const {
    return GetWithOffset<T>(count, 0);
  }
  template <typename T>
  UNCANNY_INLINE LocalTensor<T> GetWithOffset(uint32_t count, uint32_t byte_offset) const {
    LocalTensor<T> tensor = Get<uint8_t>()[byte_offset].template ReinterpretCast<T>();
    tensor.SetSize(count);
    return tensor;
  }

  // A TBuf may stand in for a queue of one buffer that orders nothing.
  template <typename T>
  UNCANNY_INLINE LocalTensor<T> AllocTensor() const {
    return Get<T>();
  }
  template <typename T>
  UNCANNY_INLINE LocalTensor<T> DeQue() const {
    return Get<T>();
  }
  template <typename T>
  UNCANNY_INLINE void EnQue(const LocalTensor<T>& /*tensor*/) const {}
  template <typename T>
  UNCANNY_INLINE void FreeTensor(const LocalTensor<T>& /*tensor*/) const {}

 private:
  template <uint32_t kBuffers>
  friend class uncanny::frame::BufferArena;

  UNCANNY_INLINE void attach(uncanny::isa::Buffer* buffer) {
    next_ = buffer;
    place_ = buffer->place;
  }

  // A copy, by which the compiler can tell that two calls of Get give one tensor.
  uncanny::isa::Local place_ = {};
};

}  // namespace AscendC
