#pragma once

#include <cstddef>
#include <cstdint>

namespace gert {

// Blocks of any lengths in one piece of memory. The object is followed by the place of each block and of their end,
// in bytes from its own start.
class ContinuousBuffer {
 public:
  ContinuousBuffer(const ContinuousBuffer&) = delete;

  size_t GetNum() const { return count_; }
  size_t GetTotalLength() const { return places()[count_]; }

  template <typename T>
  const T* Get(size_t index) const {
    if (index >= count_) return nullptr;
    return reinterpret_cast<const T*>(reinterpret_cast<const uint8_t*>(this) + places()[index]);
  }
  template <typename T>
  const T* Get(size_t index, size_t& length) const {
    if (index < count_) length = places()[index + 1] - places()[index];
    return Get<T>(index);
  }
  template <typename T>
  T* Get(size_t index) {
    return const_cast<T*>(static_cast<const ContinuousBuffer*>(this)->Get<T>(index));
  }
  template <typename T>
  T* Get(size_t index, size_t& length) {
    return const_cast<T*>(static_cast<const ContinuousBuffer*>(this)->Get<T>(index, length));
  }

 private:
  const size_t* places() const { return reinterpret_cast<const size_t*>(this + 1); }

  size_t count_;
};

}  // namespace gert
