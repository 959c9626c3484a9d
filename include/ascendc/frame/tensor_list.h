// A list of tensors in global memory. It holds the byte offset of its pointers, then for each tensor a 32-bit rank, a
// 32-bit index and a word for each dimension, then the pointers.
#pragma once

#include "ascendc/frame/global_tensor.h"

namespace AscendC {

template <typename T>
class TensorDesc {
 public:
  UNCANNY_INLINE void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
  UNCANNY_INLINE uint64_t GetDim() const { return rank_; }
  UNCANNY_INLINE uint64_t GetIndex() const { return index_; }
  UNCANNY_INLINE uint64_t GetShape(uint32_t dimension) const { return shape_[dimension]; }
  UNCANNY_INLINE __gm__ T* GetDataPtr() const { return data_; }
  UNCANNY_INLINE GlobalTensor<T> GetDataObj() const {
    uint64_t count = 1;
    for (uint32_t i = 0; i < rank_; ++i) count *= shape_[i];
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(data_, count);
    return tensor;
  }

 private:
  friend class ListTensorDesc;

  uint32_t rank_ = 0;
  uint32_t index_ = 0;
  uint64_t* shape_ = nullptr;
  __gm__ T* data_ = nullptr;
};

class ListTensorDesc {
 public:
  ListTensorDesc() = default;
  UNCANNY_INLINE explicit ListTensorDesc(__gm__ void* data, uint32_t bytes = 0xffffffff, uint32_t count = 0xffffffff) {
    Init(data, bytes, count);
  }

  // The list itself says how long it is.
  UNCANNY_INLINE void Init(__gm__ void* data, uint32_t /*bytes*/ = 0xffffffff, uint32_t /*count*/ = 0xffffffff) {
    words_.SetGlobalBuffer(static_cast<uint64_t*>(data));
    pointers_ = words_.GetValue(0) / sizeof(uint64_t);
  }

  UNCANNY_INLINE uint32_t GetSize() const {
    uint32_t count = 0;
    for (uint64_t word = 1; word < pointers_; word = next(word)) ++count;
    return count;
  }

  template <typename T>
  UNCANNY_INLINE __gm__ T* GetDataPtr(uint32_t index) const {
    return reinterpret_cast<T*>(words_.GetValue(pointers_ + index));
  }

  template <typename T>
  UNCANNY_INLINE void GetDesc(TensorDesc<T>& desc, uint32_t index) const {
    uint64_t word = 1;
    for (uint32_t i = 0; i < index && word < pointers_; ++i) word = next(word);
    if (word >= pointers_) uncanny_core_fault(uncanny::isa::Fault::exception, "the list has no tensor {}", index);
    const uint64_t head = words_.GetValue(word);
    desc.rank_ = static_cast<uint32_t>(head);
    desc.index_ = static_cast<uint32_t>(head >> 32);
    desc.data_ = GetDataPtr<T>(index);
    if (desc.shape_ == nullptr) return;
    for (uint32_t i = 0; i < desc.rank_; ++i) desc.shape_[i] = words_.GetValue(word + 1 + i);
  }

 private:
  UNCANNY_INLINE uint64_t next(uint64_t word) const { return word + 1 + static_cast<uint32_t>(words_.GetValue(word)); }

  GlobalTensor<uint64_t> words_;
  uint64_t pointers_ = 0;
};

}  // namespace AscendC
