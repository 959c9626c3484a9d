#pragma once

#include "ascendc/frame/local_tensor.h"

namespace AscendC {

enum CacheRwMode { READ = 1, WRITE = 2, RW = 3 };
enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };

template <typename T>
class GlobalTensor {
  using Touch = uncanny::isa::Touch;

 public:
  using PrimType = T;

  GlobalTensor() = default;

  UNCANNY_INLINE void SetGlobalBuffer(__gm__ T* buffer, uint64_t count) {
    address_ = buffer;
    extent_ = static_cast<int64_t>(uncanny::frame::bytes_of<T>(count));
  }
  UNCANNY_INLINE void SetGlobalBuffer(__gm__ T* buffer) {
    address_ = buffer;
    extent_ = uncanny::isa::kUnknownGlobalExtent;
  }

  UNCANNY_INLINE T GetValue(uint64_t index) const {
    return uncanny::frame::load_element<T>(at(index, Touch::read), index);
  }
  UNCANNY_INLINE void SetValue(uint64_t index, T value) const {
    uncanny::frame::store_element(at(index, Touch::write), index, value);
  }
  UNCANNY_INLINE __gm__ T& operator()(uint64_t index) const { return *static_cast<T*>(at(index, Touch::either)); }

  UNCANNY_INLINE GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor rest = *this;
    rest.address_ = GetPhyAddr(offset);
    rest.extent_ = static_cast<int64_t>(static_cast<uint64_t>(extent_) - uncanny::frame::bytes_of<T>(offset));
    return rest;
  }

  template <typename U>
  UNCANNY_INLINE GlobalTensor<U> ReinterpretCast() const {
    GlobalTensor<U> other;
    other.address_ = reinterpret_cast<U*>(address_);
    other.extent_ = extent_;
    return other;
  }

  UNCANNY_INLINE __gm__ T* GetPhyAddr(uint64_t offset = 0) const {
    // By integers, since kernels step freely outside any object.
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(address_) + uncanny::frame::bytes_of<T>(offset));
  }

  // 0 if SetGlobalBuffer was given no size.
  UNCANNY_INLINE uint64_t GetSize() const {
    const bool known = extent_ < uncanny::isa::kUnknownGlobalExtent / 2;
    if (!known) uncanny_core_remark(uncanny::isa::Remark::unknown_size, 0);
    return known && extent_ >= 0 ? uncanny::frame::elements_in<T>(static_cast<uint64_t>(extent_)) : 0;
  }

  UNCANNY_INLINE void SetShapeInfo(const ShapeInfo& shape) { shapeInfo_ = shape; }
  UNCANNY_INLINE ShapeInfo GetShapeInfo() const { return shapeInfo_; }

  // A hint that changes no result.
  template <CacheRwMode rwMode = CacheRwMode::RW>
  UNCANNY_INLINE void SetL2CacheHint(CacheMode /*mode*/) {}

  // Uncanny's own: the tensor as an instruction sees it.
  UNCANNY_INLINE uncanny::isa::Global operand() const { return {address_, extent_}; }

  __gm__ T* address_ = nullptr;

 private:
  template <typename U>
  friend class GlobalTensor;

  UNCANNY_INLINE void* at(uint64_t index, Touch touch) const {
    return uncanny_core_global_address((*this)[index].operand(), sizeof(T), touch);
  }

  int64_t extent_ = uncanny::isa::kUnknownGlobalExtent;
  ShapeInfo shapeInfo_;
};

}  // namespace AscendC
