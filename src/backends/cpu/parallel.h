#pragma once

#include <cstddef>
#include <cstdint>

namespace uncanny::cpu {

// Sharing work costs about a microsecond, so it pays from a few of them. Costs are in bytes copied within the cache.
inline constexpr int64_t kLeastSharedCost = 192 << 10;

int thread_count();

void share(int64_t count, int64_t item_cost, const void* body, void (*call)(const void*, int64_t, int64_t));

// Calls `body(begin, end)` on pieces that cover 0 to `count`, on all threads if the work is worth it. Each thread
// starts on the same share every time, so that its data stay in its cache. The first exception is passed on.
template <typename Body>
void parallel_for(int64_t count, int64_t item_cost, const Body& body) {
  if (count <= 0) return;
  if (count == 1 || static_cast<double>(count) * static_cast<double>(item_cost) < kLeastSharedCost)
    return body(int64_t{0}, count);
  share(count, item_cost, &body,
        [](const void* held, int64_t begin, int64_t end) { (*static_cast<const Body*>(held))(begin, end); });
}

// Memory of this thread's own, aligned to 64 bytes, until this object ends. Such objects must nest.
class Scratch {
 public:
  explicit Scratch(size_t bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  template <typename T>
  T* as() const {
    return static_cast<T*>(begin_);
  }

 private:
  void* begin_;
  size_t bytes_;
  bool is_own_;  // too large for the thread's stack of them
};

}  // namespace uncanny::cpu
