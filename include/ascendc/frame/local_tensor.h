#pragma once

#include "ascendc/frame/position.h"
#include "ascendc/frame/shape_info.h"
#include "ascendc/isa/debug.h"

namespace uncanny::frame {

template <typename T>
struct Element {
  using Type = T;
};

template <typename T>
constexpr uint64_t bytes_of(uint64_t elements) {
  return isa::type_of<T> == isa::Type::i4 ? elements / 2 : elements * sizeof(T);
}

template <typename T>
constexpr uint64_t elements_in(uint64_t bytes) {
  return isa::type_of<T> == isa::Type::i4 ? bytes * 2 : bytes / sizeof(T);
}

template <typename T>
UNCANNY_INLINE T load_element(const void* at, uint64_t index) {
  if constexpr (isa::type_of<T> == isa::Type::i4) {
    return int4b_t(*static_cast<const uint8_t*>(at) >> (index % 2 * 4));
  } else {
    T value;
    __builtin_memcpy(static_cast<void*>(&value), at, sizeof value);
    return value;
  }
}

template <typename T>
UNCANNY_INLINE void store_element(void* at, uint64_t index, T value) {
  if constexpr (isa::type_of<T> == isa::Type::i4) {
    uint8_t& pair = *static_cast<uint8_t*>(at);
    const uint32_t shift = index % 2 * 4;
    pair = static_cast<uint8_t>((pair & (0xf0U >> shift)) | static_cast<uint32_t>(value.storage) << shift);
  } else {
    __builtin_memcpy(at, &value, sizeof value);
  }
}

}  // namespace uncanny::frame

namespace AscendC {

template <typename T>
using PrimT = typename uncanny::frame::Element<T>::Type;
using TBufHandle = uint8_t*;
using TTagType = int32_t;

// Kernels read and write these fields by name.
struct TBuffAddr {
  uint32_t bufferAddr = 0;
  uint32_t dataLen = uncanny::isa::kUnknownLocalExtent;
  TBufHandle bufferHandle = nullptr;
  uint8_t logicPos = 0;
};

template <typename T>
class LocalTensor {
  using Touch = uncanny::isa::Touch;

 public:
  using PrimType = T;

  LocalTensor() = default;
  UNCANNY_INLINE explicit LocalTensor(const TBuffAddr& address) : address_(address) {}
  UNCANNY_INLINE LocalTensor(TPosition position, uint32_t address, uint32_t count)
      : address_{address, static_cast<uint32_t>(uncanny::frame::bytes_of<T>(count)), nullptr,
                 static_cast<uint8_t>(position)} {}

  UNCANNY_INLINE T GetValue(uint32_t index) const {
    return uncanny::frame::load_element<T>(at(index, Touch::read), index);
  }
  template <typename U>
  UNCANNY_INLINE void SetValue(uint32_t index, const U value) const {
    uncanny::frame::store_element(at(index, Touch::write), index, static_cast<T>(value));
  }
  UNCANNY_INLINE T& operator()(uint32_t index) const { return *static_cast<T*>(at(index, Touch::either)); }

  UNCANNY_INLINE LocalTensor operator[](uint32_t offset) const {
    LocalTensor rest = *this;
    const auto bytes = static_cast<uint32_t>(uncanny::frame::bytes_of<T>(offset));
    rest.address_.bufferAddr += bytes;
    rest.address_.dataLen -= bytes;
    return rest;
  }

  template <typename U>
  UNCANNY_INLINE LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(address_);
  }

#ifdef __UNCANNY_CC__
  UNCANNY_INLINE uint64_t GetPhyAddr(uint32_t offset = 0) const { return (*this)[offset].address_.bufferAddr; }
#else
  UNCANNY_INLINE T* GetPhyAddr(uint32_t offset = 0) const {
    return static_cast<T*>(uncanny::isa::scalar_address(memory(), (*this)[offset].operand(), 0, Touch::either));
  }
#endif

