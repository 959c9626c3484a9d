#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/error.h"

namespace uncanny::runtime {

// A handle looks like a pointer but is a number that is never given out twice. So one that is stale, made up or of
// another kind is always noticed.
using Handle = void*;

inline Handle new_handle() {
  static std::atomic<uintptr_t> next{0xac1'0000'0000};
  return reinterpret_cast<Handle>(next.fetch_add(16, std::memory_order_relaxed));
}

// The live objects of one kind, which T::kKind names. Thread-safe.
template <typename T>
class HandleTable {
 public:
  Handle add(std::shared_ptr<T> object, Handle handle = new_handle()) {
    const std::scoped_lock lock(mutex_);
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  std::shared_ptr<T> at(const void* handle) const {
    const std::scoped_lock lock(mutex_);
    return find(handle)->second;
  }

  std::shared_ptr<T> remove(const void* handle) {
    const std::scoped_lock lock(mutex_);
    return std::move(objects_.extract(find(handle)).mapped());
  }

 private:
  auto find(const void* handle) const {
    require(handle != nullptr, Status::invalid_parameter, "the {} is null", T::kKind);
    const auto found = objects_.find(handle);
    require(found != objects_.end(), Status::rt_invalid_handle, "{} is no {} of this process; was it destroyed?",
            handle, T::kKind);
    return found;
  }

  mutable std::mutex mutex_;
  std::unordered_map<const void*, std::shared_ptr<T>> objects_;
};

}  // namespace uncanny::runtime
