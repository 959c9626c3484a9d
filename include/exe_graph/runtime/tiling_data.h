#pragma once

#include <cstring>
#include <memory>

#include "exe_graph/runtime/runtime_attrs.h"

namespace gert {

// The bytes that a tiling function leaves for its kernel.
class TilingData {
 public:
  // The object and its bytes in one block. Null if that would be too large.
  static std::unique_ptr<uint8_t[]> CreateCap(size_t capacity) {
    size_t total = 0;
    if (CalcTotalSize(capacity, total) != ge::GRAPH_SUCCESS) return nullptr;
    std::unique_ptr<uint8_t[]> block(new (std::nothrow) uint8_t[total]());
    if (block) reinterpret_cast<TilingData*>(block.get())->Init(capacity, block.get() + sizeof(TilingData));
    return block;
  }
  static ge::graphStatus CalcTotalSize(size_t capacity, size_t& total) {
    return __builtin_add_overflow(capacity, sizeof(TilingData), &total) ? ge::GRAPH_FAILED : ge::GRAPH_SUCCESS;
  }

  void Init(size_t capacity, void* data) {
    capacity_ = capacity;
    size_ = refused_size_ = 0;
    data_ = data;
  }

  size_t GetCapacity() const { return capacity_; }
  size_t GetDataSize() const { return size_; }
  void SetDataSize(size_t size) { size_ = size; }
  void* GetData() { return data_; }
  const void* GetData() const { return data_; }

  template <typename T>
  ge::graphStatus Append(const T* values, size_t count) {
    if (size_ > capacity_ || count > (capacity_ - size_) / sizeof(T)) {
      refused_size_ = std::max(size_ + count * sizeof(T), capacity_ + 1);
      return ge::GRAPH_FAILED;
    }
    std::memcpy(static_cast<uint8_t*>(data_) + size_, values, count * sizeof(T));
    size_ += count * sizeof(T);
    return ge::GRAPH_SUCCESS;
  }
  template <typename T>
  ge::graphStatus Append(const T& value) {
    return Append(&value, 1);
  }

  // Counts what Append had no room for, since `<<` drops its status.
  size_t wanted_size() const { return std::max(size_, refused_size_); }

 private:
  size_t capacity_, size_, refused_size_;
  void* data_;
};

template <typename T>
TilingData& operator<<(TilingData& data, const T& value) {
  data.Append(value);
  return data;
}

}  // namespace gert