  UNCANNY_INLINE uint32_t GetLength() const { return address_.dataLen; }
  UNCANNY_INLINE uint32_t GetSize() const { return static_cast<uint32_t>(uncanny::frame::elements_in<T>(GetLength())); }
  UNCANNY_INLINE void SetBufferLen(uint32_t bytes) { address_.dataLen = bytes; }
  UNCANNY_INLINE void SetSize(uint32_t count) {
    SetBufferLen(static_cast<uint32_t>(uncanny::frame::bytes_of<T>(count)));
  }
  UNCANNY_INLINE int32_t GetPosition() const { return address_.logicPos; }
  UNCANNY_INLINE TBufHandle GetBufferHandle() const { return address_.bufferHandle; }
  UNCANNY_INLINE void SetAddr(const TBuffAddr& address) { address_ = address; }
  template <typename U>
  UNCANNY_INLINE void SetAddrWithOffset(const LocalTensor<U>& src, uint32_t offset) {
    address_ = src[offset].address_;
  }
  UNCANNY_INLINE void InitBuffer(uint32_t address, uint32_t count) {
    address_.bufferAddr = address;
    SetSize(count);
  }

  UNCANNY_INLINE void SetUserTag(TTagType tag) { buffer()->user_tag = tag; }
  UNCANNY_INLINE TTagType GetUserTag() const { return buffer()->user_tag; }
  UNCANNY_INLINE void SetShapeInfo(const ShapeInfo& shape) { shapeInfo_ = shape; }
  UNCANNY_INLINE ShapeInfo GetShapeInfo() const { return shapeInfo_; }

#ifdef ASCENDC_CPU_DEBUG
  void Print(uint32_t count) const {
    const uncanny::isa::Dump dump{uncanny::isa::type_of<T>, memory(), address_.bufferAddr, count, 0, 0, nullptr};
    uncanny_core_dump(&dump);
  }
  void Print() const { Print(GetSize()); }
#endif

  // `dst = a + b` and its kin.
  template <typename Expression, typename = typename Expression::IsTensorExpression>
  UNCANNY_INLINE LocalTensor& operator=(const Expression& expression) {
    expression.assign_to(*this);
    return *this;
  }

  // Uncanny's own: the tensor as an instruction sees it.
  UNCANNY_INLINE uncanny::isa::Local operand() const {
    return {address_.bufferAddr, static_cast<int32_t>(address_.dataLen)};
  }
  UNCANNY_INLINE uncanny::isa::Memory memory() const {
    return uncanny::frame::memory_of(static_cast<TPosition>(address_.logicPos));
  }
  UNCANNY_INLINE uncanny::isa::Buffer* buffer() const {
    if (address_.bufferHandle == nullptr) {
      uncanny_core_fault(uncanny::isa::Fault::exception, "the tensor did not come from a queue or a TBuf");
    }
    return reinterpret_cast<uncanny::isa::Buffer*>(address_.bufferHandle);
  }

  TBuffAddr address_;

 private:
  UNCANNY_INLINE void* at(uint32_t index, Touch touch) const {
    const auto skipped = static_cast<uint32_t>(uncanny::frame::bytes_of<T>(index));
    const uncanny::isa::Local element{address_.bufferAddr + skipped, static_cast<int32_t>(address_.dataLen - skipped)};
    return uncanny::isa::scalar_address(memory(), element, sizeof(T), touch);
  }

  ShapeInfo shapeInfo_;
};

}  // namespace AscendC

namespace uncanny::frame {

// The operand at what GetPhyAddr returned for a tensor in UB.
UNCANNY_INLINE isa::Local operand_at(uint64_t address) {
#ifndef __UNCANNY_CC__
  address -= reinterpret_cast<uintptr_t>(isa::core().ub);
#endif
  return {static_cast<uint32_t>(address), isa::kUnknownLocalExtent};
}

template <typename T>
UNCANNY_INLINE AscendC::LocalTensor<T> tensor_at(__ubuf__ T* pointer) {
  AscendC::TBuffAddr address;
  address.bufferAddr = operand_at(reinterpret_cast<uintptr_t>(pointer)).offset;
  address.logicPos = static_cast<uint8_t>(AscendC::TPosition::VECCALC);
  return AscendC::LocalTensor<T>(address);
}

}  // namespace uncanny::frame
