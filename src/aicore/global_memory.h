// A core's view of global memory: which allocation each line of the kernel uses, and where it will go next.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "aicore/observer.h"

namespace uncanny::aicore {

// Addresses that a kernel may touch.
struct Window {
  uintptr_t begin = 0;
  uint64_t bytes = 0;

  bool covers(uintptr_t address, uint64_t length) const {
    return address - begin <= bytes && length <= bytes - (address - begin);
  }
};

// The accesses of one call site.
struct alignas(64) Trail {
  Window window;
  uintptr_t last = 0;
  intptr_t stride = 0;
  Site site = nullptr;

  // Moves on to the address, and returns whether it got there by the same step as last time.
  bool advance(uintptr_t address) {
    const auto step = static_cast<intptr_t>(address - last);
    const bool steady = step == stride;
    last = address;
    stride = step;
    return steady;
  }
};

class GlobalMemory {
 public:
  // Forgets allocations that may have been freed. With `host_is_global`, all host memory is in bounds.
  void refresh(bool host_is_global);

  // It may be another site's, or not cover the access: `admit` mends both.
  Trail& trail(Site site) { return trails_[reinterpret_cast<uintptr_t>(site) * hash_factor_ >> (64 - kTrailBits)]; }

  // Whether the kernel may make the access. If so, the site's trail covers it.
  bool admit(Site site, uintptr_t address, uint64_t bytes, bool writes);

  // Stays the same while the core reads the same addresses over and over.
  uint64_t fingerprint() const;

 private:
  static constexpr int kTrailBits = 6;

  Window find_window(uintptr_t address, bool writes);

  uint64_t hash_factor_ = 0x9e3779b97f4a7c15;
  uint64_t epoch_ = 0;
  bool host_is_global_ = false;
  uint32_t collisions_ = 0;
  uint32_t next_known_ = 0;
  std::array<Window, 16> known_;  // spares a look-up under the allocator's lock
  std::array<Trail, size_t{1} << kTrailBits> trails_;
};

// Says where a refused access lies, as in "0x7f00, 64 bytes past the end of an allocation of 1024 bytes".
std::string describe_stray_access(uintptr_t address, uint64_t bytes);

}  // namespace uncanny::aicore
