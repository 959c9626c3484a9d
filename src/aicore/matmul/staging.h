// On the device, what passes between UB and the cube unit goes through the system's workspace. Many launches have none,
// so the model lends global memory of its own.
#pragma once

#include <memory>
#include <vector>

#include "aicore/matmul/view.h"
#include "runtime/memory.h"
#include "runtime/per_thread.h"

namespace uncanny::aicore::matmul {

// Allocated on first use, and passed on to the thread's next block, in whose cache it still is.
class Staging {
 public:
  static constexpr uint32_t kBytes = 512 << 10;  // no vector core has a larger memory

  Staging() = default;
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    if (buffer_) runtime::per_thread<Pool>().push_back(std::move(buffer_));
  }

  Side side(int64_t extent) {
    Pool& pool = runtime::per_thread<Pool>();
    if (!buffer_ && !pool.empty()) {
      buffer_ = std::move(pool.back());
      pool.pop_back();
    }
    if (!buffer_) buffer_.reset(allocate());
    current_core().require(buffer_ != nullptr, "there is no device memory left for Matmul's workspace");
    return {Memory::global, reinterpret_cast<uintptr_t>(buffer_.get()), std::min<int64_t>(extent, kBytes), 0};
  }

 private:
  struct Free {
    void operator()(void* pointer) const { runtime::free_device(pointer); }
  };
  using Buffer = std::unique_ptr<void, Free>;
  using Pool = std::vector<Buffer>;

  // No exception may reach the kernel, and a fault, which never returns, may not be raised in a handler.
  static void* allocate() {
    try {
      return runtime::allocate_internal(kBytes);
    } catch (const std::exception&) {
      return nullptr;
    }
  }

  Buffer buffer_;
};

}  // namespace uncanny::aicore::matmul
