#include "aicore/instructions/atomic.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "aicore/core.h"
#include "base/thread_pool.h"
#include "simd/kernels.h"

namespace uncanny::aicore {
namespace {

// Each aligned span of memory has a lock, under which vector code updates it.
constexpr uint64_t kSpanBytes = 2048;

class alignas(64) SpinLock {
 public:
  void lock() {
    for (uint32_t turn = 1; held_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire);
         ++turn) {
      turn % 1024 == 0 ? std::this_thread::yield() : relax_cpu();
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

constinit std::array<SpinLock, 251> locks;

}  // namespace

void update_atomically(isa::Atomic mode, isa::Type type, uint8_t* dst, const uint8_t* src, uint64_t bytes) {
  const isa::Op op = mode == isa::Atomic::add ? isa::Op::add : mode == isa::Atomic::max ? isa::Op::max : isa::Op::min;
  const isa::Opcode code = isa::Opcode::of(op, type, type);
  alignas(64) uint8_t values[kSpanBytes + simd::kSlackBytes];
  for (uint64_t count = bytes >> code.lane_shift; count != 0;) {
    const auto address = reinterpret_cast<uintptr_t>(dst);
    const uint64_t step = std::clamp<uint64_t>((kSpanBytes - address % kSpanBytes) >> code.lane_shift, 1, count);
    const uint64_t step_bytes = step << code.lane_shift;
    SpinLock& lock = locks[address / kSpanBytes % locks.size()];
    lock.lock();
    simd::kernels.copy(values, dst, step_bytes);
    current_core().maps[code.index](values, values, src, 0, step);
    simd::kernels.copy(dst, values, step_bytes);
    lock.unlock();
    dst += step_bytes;
    src += step_bytes;
    count -= step;
  }
}

}  // namespace uncanny::aicore
