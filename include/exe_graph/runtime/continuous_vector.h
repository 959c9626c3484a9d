// Lists that lie in one block of memory, with their elements straight after the object.
#pragma once

#include <cstddef>
#include <memory>

#include "graph/types.h"

namespace gert {

class ContinuousVector {
 public:
  // Null if it would be too large.
  template <typename T>
  static std::unique_ptr<uint8_t[]> Create(size_t capacity, size_t& total) {
    if (capacity > (SIZE_MAX - sizeof(ContinuousVector)) / sizeof(T)) return nullptr;
    total = sizeof(ContinuousVector) + capacity * sizeof(T);
    std::unique_ptr<uint8_t[]> block(new (std::nothrow) uint8_t[total]);
    if (block) reinterpret_cast<ContinuousVector*>(block.get())->Init(capacity);
    return block;
  }
  template <typename T>
  static std::unique_ptr<uint8_t[]> Create(size_t capacity) {
    size_t total = 0;
    return Create<T>(capacity, total);
  }

  void Init(size_t capacity) {
    capacity_ = capacity;
    size_ = 0;
  }
  size_t GetCapacity() const { return capacity_; }
  size_t GetSize() const { return size_; }
  ge::graphStatus SetSize(size_t size) {
    if (size > capacity_) return ge::GRAPH_PARAM_INVALID;
    size_ = size;
    return ge::GRAPH_SUCCESS;
  }
  const void* GetData() const { return this + 1; }
  void* MutableData() { return this + 1; }

 private:
  size_t capacity_, size_;
};

template <typename T>
class TypedContinuousVector : private ContinuousVector {
 public:
  using ContinuousVector::GetCapacity;
  using ContinuousVector::GetSize;
  using ContinuousVector::SetSize;
  const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
  T* MutableData() { return static_cast<T*>(ContinuousVector::MutableData()); }
};

// The object is followed by the place of each list and of their end, and then by the lists.
class ContinuousVectorVector {
 public:
  static size_t GetOverHeadLength(size_t capacity) {
    return sizeof(ContinuousVectorVector) + (capacity + 1) * sizeof(size_t);
  }

  void Init(size_t capacity) {
    capacity_ = capacity;
    size_ = 0;
    places()[0] = GetOverHeadLength(capacity);
  }

  // The new list is full. It takes sizeof(ContinuousVector) and its elements, rounded up to 8 bytes.
  template <typename T>
  ContinuousVector* Add(size_t length) {
    if (size_ == capacity_) return nullptr;
    const size_t place = places()[size_];
    places()[++size_] = place + sizeof(ContinuousVector) + (length * sizeof(T) + 7) / 8 * 8;
    auto* list = const_cast<ContinuousVector*>(Get(size_ - 1));
    list->Init(length);
    list->SetSize(length);
    return list;
  }

  const ContinuousVector* Get(size_t index) const {
    if (index >= size_) return nullptr;
    return reinterpret_cast<const ContinuousVector*>(reinterpret_cast<const uint8_t*>(this) + places()[index]);
  }
  size_t GetSize() const { return size_; }

 private:
  size_t* places() const { return reinterpret_cast<size_t*>(const_cast<ContinuousVectorVector*>(this) + 1); }

  size_t capacity_, size_;
};

}  // namespace gert
