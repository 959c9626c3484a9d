#include "backends/cpu/parallel.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <new>

#include "base/float_mode.h"
#include "runtime/per_thread.h"
#include "runtime/pool.h"

namespace uncanny::cpu {
namespace {

class Loop final : public ThreadPool::Job {
 public:
  Loop(int64_t count, int64_t item_cost, uint32_t threads, const void* body,
       void (*call)(const void*, int64_t, int64_t))
      : body_(body),
        call_(call),
        shares_(std::min(threads, kMostShares)),
        least_piece_(std::max<int64_t>(1, kLeastSharedCost / 4 / std::max<int64_t>(item_cost, 1))) {
    for (uint32_t i = 0; i < shares_; ++i) {
      cursors_[i].next.store(count * i / shares_, std::memory_order_relaxed);
      cursors_[i].end = count * (i + 1) / shares_;
    }
  }

  // Each piece is half of what is left of a share, so there are few, and the last are small enough to even things out.
  void help(uint32_t worker) noexcept override {
    const DefaultFloatMode float_mode;
    try {
      for (uint32_t i = 0; i < shares_; ++i) {
        Cursor& cursor = cursors_[(worker + i) % shares_];
        for (int64_t begin = cursor.next.load(std::memory_order_relaxed); begin < cursor.end && !has_failed_;) {
          const int64_t left = cursor.end - begin;
          const int64_t end = left < 2 * least_piece_ ? cursor.end : begin + left / 2;
          if (!cursor.next.compare_exchange_weak(begin, end, std::memory_order_relaxed)) continue;
          call_(body_, begin, end);
          begin = end;
        }
      }
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void pass_on_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr uint32_t kMostShares = 32;

  struct alignas(64) Cursor {
    Cursor() {}  // NOLINT(modernize-use-equals-default): those not in use are left untouched
    union {
      std::atomic<int64_t> next;
    };
    int64_t end;
  };

  const void* body_;
  void (*call_)(const void*, int64_t, int64_t);
  uint32_t shares_;
  int64_t least_piece_;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  Cursor cursors_[kMostShares];
};

// Pages that are never touched cost nothing.
struct ScratchStack {
  static constexpr size_t kBytes = 64 << 20;
  static constexpr size_t kHugePage = 2 << 20;

  ScratchStack() : begin(static_cast<std::byte*>(std::aligned_alloc(kHugePage, kBytes))) {
    if (begin == nullptr) throw std::bad_alloc();
    madvise(begin, kBytes, MADV_HUGEPAGE);
  }
  ~ScratchStack() { std::free(begin); }
  ScratchStack(const ScratchStack&) = delete;
  ScratchStack& operator=(const ScratchStack&) = delete;

  std::byte* begin;
  size_t used = 0;
};

}  // namespace

int thread_count() { return static_cast<int>(runtime::pool().threads()); }

void share(int64_t count, int64_t item_cost, const void* body, void (*call)(const void*, int64_t, int64_t)) {
  ThreadPool& pool = runtime::pool();
  Loop loop(count, item_cost, pool.threads(), body, call);
  if (!pool.offer(loop)) return call(body, 0, count);
  loop.help(0);
  pool.withdraw();
  loop.pass_on_failure();
}

Scratch::Scratch(size_t bytes) : bytes_((bytes + 63) & -size_t{64}) {
  ScratchStack& stack = runtime::per_thread<ScratchStack>();
  is_own_ = bytes_ > ScratchStack::kBytes - stack.used;
  begin_ = is_own_ ? operator new(bytes_, std::align_val_t{64}) : stack.begin + stack.used;
  if (!is_own_) stack.used += bytes_;
}

Scratch::~Scratch() {
  if (is_own_) {
    operator delete(begin_, std::align_val_t{64});
  } else {
    runtime::per_thread<ScratchStack>().used -= bytes_;
  }
}

}  // namespace uncanny::cpu
